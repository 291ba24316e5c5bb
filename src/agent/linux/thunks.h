// Shared by thunks.S and bindings.c.
#pragma once

#define THUNK_COUNT 1024
#define THUNK_SIZE 16
