heaptape_sources(sources)
heaptape_module(dump
  SOURCES ${sources}
  USES heaptape_base heaptape_os heaptape_tape heaptape_symbols heaptape_unwind)

if(WIN32)
  include(windows/Writers.cmake)
endif()
