// Compiles the unwind codes of .pdata into rules for the cache.
//
// The codes undo a prologue from its last instruction to its first, so each moves an offset from
// the stack pointer up, until it is that of the return address.
#include "agent/windows/x64/pdata.h"

#include "agent/system.h"
#include "agent/unwind/rules.h"
#include "agent/windows/frames.h"
#include "agent/windows/image.h"
#include "agent/windows/modules.h"

// clang-format off
enum { PUSH, ALLOCATE_LARGE, ALLOCATE_SMALL, SET_FRAME, SAVE, SAVE_FAR, EPILOGUE, SPARE,
       SAVE_VECTOR, SAVE_VECTOR_FAR, OPERATIONS };
// clang-format on

enum {
    MACHINE_FRAME = OPERATIONS, // which no rule can say
    MACHINE_FRAME_SIZE = 40,
    BP = 5,
    FLAG_CHAINED = 4,
    MOST_CHAINED = 32
};

typedef struct {
    uint8_t version : 3, flags : 5;
    uint8_t prologue_size, count;
    uint8_t frame_register : 4, frame_offset : 4;
    uint16_t codes[];
} UnwindInfo;

// Offsets count from sp, or from bp once `from_bp` is set.
typedef struct {
    int64_t offset, saved_bp;
    bool from_bp, saves_bp;
} Frame;

static const RUNTIME_FUNCTION *find_function(uintptr_t base, uint32_t address) {
    size_t size = 0;
    const RUNTIME_FUNCTION *table = image_directory(base, IMAGE_DIRECTORY_ENTRY_EXCEPTION, &size);
    for (size_t low = 0, high = table ? size / sizeof *table : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < table[middle].BeginAddress)
            high = middle;
        else if (address >= table[middle].EndAddress)
            low = middle + 1;
        else
            return &table[middle];
    }
    return NULL;
}

static size_t slots_of(uint16_t code) {
    static const uint8_t slots[OPERATIONS] = {1, 2, 1, 1, 2, 3, 1, 3, 2, 3};
    unsigned operation = code >> 8 & 15;
    return operation >= OPERATIONS
               ? SIZE_MAX
               : slots[operation] + (size_t)(operation == ALLOCATE_LARGE && code >> 12);
}

// In bytes: the size of an allocation, or the offset of a saved register.
static int64_t operand_of(const uint16_t *code) {
    int64_t unit = (*code >> 8 & 15) == SAVE_VECTOR ? 16 : 8;
    return slots_of(*code) == 3   ? code[1] | (int64_t)code[2] << 16
           : slots_of(*code) == 2 ? code[1] * unit
                                  : (*code >> 12) * unit + unit;
}

static const RUNTIME_FUNCTION *chained_function(const UnwindInfo *info) {
    return (const RUNTIME_FUNCTION *)&info->codes[(info->count + 1) & ~1];
}

// `saves` is what the offsets of saved registers count from.
static void undo(Frame *frame, const uint16_t *code, int64_t saves) {
    unsigned operation = *code >> 8 & 15, detail = *code >> 12;
    int64_t operand = operand_of(code);
    if (detail == BP && (operation == PUSH || operation == SAVE || operation == SAVE_FAR)) {
        frame->saved_bp = operation == PUSH ? frame->offset : saves + operand;
        frame->saves_bp = true;
    }
    if (operation <= ALLOCATE_SMALL)
        frame->offset += operation == PUSH ? 8 : operand;
}

// `done` is how many bytes of the function have run. Returns false for what a rule cannot say.
static bool undo_all(Frame *frame, const UnwindInfo *info, uint32_t done) {
    if (info->frame_register != 0 && info->frame_register != BP)
        return false;
    bool has_frame = info->frame_register == BP;
    int64_t saves = has_frame ? -16 * (int64_t)info->frame_offset : frame->offset;
    for (size_t index = 0; index < info->count; index += slots_of(info->codes[index])) {
        uint16_t code = info->codes[index];
        if (slots_of(code) > info->count - index)
            return false;
        if ((code >> 8 & 15) == EPILOGUE || (code & 255) > done) {
            if (has_frame && (code >> 8 & 15) != EPILOGUE)
                return false;
        } else if ((code >> 8 & 15) == SET_FRAME) {
            frame->offset = saves;
            frame->from_bp = true;
        } else {
            undo(frame, &info->codes[index], saves);
        }
    }
    return true;
}

static uint32_t rule_of(Frame frame) {
    int64_t cfa = frame.offset + 8;
    int64_t below = frame.saves_bp ? cfa + TARGET_HOME_SPACE - frame.saved_bp : 0;
    if (cfa < 8 || cfa % 8 != 0 || cfa / 8 >= 1 << (RULE_BITS - RULE_CFA_SHIFT) || below % 8 != 0 ||
        (frame.saves_bp && (below <= 0 || below > RULE_MOST_READ_BELOW || frame.saved_bp < 0)))
        return RULE_FULL;
    return (uint32_t)(cfa / 8) << RULE_CFA_SHIFT | (uint32_t)(below / 8) << RULE_BP_SHIFT |
           (frame.from_bp ? RULE_FROM_BP : RULE_FROM_SP);
}

