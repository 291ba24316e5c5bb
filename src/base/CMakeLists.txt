heaptape_sources(sources)
heaptape_module(base SOURCES ${sources})
