#include "agent/linux/mappings.h"

#include "agent/events.h"
#include "agent/linux/dynamic.h"
#include "agent/linux/hook_groups.h"
#include "agent/linux/mapping_owners.h"
#include "wire/linux/syscall.h"

#include <linux/mman.h>

enum {
    PAGE = 4096,
    USUAL_HUGE_PAGE_BITS = 21,
    KEEP_OLD_MAPPING = 4 // MREMAP_DONTUNMAP, since Linux 5.7
};

// The frame of the hook, which is that of the function that the program called.
#define FRAME ((const uintptr_t *)__builtin_frame_address(0))

typedef uintptr_t Word;
typedef Word Function(Word, Word, Word, Word, Word, Word, Word);

// For system_call.S, which sends only the calls that map to the second.
uintptr_t mappings_original_syscall;
Word mappings_syscall(Word number, Word first, Word second, Word third, Word fourth, Word fifth,
                      Word sixth);
extern const char mappings_sort_syscall[];

static uintptr_t original_mmap, original_munmap, original_mremap, original_brk;

// One call, and what has to be known from before it.
typedef struct {
    Word number, arguments[6];
    uint64_t since; // 0 if it is not recorded
    Word old_break;
} Change;

static Word whole_pages(Word size, Word page) {
    return (size + page - 1) / page * page;
}

static void send(WireMapping change, CodeRange mapped, const uintptr_t *frame) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    uint32_t kind = change.kind & ~(uint32_t)WIRE_MAPPED_AS_BEFORE;
    if (mapped.size > 0 && kind == WIRE_MAPPED_ANONYMOUS &&
        mapping_owners_is_allocator(&thread->unwinder, frame))
        change.kind += WIRE_MAPPED_ALLOCATOR - WIRE_MAPPED_ANONYMOUS;
    ring_send(&thread->ring, WIRE_MAPPING, &change, sizeof change, "", 0);
    if (mapped.size > 0)
        events_write_allocation(thread, WIRE_MAP, mapped.start, mapped.size, frame);
    thread_leave(thread);
}

static WireMappedKind kind_of(Word flags) {
    return !(flags & MAP_ANONYMOUS)              ? WIRE_MAPPED_FILE
           : flags & MAP_SHARED                  ? WIRE_MAPPED_SHARED
           : flags & (MAP_STACK | MAP_GROWSDOWN) ? WIRE_MAPPED_STACK
                                                 : WIRE_MAPPED_ANONYMOUS;
}

static Word page_of(Word flags) {
    Word bits = flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
    return flags & MAP_HUGETLB ? (Word)1 << (bits ? bits : USUAL_HUGE_PAGE_BITS) : PAGE;
}

static ALWAYS_INLINE void begin(Change *change) {
    if (!session.recording || !session.record_mappings)
        return;
    // Of two equal stamps, this one is the later.
    change->since = session_stamp(WIRE_MAP) | WIRE_KIND_MASK;
    if (change->number == SYS_brk)
        change->old_break = (Word)RAW(SYS_brk, 0);
}

static void end(const Change *change, Word result, const uintptr_t *frame) {
    const Word *arguments = change->arguments;
    if (change->since == 0 || result == (Word)-1)
        return;
    WireMapping gone = {arguments[0], whole_pages(arguments[1], PAGE), .since = change->since};
    CodeRange mapped = {result, 0};
    if (change->number == SYS_mmap) {
        gone.size = 0;
        gone.kind = kind_of(arguments[3]);
        mapped.size = whole_pages(arguments[1], page_of(arguments[3]));
    } else if (change->number == SYS_mremap) {
        // An old size of 0 makes a second view of shared memory.
        gone.kind =
            WIRE_MAPPED_AS_BEFORE | (gone.size ? WIRE_MAPPED_ANONYMOUS : WIRE_MAPPED_SHARED);
        gone.size = arguments[3] & KEEP_OLD_MAPPING ? 0 : gone.size;
        mapped.size = whole_pages(arguments[2], PAGE);
    } else if (change->number == SYS_brk) {
        Word old = whole_pages(change->old_break, PAGE);
        Word now = whole_pages((Word)RAW(SYS_brk, 0), PAGE);
        gone.address = now;
        gone.size = old - MIN_OF(old, now);
        mapped = (CodeRange){old, now - MIN_OF(old, now)};
    }
    if (gone.size > 0 || mapped.size > 0)
        send(gone, mapped, frame);
}

static ALWAYS_INLINE Word pass_on(uintptr_t original, Change change, const uintptr_t *frame) {
    const Word *words = change.arguments;
    begin(&change);
    Word result =
        ((Function *)original)(words[0], words[1], words[2], words[3], words[4], words[5], 0);
    end(&change, result, frame);
    return result;
}

static Word on_mmap(Word address, Word size, Word protection, Word flags, Word file, Word offset) {
    Change change = {SYS_mmap, .arguments = {address, size, protection, flags, file, offset}};
    return pass_on(original_mmap, change, FRAME);
}

static Word on_mremap(Word address, Word size, Word new_size, Word flags, Word new_address) {
    Change change = {SYS_mremap, .arguments = {address, size, new_size, flags, new_address}};
    return pass_on(original_mremap, change, FRAME);
}

// These two return an int, whose upper half may hold anything.
static int pass_on_for_status(uintptr_t original, Change change, const uintptr_t *frame) {
    begin(&change);
    int status = ((int (*)(Word, Word))original)(change.arguments[0], change.arguments[1]);
    end(&change, (Word)(intptr_t)status, frame);
    return status;
}

static int on_munmap(Word address, Word size) {
    return pass_on_for_status(original_munmap, (Change){SYS_munmap, .arguments = {address, size}},
                              FRAME);
}

static int on_brk(Word address) {
    return pass_on_for_status(original_brk, (Change){SYS_brk, .arguments = {address}}, FRAME);
}

Word mappings_syscall(Word number, Word first, Word second, Word third, Word fourth, Word fifth,
                      Word sixth) {
    Change change = {number, .arguments = {first, second, third, fourth, fifth, sixth}};
    begin(&change);
    Word result =
        ((Function *)mappings_original_syscall)(number, first, second, third, fourth, fifth, sixth);
    end(&change, result, FRAME);
    return result;
}

// sbrk calls brk.
static GroupMember members[] = {
    {"munmap", .replacement = (uintptr_t)on_munmap, .original = &original_munmap},
    {"mremap", .replacement = (uintptr_t)on_mremap, .original = &original_mremap},
    {"syscall", .replacement = (uintptr_t)mappings_sort_syscall,
     .original = &mappings_original_syscall},
    {"brk", .replacement = (uintptr_t)on_brk, .original = &original_brk},
    {"mmap", .replacement = (uintptr_t)on_mmap, .original = &original_mmap}};
static HookGroup group = {members, .count = COUNT_OF(members)};

void mappings_prepare(void) {
    for (size_t index = 0; index < COUNT_OF(members); index++) {
        members[index].code = dynamic_code(dynamic_libc(), members[index].name);
        if (members[index].code.size == 0)
            group.count = 0;
    }
}

void mappings_hook(bool alone) {
    group.spot = session.record_mappings ? WIRE_BLIND_MAPPINGS : WIRE_BLIND_IO;
    if (group.count > 0)
        hook_groups_apply(&group, alone);
    else
        thread_send_blind_spot(group.spot, "its C library lacks a function to hook");
}
