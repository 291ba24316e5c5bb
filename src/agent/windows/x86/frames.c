#include "agent/windows/frames.h"

#include "agent/windows/x86/walk.h"

volatile bool walk_is_module[1 << (32 - WALK_GRAIN_BITS)];

NEVER_INLINE void frames_call(uintptr_t first, size_t second, FrameUser *use) {
    use(first, second, __builtin_frame_address(0));
}

static void mark(uintptr_t start, uintptr_t end, bool is_module) {
    for (size_t grain = start >> WALK_GRAIN_BITS; grain <= (end - 1) >> WALK_GRAIN_BITS; grain++)
        walk_is_module[grain] = is_module;
}

void frames_note_module(uintptr_t start, uintptr_t end) {
    mark(start, end, true);
}

void frames_forget_module(uintptr_t start, uintptr_t end) {
    mark(start, end, false);
    for (size_t index = 0; index < EPILOGUE_CACHE; index++)
        if ((EpilogueEntry){.word = epilogue_cache[index]}.ip - start < end - start)
            epilogue_cache[index] = 0;
}
