pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

heaptape_sources(sources)
heaptape_module(query SOURCES ${sources} USES heaptape_base heaptape_tape PkgConfig::PCRE2)
