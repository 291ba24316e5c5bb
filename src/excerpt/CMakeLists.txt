heaptape_sources(sources)
heaptape_module(excerpt SOURCES ${sources} USES heaptape_base heaptape_tape Threads::Threads)
