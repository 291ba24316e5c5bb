# The agent compiles these again, with its own options.
heaptape_sources(sources)
heaptape_module(wire SOURCES ${sources})
