heaptape_module(import SOURCES import.c USES heaptape_tape)
