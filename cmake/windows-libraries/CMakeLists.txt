# Builds for Windows the parts of other projects that heaptape uses. SOURCES holds their unpacked
# source packages. Their own configure scripts would take longer than all of this.
cmake_minimum_required(VERSION 3.16)
project(windows-libraries LANGUAGES C)

set(CMAKE_C_FLAGS "-O2 -w")

# library(NAME SOURCE_PACKAGE PKG_CONFIG_NAME [SHARED] FILES pattern... HEADERS file...
#         [INCLUDES folder...] [DEFINES definition...] [USERS_DEFINE definition])
function(library name folder package)
  cmake_parse_arguments(THE "SHARED" "USERS_DEFINE" "FILES;HEADERS;INCLUDES;DEFINES" ${ARGN})
  foreach(paths THE_FILES THE_HEADERS THE_INCLUDES)
    list(TRANSFORM ${paths} PREPEND ${SOURCES}/${folder}/)
  endforeach()
  file(GLOB files ${THE_FILES})
  set(BUILD_SHARED_LIBS ${THE_SHARED})
  add_library(${name} ${files})
  target_include_directories(${name} PRIVATE ${THE_INCLUDES})
  target_compile_definitions(${name} PRIVATE NDEBUG ${THE_DEFINES} ${THE_USERS_DEFINE})

  file(STRINGS ${SOURCES}/${folder}/debian/changelog newest LIMIT_COUNT 1)
  string(REGEX REPLACE "^[^(]*\\(([0-9.]+).*" "\\1" version "${newest}")
  if(THE_USERS_DEFINE)
    set(flags -D${THE_USERS_DEFINE})
  endif()
  configure_file(library.pc.in ${package}.pc @ONLY)

  install(TARGETS ${name} ARCHIVE DESTINATION lib RUNTIME DESTINATION bin)
  install(FILES ${THE_HEADERS} DESTINATION include)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION lib/pkgconfig)
  install(FILES ${SOURCES}/${folder}/debian/copyright DESTINATION licences RENAME ${folder}.txt)
endfunction()

# First, since its one file takes longest.
library(sqlite3 sqlite3 sqlite3
  FILES sqlite3.c HEADERS sqlite3.h
  DEFINES SQLITE_OMIT_LOAD_EXTENSION SQLITE_OMIT_DEPRECATED SQLITE_OMIT_JSON SQLITE_OMIT_WAL
          SQLITE_OMIT_SHARED_CACHE SQLITE_DEFAULT_MEMSTATUS=0)
target_compile_options(sqlite3 PRIVATE -O1)

library(zstd libzstd libzstd
  FILES lib/common/*.c lib/compress/*.c lib/decompress/*.c HEADERS lib/zstd.h lib/zstd_errors.h
  DEFINES ZSTD_DISABLE_ASM ZSTD_LEGACY_SUPPORT=0)

library(deflate libdeflate libdeflate FILES lib/*.c lib/x86/*.c HEADERS libdeflate.h INCLUDES .)
target_compile_definitions(deflate PRIVATE LIBDEFLATEAPI=)

set(pcre2 ${SOURCES}/pcre2/src)
configure_file(${pcre2}/config.h.generic ${pcre2}/config.h COPYONLY)
configure_file(${pcre2}/pcre2.h.generic ${pcre2}/pcre2.h COPYONLY)
configure_file(${pcre2}/pcre2_chartables.c.dist ${pcre2}/pcre2_chartables.c COPYONLY)
set(parts auto_possess chartables compile config context error extuni find_bracket jit_compile
  match match_data newline ord2utf pattern_info script_run string_utils study substring tables ucd
  valid_utf xclass)
list(TRANSFORM parts REPLACE ".+" "src/pcre2_\\0.c")
library(pcre2-8 pcre2 libpcre2-8
  FILES ${parts} HEADERS src/pcre2.h USERS_DEFINE PCRE2_STATIC
  DEFINES HAVE_CONFIG_H HAVE_MEMMOVE PCRE2_CODE_UNIT_WIDTH=8 SUPPORT_JIT SUPPORT_UNICODE)

library(iberty libiberty libiberty
  FILES libiberty/cp-demangle.c libiberty/rust-demangle.c libiberty/safe-ctype.c
  INCLUDES include DEFINES HAVE_STDLIB_H HAVE_STRING_H HAVE_LIMITS_H)
install(FILES ${SOURCES}/libiberty/include/ansidecl.h ${SOURCES}/libiberty/include/demangle.h
  ${SOURCES}/libiberty/include/libiberty.h DESTINATION include/libiberty)

# Its settings for Visual C++ suit GCC but for one word.
file(READ ${SOURCES}/libmicrohttpd/w32/common/MHD_config.h settings)
string(REPLACE __forceinline inline settings "${settings}")
file(WRITE ${SOURCES}/libmicrohttpd/src/include/MHD_config.h "${settings}")
set(parts connection daemon internal memorypool mhd_compat mhd_itc mhd_mono_clock mhd_panic
  mhd_send mhd_sockets mhd_str mhd_threads reason_phrase response sysfdsetsize tsearch)
list(TRANSFORM parts REPLACE ".+" "src/microhttpd/\\0.c")
library(microhttpd-12 libmicrohttpd libmicrohttpd SHARED
  FILES ${parts} HEADERS src/include/microhttpd.h INCLUDES src/include
  DEFINES BUILDING_MHD_LIB MHD_W32DLL _WIN32_WINNT=0x0A00)
target_link_libraries(microhttpd-12 PRIVATE ws2_32 -static-libgcc -s)
