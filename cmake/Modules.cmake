# Settings that every target shares, the agent included.
function(heaptape_common target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wstrict-prototypes $<$<BOOL:${HEAPTAPE_WERROR}>:-Werror>)
endfunction()

# Settings for code that runs outside the profiled program.
function(heaptape_host target)
  heaptape_common(${target})
  if(HEAPTAPE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=address,undefined)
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
