file(GLOB sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
heaptape_module(cli SOURCES ${sources} USES heaptape_symbols heaptape_record heaptape_import heaptape_query heaptape_library
  heaptape_export heaptape_serve)

add_executable(heaptape main.c)
heaptape_host(heaptape)
target_link_libraries(heaptape PRIVATE heaptape_cli)
target_compile_definitions(heaptape PRIVATE HEAPTAPE_VERSION="${PROJECT_VERSION}")
set_target_properties(heaptape PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(heaptape heaptape-agent)
install(TARGETS heaptape)
