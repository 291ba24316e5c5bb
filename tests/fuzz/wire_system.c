#include "wire_system.h"

#include "record/arena.h"
#include "record/io_outside.h"
#include "record/module_file.h"
#include "record/surveyor.h"
#include "record/watch.h"

#include <string.h>

uint64_t system_nanoseconds, system_dead;

uint64_t __wrap_arena_nanoseconds(const Arena *arena) {
    (void)arena;
    return system_nanoseconds;
}

uint64_t __wrap_arena_stamp(const Arena *arena) {
    (void)arena;
    return system_stamp();
}

uint32_t __wrap_arena_ring_count(const Arena *arena) {
    (void)arena;
    return SYSTEM_RINGS;
}

void __wrap_watch_poll(Watch *const *watches, size_t count) {
    for (size_t index = 0; index < count; index++)
        watches[index]->dead |=
            watches[index]->pid != 0 && system_dead >> watches[index]->pid % 64 & 1;
}

void __wrap_watch_open(Watch *watch, uint32_t pid) {
    *watch = (Watch){.pid = pid, .descriptor = -1};
    __wrap_watch_poll(&watch, 1);
}

WatchSizes __wrap_watch_sizes(const Watch *watch) {
    return watch->dead ? (WatchSizes){0} : (WatchSizes){2 << 20, 1 << 20};
}

WireAnswer __wrap_io_outside_describe(uint32_t pid, int descriptor, WireObject *object,
                                      char name[WIRE_MAX_PATH]) {
    (void)pid, (void)object;
    strcpy(name, "file");
    return (WireAnswer)(descriptor & 3);
}

void __wrap_module_file_open(uint32_t pid, const WireModule *module, const char *name,
                             SymbolSource *source) {
    (void)pid, (void)module, (void)name;
    source->descriptor = source->root = -1;
}

void __wrap_module_file_hold_mounts(HeldMounts *held, uint32_t pid) {
    (void)held, (void)pid;
}

int __wrap_generated_open_file(void *code) {
    (void)code;
    return -1;
}

Surveyor *__wrap_surveyor_start(void) {
    return NULL;
}
