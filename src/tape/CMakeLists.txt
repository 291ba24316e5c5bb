heaptape_module(tape
  SOURCES addresses.c catalog.c catalog_decoder.c catalog_encoder.c chunk.c event_decoder.c
          event_encoder.c event_totals.c reader.c scan.c sink.c source.c span_codec.c
          symbol_codec.c writer.c
  USES heaptape_base heaptape_os PkgConfig::ZSTD PkgConfig::DEFLATE Threads::Threads)
