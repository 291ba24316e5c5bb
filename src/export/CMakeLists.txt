pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)

heaptape_sources(sources)
heaptape_module(export
  SOURCES ${sources} USES heaptape_view PkgConfig::SQLITE PkgConfig::ZSTD ZLIB::ZLIB)
heaptape_embed(heaptape_export ${CMAKE_CURRENT_SOURCE_DIR}/svg_script.js svg_script.inc)
