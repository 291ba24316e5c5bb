# Keeps CMake's interpreter busy with lists, strings and calls.
function(describe number result)
  math(EXPR square "${number} * ${number}")
  string(REGEX REPLACE "([0-9])" "\\1;" digits "${square}")
  list(SORT digits)
  list(JOIN digits "-" text)
  set(${result} "${number}: ${text}" PARENT_SCOPE)
endfunction()

foreach(number RANGE 40000)
  describe(${number} line)
endforeach()
message(STATUS "${line}")
