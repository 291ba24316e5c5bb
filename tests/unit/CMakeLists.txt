pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# MODULE_test.c and MODULE_TOPIC_test.c test the folder src/MODULE.
file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX MATCH "^[a-z]+" module ${name})
  add_executable(${name} ${source})
  heaptape_host(${name})
  target_link_libraries(${name} PRIVATE heaptape_${module} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# A driver is a small program through which the Python tests reach one module.
file(GLOB drivers CONFIGURE_DEPENDS *_driver.c)
foreach(source ${drivers})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX MATCH "^[a-z]+" module ${name})
  add_executable(${name} ${source})
  heaptape_host(${name})
  target_link_libraries(${name} PRIVATE heaptape_${module})
endforeach()
