heaptape_module(base SOURCES buffer.c error.c map.c memory.c string_pool.c units.c)
