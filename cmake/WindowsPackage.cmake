# What heaptape.exe needs beyond its own code, to build and to run.
set(ENV{PKG_CONFIG_LIBDIR} ${HEAPTAPE_WINDOWS_LIBRARIES}/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
include_directories(SYSTEM ${HEAPTAPE_WINDOWS_LIBRARIES}/include)
find_library(ZLIB_LIBRARY libz.a)

# It is loaded only to serve, and stays a DLL that users can replace, as its licence asks.
configure_file(${HEAPTAPE_WINDOWS_LIBRARIES}/bin/libmicrohttpd-12.dll ${PROJECT_BINARY_DIR} COPYONLY)
