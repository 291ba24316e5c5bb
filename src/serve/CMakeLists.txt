# Only its header is needed here: the library is loaded when something is to be served.
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd>=0.9.71)

heaptape_sources(sources)
heaptape_module(serve SOURCES ${sources} USES heaptape_record heaptape_import heaptape_export
  Threads::Threads)
target_include_directories(heaptape_serve SYSTEM PRIVATE ${MICROHTTPD_INCLUDE_DIRS})
