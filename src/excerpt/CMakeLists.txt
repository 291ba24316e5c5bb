file(GLOB sources CONFIGURE_DEPENDS *.c)
heaptape_module(excerpt SOURCES ${sources} USES heaptape_base heaptape_tape Threads::Threads)
