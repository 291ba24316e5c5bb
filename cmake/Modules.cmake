# heaptape_sources(VARIABLE) lists the C files of this folder and those below it, without the
# folders of the other system.
function(heaptape_sources variable)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
  if(WIN32)
    list(FILTER found EXCLUDE REGEX "(^|/)(linux|elf)/")
  else()
    list(FILTER found EXCLUDE REGEX "(^|/)windows/")
  endif()
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Intel's cores from Skylake to Cascade Lake decode a jump anew each time if it crosses or ends at a
# boundary of 32 bytes. Padding saves them a twelfth of the cost of recording. Windows gets none,
# since its unwinder knows an epilogue only by the exact bytes.
include(CheckCCompilerFlag)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(HEAPTAPE_PAD_JUMPS -Wa,-mbranches-within-32B-boundaries)
else()
  set(HEAPTAPE_PAD_JUMPS -mbranches-within-32B-boundaries)
endif()
check_c_compiler_flag(${HEAPTAPE_PAD_JUMPS} HEAPTAPE_CAN_PAD_JUMPS)

# Settings that every target shares, the agent included.
function(heaptape_common target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
  if(WIN32)
    target_compile_definitions(${target} PRIVATE _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN)
  endif()
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wstrict-prototypes $<$<BOOL:${HEAPTAPE_WERROR}>:-Werror>)
  if(HEAPTAPE_CAN_PAD_JUMPS AND NOT WIN32)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:${HEAPTAPE_PAD_JUMPS}>)
  endif()
endfunction()

# Settings for code that runs outside the profiled program.
function(heaptape_host target)
  heaptape_common(${target})
  if(HEAPTAPE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=address,undefined)
  endif()
  if(HEAPTAPE_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# heaptape_module(NAME SOURCES file... [USES library...]) builds one folder of src/.
function(heaptape_module name)
  cmake_parse_arguments(MODULE "" "" "SOURCES;USES" ${ARGN})
  add_library(heaptape_${name} STATIC ${MODULE_SOURCES})
  heaptape_host(heaptape_${name})
  set_target_properties(heaptape_${name} PROPERTIES C_VISIBILITY_PRESET hidden)
  target_link_libraries(heaptape_${name} PUBLIC ${MODULE_USES})
endfunction()

# heaptape_embed(TARGET FILE NAME) lets the target include NAME, to get the file's bytes as the
# members of an array.
function(heaptape_embed target file name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${output} DEPENDS ${file} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
