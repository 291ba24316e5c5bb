file(GLOB sources CONFIGURE_DEPENDS *.c)
heaptape_module(import SOURCES ${sources} USES heaptape_tape PkgConfig::ZSTD ZLIB::ZLIB)
