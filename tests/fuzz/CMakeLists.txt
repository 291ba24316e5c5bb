# NAME_fuzz.c is a target: see docs/fuzzing.md. Without libFuzzer it replays its corpus, as a test.
function(heaptape_wrap target scope)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${target} ${scope} ${ARGN})
endfunction()

add_library(fuzz_support OBJECT fuzz.c $<$<NOT:$<BOOL:${HEAPTAPE_FUZZ}>>:replay.c>)
heaptape_host(fuzz_support)
heaptape_wrap(fuzz_support INTERFACE
  open64 fopen64 opendir os_scratch_open os_draft_begin os_terminal_say)

# heaptape_fuzz(NAME MODULE [SOURCE...])
function(heaptape_fuzz name module)
  add_executable(${name}_fuzz ${name}_fuzz.c ${ARGN})
  heaptape_host(${name}_fuzz)
  target_link_libraries(${name}_fuzz PRIVATE fuzz_support heaptape_${module} heaptape_os)
  if(HEAPTAPE_FUZZ)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_test(NAME ${name}_fuzz
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/replay.sh $<TARGET_FILE:${name}_fuzz> ${name})
  endif()
endfunction()

set(agent ${PROJECT_SOURCE_DIR}/src/agent)
heaptape_fuzz(core cli)
heaptape_fuzz(eh_frame base ${agent}/unwind/cfi.c ${agent}/unwind/cfi_rules.c
  ${agent}/unwind/expression.c ${agent}/unwind/step.c)
heaptape_fuzz(elf symbols)
heaptape_fuzz(heaptrack library large_blocks.c)
heaptape_fuzz(minidump cli)
heaptape_fuzz(pdata unwind ${agent}/windows/x64/pdata.c)
heaptape_fuzz(pdb symbols)
heaptape_fuzz(pe symbols)
heaptape_fuzz(query cli)
heaptape_fuzz(tape cli tape_mutator.c)
heaptape_fuzz(wire record wire_system.c large_blocks.c)

target_include_directories(pdata_fuzz BEFORE PRIVATE shims)
heaptape_embed(query_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/tables.tape fixture.inc)
set_source_files_properties(large_blocks.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
heaptape_wrap(heaptrack_fuzz PRIVATE memory_resize free)
heaptape_wrap(wire_fuzz PRIVATE memory_resize free)
heaptape_wrap(wire_fuzz PRIVATE arena_nanoseconds arena_stamp arena_ring_count watch_open watch_poll
  watch_sizes io_outside_describe module_file_open module_file_hold_mounts generated_open_file
  surveyor_start)
