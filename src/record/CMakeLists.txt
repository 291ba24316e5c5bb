heaptape_module(record
  SOURCES
    annotations.c
    clock.c collector.c expectations.c live_table.c merge.c messages.c modules.c output.c
    processes.c reader.c stacks.c symbolizer.c warnings.c
    linux/agent_file.c linux/arena.c linux/control_client.c linux/control_server.c linux/door.c
    linux/job.c linux/launch.c linux/module_file.c linux/recording.c linux/signals.c linux/watch.c
    linux/witness.c
    linux/attach/attacher.c linux/attach/borrow.c linux/attach/inject.c linux/attach/remote.c
    linux/attach/safe_point.c linux/attach/sandbox.c linux/attach/target.c linux/attach/tracee.c
    linux/attach/catcher.c linux/attach/lookout.c linux/attach/preload.c
    ../agent/unwind/cfi.c
  USES heaptape_base heaptape_os heaptape_wire heaptape_tape heaptape_symbols Threads::Threads)

file(RELATIVE_PATH agent_directory
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/heaptape)
target_compile_definitions(heaptape_record PRIVATE AGENT_DIRECTORY="${agent_directory}")
