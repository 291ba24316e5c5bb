# The agent compiles these again, with its own options.
heaptape_module(wire SOURCES linux/environment.c linux/mapping.c linux/program.c linux/time_offset.c)
