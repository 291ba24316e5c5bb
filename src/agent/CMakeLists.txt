# The library that runs inside the profiled program. It needs only the C library.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
add_library(heaptape-agent SHARED ${sources}
  ../wire/linux/environment.c ../wire/linux/mapping.c ../wire/linux/program.c
  ../wire/linux/time_offset.c)
heaptape_common(heaptape-agent)
target_include_directories(heaptape-agent PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(heaptape-agent PROPERTIES
  C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/linux/agent.map)

# The compiler must not turn the agent's malloc or strlen into a call of itself. The hooks' frames
# must outlive the unwinding, and exceptions from operator new must be able to pass through them.
target_compile_options(heaptape-agent PRIVATE
  -O2 -fno-builtin -U_FORTIFY_SOURCE -fno-optimize-sibling-calls -fasynchronous-unwind-tables
  -fno-delete-null-pointer-checks -mprfchw
  $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)

# Binding at load keeps the lazy resolver, which needs kilobytes of stack, off coroutine stacks.
target_link_options(heaptape-agent PRIVATE
  LINKER:-z,now LINKER:-z,initfirst LINKER:-z,nodelete LINKER:-z,defs
  LINKER:--entry=attach_point LINKER:--hash-style=both
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/linux/agent.map)

install(TARGETS heaptape-agent LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/heaptape)
