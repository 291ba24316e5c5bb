# The library that runs inside the profiled program.
file(GLOB portable_sources CONFIGURE_DEPENDS *.c inline/*.c)

# The compiler must not turn the agent's malloc or strlen into a call of itself. The hooks' frames
# must outlive the unwinding.
set(agent_options
  -O2 -fno-builtin -U_FORTIFY_SOURCE -fno-optimize-sibling-calls -fno-delete-null-pointer-checks)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND agent_options -fno-tree-loop-distribute-patterns)
endif()

if(WIN32)
  include(windows/Agent.cmake)
else()
  include(linux/Agent.cmake)
endif()
