# The agent for Linux needs only the C library.
file(GLOB sources CONFIGURE_DEPENDS unwind/*.c inline/linux/*.c linux/*.c linux/*.S)
add_library(heaptape-agent SHARED ${portable_sources} ${sources}
  ../wire/linux/environment.c ../wire/linux/mapping.c ../wire/linux/program.c
  ../wire/linux/time_offset.c ../wire/linux/descriptor.c)
heaptape_common(heaptape-agent)
target_include_directories(heaptape-agent PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(heaptape-agent PROPERTIES
  C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/linux/agent.map)

# Exceptions from operator new must be able to pass through the hooks.
target_compile_options(heaptape-agent PRIVATE
  ${agent_options} -fasynchronous-unwind-tables -mprfchw)

# Binding at load keeps the lazy resolver, which needs kilobytes of stack, off coroutine stacks.
target_link_options(heaptape-agent PRIVATE
  LINKER:-z,now LINKER:-z,initfirst LINKER:-z,nodelete LINKER:-z,defs
  LINKER:--entry=attach_point LINKER:--hash-style=both
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/linux/agent.map)

install(TARGETS heaptape-agent LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/heaptape)
