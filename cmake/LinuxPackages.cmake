# The documents that go with an installation, and the .deb and the tarball that `cpack` makes of it.
install(FILES README.md TYPE DOC)
install(DIRECTORY docs licences TYPE DOC)
install(FILES examples/top_leaks.c DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME heaptape-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The heaptape project" CACHE STRING "The Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "memory profiler for native programs")
set(CPACK_PACKAGE_DESCRIPTION
  "heaptape records every allocation with its full stack, in programs that were
not rebuilt, and tells what leaked, what grew, what churns and what held the
peak. This package also has libheaptape and its headers.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps cannot see the libraries that are loaded on demand.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libmicrohttpd12 (>= 0.9.71)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1, libcurl4 | libcurl3-gnutls")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS xdg-utils)

# CPack could write these two for libheaptape, but would complain that the agent is no library.
set(control ${PROJECT_BINARY_DIR}/debian)
get_target_property(soversion heaptape-shared SOVERSION)
file(WRITE ${control}/shlibs "libheaptape ${soversion} heaptape (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
