heaptape_sources(sources)
if(WIN32)
  list(REMOVE_ITEM sources windows/guard/main.c)
  add_executable(heaptape-guard windows/guard/main.c)
  heaptape_host(heaptape-guard)
  set_target_properties(heaptape-guard PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  install(TARGETS heaptape-guard)
endif()
heaptape_module(record
  SOURCES ${sources}
  USES heaptape_base heaptape_os heaptape_wire heaptape_tape heaptape_excerpt heaptape_symbols
       heaptape_dump
       Threads::Threads m $<$<BOOL:${WIN32}>:heaptape_unwind> $<$<BOOL:${WIN32}>:ntdll>
       $<$<NOT:$<BOOL:${WIN32}>>:heaptape_kernel>)

file(RELATIVE_PATH agent_directory
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/heaptape)
target_compile_definitions(heaptape_record PRIVATE AGENT_DIRECTORY="${agent_directory}")