static uint32_t compile(uintptr_t base, const RUNTIME_FUNCTION *function, uint32_t done) {
    Frame frame = {0};
    for (int links = 0; links < MOST_CHAINED; links++, done = UINT32_MAX) {
        const UnwindInfo *info = (const UnwindInfo *)(base + function->UnwindData);
        if (function->UnwindData % 4 != 0) // it names another entry
            return RULE_FULL;
        if (!system_readable((uintptr_t)info))
            break;
        const RUNTIME_FUNCTION *next = chained_function(info);
        bool chained = info->flags & FLAG_CHAINED;
        if (!system_readable((uintptr_t)(next + chained) - 1))
            break;
        if (info->version > 2 || !undo_all(&frame, info, done))
            return RULE_FULL;
        if (!chained)
            return rule_of(frame);
        function = next;
    }
    return RULE_UNFINISHED;
}

// Generated code may have tables that only the system knows.
bool rules_compile(Unwinder *unwinder, uintptr_t ip, uint32_t *rule) {
    (void)unwinder;
    uintptr_t base = modules_base_at(ip);
    if (!base) {
        *rule = RtlLookupFunctionEntry(ip, &(DWORD64){0}, NULL) ? RULE_FULL : RULE_UNFINISHED;
        return false;
    }
    const RUNTIME_FUNCTION *function = find_function(base, (uint32_t)(ip - base));
    *rule = !function ? RULE_UNFINISHED
            : modules_starts_threads(base + function->BeginAddress)
                ? RULE_OUTERMOST
                : compile(base, function, (uint32_t)(ip - base) - function->BeginAddress);
    return true;
}

// Goes through a frame as RtlVirtualUnwind will, without reading it.
typedef struct {
    const CONTEXT *context;
    uintptr_t sp, known_page;
} Rehearsal;

static bool can_read(Rehearsal *rehearsal, uintptr_t address, size_t size) {
    uintptr_t first = address / UNWIND_PAGE, last = (address + size - 1) / UNWIND_PAGE;
    if ((first != rehearsal->known_page && !system_readable(address)) ||
        (last != first && !system_readable(address + size - 1)))
        return false;
    rehearsal->known_page = last;
    return true;
}

// What the offsets of saved registers count from.
static uintptr_t find_saves(const Rehearsal *rehearsal, const UnwindInfo *info, uint32_t done) {
    bool has_frame = info->frame_register != 0;
    for (size_t index = 0; has_frame && index < info->count;
         index += MIN_OF(slots_of(info->codes[index]), info->count))
        has_frame =
            (info->codes[index] >> 8 & 15) != SET_FRAME || (info->codes[index] & 255) <= done;
    const DWORD64 *registers =
        (const DWORD64 *)((const char *)rehearsal->context + offsetof(CONTEXT, Rax));
    return has_frame ? registers[info->frame_register] - 16 * (uintptr_t)info->frame_offset
                     : rehearsal->context->Rsp;
}

static bool rehearse(Rehearsal *rehearsal, const UnwindInfo *info, uint32_t done) {
    uintptr_t saves = find_saves(rehearsal, info, done);
    for (size_t index = 0; index < info->count; index += slots_of(info->codes[index])) {
        const uint16_t *code = &info->codes[index];
        unsigned operation = *code >> 8 & 15;
        if (operation == MACHINE_FRAME) // perhaps behind an error code
            return can_read(rehearsal, rehearsal->sp + (uintptr_t)(*code >> 12) * 8,
                            MACHINE_FRAME_SIZE);
        if (slots_of(*code) > info->count - index)
            return false;
        if (operation == EPILOGUE || operation == SPARE || (*code & 255) > done)
            continue;
        if (operation == SET_FRAME) {
            rehearsal->sp = saves;
        } else if (operation == PUSH) {
            if (!can_read(rehearsal, rehearsal->sp, 8))
                return false;
            rehearsal->sp += 8;
        } else if (operation <= ALLOCATE_SMALL) {
            rehearsal->sp += (uintptr_t)operand_of(code);
        } else if (!can_read(rehearsal, saves + (uintptr_t)operand_of(code),
                             operation >= SAVE_VECTOR ? 16 : 8)) {
            return false;
        }
    }
    return true;
}

bool pdata_frame_is_readable(uintptr_t base, const RUNTIME_FUNCTION *function,
                             const CONTEXT *context) {
    Rehearsal rehearsal = {context, context->Rsp, UINTPTR_MAX};
    uint32_t done = (uint32_t)(context->Rip - base) - function->BeginAddress;
    for (int links = 0; links < MOST_CHAINED; links++, done = UINT32_MAX) {
        if (function->UnwindData % 2 != 0) { // it names another entry
            function = (const RUNTIME_FUNCTION *)(base + function->UnwindData - 1);
            continue;
        }
        const UnwindInfo *info = (const UnwindInfo *)(base + function->UnwindData);
        if (!rehearse(&rehearsal, info, done))
            return false;
        if (!(info->flags & FLAG_CHAINED))
            return can_read(&rehearsal, rehearsal.sp, 8);
        function = chained_function(info);
    }
    return false;
}

void frames_note_module(uintptr_t start, uintptr_t end) {
    (void)start, (void)end;
}

void frames_forget_module(uintptr_t start, uintptr_t end) {
    rules_forget(start, end);
}
