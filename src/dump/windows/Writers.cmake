# The programs that write minidumps, one for each width: see writer.h.
set(writer_source ${CMAKE_CURRENT_LIST_DIR}/writer_main.c)
add_executable(heaptape-dump64 ${writer_source})
heaptape_host(heaptape-dump64)
target_link_options(heaptape-dump64 PRIVATE -municode)
set_target_properties(heaptape-dump64 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(writer32 ${PROJECT_BINARY_DIR}/heaptape-dump32.exe)
add_custom_command(OUTPUT ${writer32}
  COMMAND ${HEAPTAPE_CC32} -std=gnu11 -O2 -I${PROJECT_SOURCE_DIR}/src -D_WIN32_WINNT=0x0A00
          -DWIN32_LEAN_AND_MEAN -Wall -Wextra -Wshadow $<$<BOOL:${HEAPTAPE_WERROR}>:-Werror>
          -municode -s -Wl,--large-address-aware -o ${writer32} ${writer_source}
  DEPENDS ${writer_source} ${CMAKE_CURRENT_LIST_DIR}/writer.h COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(heaptape-dump32 ALL DEPENDS ${writer32})

install(TARGETS heaptape-dump64)
install(PROGRAMS ${writer32} TYPE BIN)
