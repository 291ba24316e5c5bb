heaptape_sources(sources)
heaptape_module(os SOURCES ${sources} USES heaptape_base Threads::Threads ${CMAKE_DL_LIBS}
  $<$<BOOL:${WIN32}>:ws2_32> $<$<BOOL:${WIN32}>:bcrypt>)
