pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

heaptape_module(query
  SOURCES context.c freed_set.c grouping.c pattern.c query.c question.c selection.c short_name.c
          sites.c stack_walk.c tally.c timeline.c wrappers.c
  USES heaptape_base heaptape_tape PkgConfig::PCRE2)
