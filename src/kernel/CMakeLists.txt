if(WIN32)
  return()
endif()
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

heaptape_sources(sources)
foreach(part cfi cfi_rules expression step)
  list(APPEND sources ../agent/unwind/${part}.c)
endforeach()
heaptape_module(kernel
  SOURCES ${sources}
  USES heaptape_base heaptape_os heaptape_wire PkgConfig::LIBDW Threads::Threads)
