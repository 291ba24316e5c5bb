# The program links the module. Others link the shared library, which exports only the public header.
set(sources handles.c rows.c)
heaptape_module(library SOURCES ${sources} USES heaptape_import heaptape_query)
target_include_directories(heaptape_library PUBLIC ${PROJECT_SOURCE_DIR}/include)

if(WIN32)
  return() # the shared library is for Linux only
endif()

add_library(heaptape-shared SHARED ${sources})
heaptape_host(heaptape-shared)
target_include_directories(heaptape-shared PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(heaptape-shared PRIVATE heaptape_import heaptape_query)
set_target_properties(heaptape-shared PROPERTIES
  OUTPUT_NAME heaptape
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The paths start from the file's own place, so that the prefix can be chosen late, or moved.
file(RELATIVE_PATH PREFIX_FROM_PC_FILE
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" PREFIX_FROM_PC_FILE ${PREFIX_FROM_PC_FILE})
file(RELATIVE_PATH INCLUDE_FROM_PREFIX ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(heaptape.pc.in heaptape.pc @ONLY)

install(TARGETS heaptape-shared)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/heaptape TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/heaptape.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
