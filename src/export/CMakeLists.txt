pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)

# The flame graph's script, as the bytes of a C array.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS svg_script.js)
file(READ svg_script.js script HEX)
string(REGEX REPLACE "(..)" "0x\\1," script "${script}")
file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/svg_script.inc CONTENT "${script}\n")

heaptape_sources(sources)
heaptape_module(export
  SOURCES ${sources} USES heaptape_query PkgConfig::SQLITE PkgConfig::ZSTD ZLIB::ZLIB)
target_include_directories(heaptape_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
