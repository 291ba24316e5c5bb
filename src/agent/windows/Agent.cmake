# The agents for Windows use no C runtime. A build has one compiler, so the 32-bit files are made by
# commands of their own.
set(here ${CMAKE_CURRENT_LIST_DIR})
file(GLOB sources CONFIGURE_DEPENDS ${here}/*.c inline/windows/*.c unwind/unwind.c)
file(GLOB sources64 CONFIGURE_DEPENDS ${here}/x64/*.c ${here}/x64/*.S unwind/rules.c)
set(sources32 ${here}/x86/epilogue.c ${here}/x86/frames.c)
list(APPEND sources ${portable_sources} ${here}/agent.def)
set(agent_link_options -nostdlib -Wl,--dynamicbase,--nxcompat,--enable-stdcall-fixup)

add_library(heaptape-agent MODULE ${sources} ${sources64})
heaptape_common(heaptape-agent)
target_include_directories(heaptape-agent PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(heaptape-agent PRIVATE ${agent_options} -mprfchw)
target_link_options(heaptape-agent PRIVATE ${agent_link_options} -Wl,--entry=heaptape_entry)
target_link_libraries(heaptape-agent PRIVATE gcc kernel32)
set_target_properties(heaptape-agent PROPERTIES
  PREFIX "" OUTPUT_NAME heaptape-agent64 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(HEAPTAPE_CC32 NAMES i686-w64-mingw32-gcc-win32 i686-w64-mingw32-gcc)
if(NOT HEAPTAPE_CC32)
  message(FATAL_ERROR "No 32-bit compiler was found. On Debian, install gcc-mingw-w64-i686-win32.")
endif()
# A 32-bit program aligns its stack to only 4 bytes.
set(cc32 ${HEAPTAPE_CC32} -std=gnu11 -O2 -march=pentium4 -mincoming-stack-boundary=2
  -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -D_WIN32_WINNT=0x0A00
  -DWIN32_LEAN_AND_MEAN -Wall -Wextra -Wshadow $<$<BOOL:${HEAPTAPE_WERROR}>:-Werror>)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h ../wire/*.h)
set(agent32 ${PROJECT_BINARY_DIR}/heaptape-agent32.dll)
set(helper32 ${PROJECT_BINARY_DIR}/heaptape-attach32.exe)
set(helper_sources ${here}/x86/attach_helper.c ${PROJECT_SOURCE_DIR}/src/wire/windows/summon.c)

add_custom_command(OUTPUT ${agent32}
  COMMAND ${cc32} ${agent_options} -fno-omit-frame-pointer -shared ${agent_link_options}
          -Wl,--entry=_heaptape_entry@12 -o ${agent32} ${sources} ${sources32} -lgcc -lkernel32
  DEPENDS ${sources} ${sources32} ${headers} COMMAND_EXPAND_LISTS VERBATIM)
add_custom_command(OUTPUT ${helper32}
  COMMAND ${cc32} -municode -s -Wl,--large-address-aware -o ${helper32} ${helper_sources}
  DEPENDS ${helper_sources} ${headers} COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(heaptape-agent32 DEPENDS ${agent32} ${helper32})
add_dependencies(heaptape-agent heaptape-agent32)

install(TARGETS heaptape-agent LIBRARY DESTINATION ${CMAKE_INSTALL_BINDIR})
install(PROGRAMS ${agent32} ${helper32} TYPE BIN)
