heaptape_sources(sources)
if(NOT WIN32)
  list(APPEND sources ../agent/unwind/cfi.c)
endif()
heaptape_module(record
  SOURCES ${sources}
  USES heaptape_base heaptape_os heaptape_wire heaptape_tape heaptape_excerpt heaptape_symbols
       Threads::Threads m $<$<BOOL:${WIN32}>:ntdll>)

file(RELATIVE_PATH agent_directory
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/heaptape)
target_compile_definitions(heaptape_record PRIVATE AGENT_DIRECTORY="${agent_directory}")
