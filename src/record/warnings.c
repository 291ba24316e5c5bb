#include "record/warnings.h"

#include "wire/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_WARNINGS = 1000,
    MOST_SAID = 10
};

static void add(Warnings *warnings, TapeWarning warning, const char *format, va_list arguments) {
    Error line;
    vsnprintf(line.message, sizeof line.message, format, arguments);
    size_t count = warnings->texts.texts.count;
    warning.text = line.message;
    if (count >= MOST_WARNINGS)
        warning = (TapeWarning){.text = "There were more warnings than a tape keeps.", .gap = true};
    warnings->has_gap |= warning.gap;
    if (string_pool_add(&warnings->texts, warning.text, strlen(warning.text)) > count)
        tape_writer_warn(warnings->writer, warning);
}

void warnings_add(Warnings *warnings, const char *format, ...) {
    if (warnings->ignores_agents)
        return;
    va_list arguments;
    va_start(arguments, format);
    add(warnings, (TapeWarning){.gap = true, .tables = warnings->tables}, format, arguments);
    va_end(arguments);
}

void warnings_add_for(Warnings *warnings, uint32_t tables, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(warnings, (TapeWarning){.gap = true, .tables = tables}, format, arguments);
    va_end(arguments);
}

void warnings_remark(Warnings *warnings, uint32_t tables, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(warnings, (TapeWarning){.tables = tables}, format, arguments);
    va_end(arguments);
}

void warnings_say(Warnings *warnings, void (*say)(const char *text)) {
    size_t first = warnings->said, count = warnings->said = warnings->texts.texts.count;
    for (size_t index = first; index < MIN_OF(count, first + MOST_SAID); index++)
        say(warnings->texts.texts.items[index]);
    if (count > first + MOST_SAID)
        say("The report lists more warnings.");
}

void warnings_add_losses(Warnings *warnings, uint32_t losses) {
    if (losses & WIRE_LOSS_NO_RING)
        warnings_add(warnings, "A process stopped recording: more threads were allocating than "
                               "there are buffers for.");
    if (losses & WIRE_LOSS_NO_MEMORY)
        warnings_add(warnings, "A process stopped recording: it had no memory or address space "
                               "left for a thread's buffer.");
    if (losses & WIRE_LOSS_INTERRUPTED)
        warnings_add(warnings, "Events of a thread are missing: signal handlers jumped out of "
                               "malloc or free too often.");
}

void warnings_add_blind_spot(Warnings *warnings, const char *process, uint32_t spot,
                             const char *cause) {
    static const char *const reasons[WIRE_BLIND_SPOTS] = {
        [WIRE_BLIND_OWN_MALLOC] = "has a malloc of its own that heaptape does not know. Its blocks "
                                  "are not on this tape. Link the allocator as a shared library.",
        [WIRE_BLIND_NAMESPACE] = "loaded libraries with dlmopen. Their allocations are not on this "
                                 "tape.",
        [WIRE_BLIND_REDIRECT] = "has a library whose calls to the allocator could not be "
                                "redirected. They are not on this tape.",
        [WIRE_BLIND_SANDBOX] = "entered a sandbox that forbids reading the clock. Nothing that it "
                               "did later is on this tape.",
        [WIRE_BLIND_STRIPPED_ALLOCATOR] =
            "has an allocator linked into it and is stripped, so only the functions that it "
            "exports are hooked. Blocks may be missing, or show as leaks. Record a build that is "
            "not stripped, or install its debug file.",
        [WIRE_BLIND_RUST_ALLOCATOR] =
            "has a Rust global allocator of its own. Where the compiler has inlined that, blocks "
            "are missing or show as leaks. An unoptimised build inlines none.",
        [WIRE_BLIND_UNHOOKED_ALLOCATOR] =
            "has an allocator linked into it whose blocks are not on this tape",
        [WIRE_BLIND_MAPPINGS] = "has mappings that are not on this tape",
        [WIRE_BLIND_OLDER_BLOCKS] = "has blocks from before the attach that are not on this tape",
        [WIRE_BLIND_CHILDREN] = "may have children that are not on this tape",
        [WIRE_BLIND_HEAPS] = "has its blocks missing from this tape",
        [WIRE_BLIND_IO] = "has file or socket calls that are not on this tape",
        [WIRE_BLIND_IO_NAMES] = "has files or sockets whose names are not on this tape",
        [WIRE_BLIND_IO_QUEUES] = "uses io_uring or Linux AIO. What it reads and writes in that way "
                                 "is not on this tape."};
    uint32_t tables = warnings_is_about_io(spot) ? 1U << TAPE_IO : warnings->tables;
    if (spot < WIRE_BLIND_SPOTS && *cause)
        warnings_add_for(warnings, tables, "%s %s: %s.", process, reasons[spot], cause);
    else if (spot < WIRE_BLIND_SPOTS)
        warnings_add_for(warnings, tables, "%s %s", process, reasons[spot]);
}

const char *warnings_obstacle(uint32_t obstacle) {
    static const char *const reasons[WIRE_OBSTACLES] = {
        [WIRE_OBSTACLE_NONE] = "it ended before it loaded heaptape's agent, or the agent could not "
                               "reach heaptape.",
        [WIRE_OBSTACLE_STATIC] =
            "it is statically linked, so it cannot load heaptape's agent. "
            "Link it dynamically. --cpu and --blocked need no agent, if you add --no-heap --no-vm.",
        [WIRE_OBSTACLE_32_BIT] = "it is a 32-bit program, and heaptape records only 64-bit ones.",
        [WIRE_OBSTACLE_MACHINE] = "it is not an x86-64 program.",
        [WIRE_OBSTACLE_PRIVILEGED] = "it is setuid or setgid, or has capabilities, so the system "
                                     "keeps heaptape's agent out. Run it as its owner, or run a "
                                     "plain copy.",
        [WIRE_OBSTACLE_OTHER_LIBC] = "it uses a C library other than glibc.",
        [WIRE_OBSTACLE_SANITIZER] = "it runs with AddressSanitizer, which replaces the "
                                    "allocator. Record a build without it.",
        [WIRE_OBSTACLE_NO_AGENT] = "it could not read heaptape's agent, after a change of user or "
                                   "root directory. Install heaptape where it can.",
        [WIRE_OBSTACLE_NESTED] = "another heaptape records it."};
    return reasons[obstacle < WIRE_OBSTACLES ? obstacle : WIRE_OBSTACLE_NONE];
}
