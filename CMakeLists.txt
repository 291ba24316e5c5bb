cmake_minimum_required(VERSION 3.16)
project(heaptape VERSION 0.1.0 LANGUAGES C ASM)

option(HEAPTAPE_TESTS "Build the unit tests (needs cmocka)" OFF)
option(HEAPTAPE_SANITIZE "Build all but the agent with ASan and UBSan" OFF)
option(HEAPTAPE_FUZZ "Link the targets of tests/fuzz with libFuzzer (needs clang)" OFF)
option(HEAPTAPE_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # the modules also go into libheaptape

include(GNUInstallDirs)
include(cmake/Modules.cmake)

if(WIN32)
  include(cmake/WindowsPackage.cmake)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# Each folder may use only those listed before it.
foreach(folder base os wire agent tape excerpt symbols unwind dump kernel record import query
               view export serve library cli)
  add_subdirectory(src/${folder})
endforeach()

if(NOT WIN32)
  include(cmake/LinuxPackages.cmake)
endif()

if(HEAPTAPE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(HEAPTAPE_TESTS OR HEAPTAPE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
