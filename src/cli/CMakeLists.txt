file(GLOB sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
heaptape_module(cli SOURCES ${sources} USES heaptape_symbols heaptape_record heaptape_import heaptape_query heaptape_library
  heaptape_export heaptape_serve heaptape_dump)

add_executable(heaptape main.c)
heaptape_host(heaptape)
target_link_libraries(heaptape PRIVATE heaptape_cli)
target_compile_definitions(heaptape PRIVATE HEAPTAPE_VERSION="${PROJECT_VERSION}")
set_target_properties(heaptape PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(WIN32)
  # As much stack as on Linux, and no DLL but the system's.
  target_link_options(heaptape PRIVATE -static LINKER:--stack,8388608)
else()
  add_dependencies(heaptape heaptape-agent)
endif()
install(TARGETS heaptape)

if(NOT WIN32)
  add_subdirectory(describe)
endif()
