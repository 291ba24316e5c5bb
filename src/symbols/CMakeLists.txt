find_library(IBERTY_LIBRARY iberty)
if(NOT IBERTY_LIBRARY)
  message(FATAL_ERROR "libiberty was not found. On Debian and Ubuntu, install libiberty-dev.")
endif()

if(NOT WIN32)
  pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
  pkg_check_modules(LZMA REQUIRED IMPORTED_TARGET liblzma)
  # Only their headers are needed here: each is loaded when the user has named a server.
  pkg_check_modules(DEBUGINFOD REQUIRED libdebuginfod)
  find_path(CURL_HEADERS curl/curl.h)
  if(NOT CURL_HEADERS)
    message(FATAL_ERROR "curl.h was not found. On Debian and Ubuntu, install libcurl4-openssl-dev.")
  endif()
  set(elf_libraries PkgConfig::LIBDW PkgConfig::DEFLATE PkgConfig::LZMA PkgConfig::ZSTD ZLIB::ZLIB)
endif()

heaptape_sources(sources)
heaptape_module(symbols
  SOURCES ${sources}
  USES
    heaptape_base heaptape_os heaptape_tape ${elf_libraries} ${IBERTY_LIBRARY} Threads::Threads
    ${CMAKE_DL_LIBS})
