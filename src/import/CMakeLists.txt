heaptape_sources(sources)
heaptape_module(import SOURCES ${sources} USES heaptape_tape PkgConfig::ZSTD ZLIB::ZLIB)
