heaptape_sources(sources)
heaptape_module(unwind
  SOURCES ${sources} ../agent/inline/decode.c
  USES heaptape_base)
