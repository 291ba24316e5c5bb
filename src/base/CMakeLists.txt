heaptape_module(base SOURCES buffer.c error.c json.c map.c memory.c numbers.c string_pool.c text.c
  units.c)
