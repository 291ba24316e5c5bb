file(GLOB sources CONFIGURE_DEPENDS linux/*.c)
heaptape_module(os SOURCES ${sources} USES heaptape_base Threads::Threads ${CMAKE_DL_LIBS})
