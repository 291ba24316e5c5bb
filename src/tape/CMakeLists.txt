heaptape_module(tape
  SOURCES catalog.c catalog_decoder.c catalog_encoder.c chunk.c event_decoder.c event_encoder.c
          reader.c sink.c source.c symbol_codec.c writer.c
  USES heaptape_base heaptape_os PkgConfig::ZSTD ZLIB::ZLIB)
