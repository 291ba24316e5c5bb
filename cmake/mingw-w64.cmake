# Cross-builds for 64-bit Windows with mingw-w64, against the libraries that
# scripts/windows-libraries has left in HEAPTAPE_WINDOWS_LIBRARIES.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)

find_program(CMAKE_C_COMPILER NAMES x86_64-w64-mingw32-gcc-win32 x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

get_filename_component(usual_libraries ../build/windows-libraries ABSOLUTE
  BASE_DIR ${CMAKE_CURRENT_LIST_DIR})
set(HEAPTAPE_WINDOWS_LIBRARIES ${usual_libraries} CACHE PATH "Libraries built for Windows")

set(CMAKE_FIND_ROOT_PATH ${HEAPTAPE_WINDOWS_LIBRARIES} /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
