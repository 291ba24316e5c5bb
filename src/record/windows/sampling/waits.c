// The system's functions are known by their exports, so no symbols are needed.
#include "record/windows/sampling/waits.h"

#include <string.h>
#include <winternl.h>

typedef enum {
    NOTHING,
    // The stubs of system calls.
    OTHER_CALL,
    FILE_CALL,   // on the handle that is its first argument
    DEVICE_CALL, // the same, but seldom for a disk
    DISK_CALL,
    SLEEP_CALL,
    ADDRESS_CALL, // waits for the lock that is its first argument
    KEYED_CALL,
    SINGLE_CALL,
    MULTIPLE_CALL,
    POLL_CALL,
    // Functions further out.
    ENTERS_SECTION,
    WAITS_FOR_ONE,
    POLLS_SOCKETS
} Meaning;

static const struct {
    const char *name;
    Meaning meaning;
} meanings[] = {
    {"NtReadFile", FILE_CALL},
    {"NtWriteFile", FILE_CALL},
    {"NtFlushBuffersFile", FILE_CALL},
    {"NtFsControlFile", FILE_CALL},
    {"NtDeviceIoControlFile", DEVICE_CALL},
    {"NtCreateFile", DISK_CALL},
    {"NtOpenFile", DISK_CALL},
    {"NtQueryDirectoryFile", DISK_CALL},
    {"NtQueryDirectoryFileEx", DISK_CALL},
    {"NtFlushVirtualMemory", DISK_CALL},
    {"NtDelayExecution", SLEEP_CALL},
    {"NtWaitForAlertByThreadId", ADDRESS_CALL},
    {"NtWaitForKeyedEvent", KEYED_CALL},
    {"NtSignalAndWaitForSingleObject", KEYED_CALL},
    {"NtWaitForSingleObject", SINGLE_CALL},
    {"NtWaitForMultipleObjects", MULTIPLE_CALL},
    {"NtWaitForMultipleObjects32", MULTIPLE_CALL},
    {"NtRemoveIoCompletion", POLL_CALL},
    {"NtRemoveIoCompletionEx", POLL_CALL},
    {"NtWaitForWorkViaWorkerFactory", POLL_CALL},
    {"NtUserGetMessage", POLL_CALL},
    {"NtUserWaitMessage", POLL_CALL},
    {"NtUserMsgWaitForMultipleObjectsEx", POLL_CALL},
    {"RtlEnterCriticalSection", ENTERS_SECTION},
    {"WaitForSingleObject", WAITS_FOR_ONE},
    {"WaitForSingleObjectEx", WAITS_FOR_ONE},
    {"select", POLLS_SOCKETS},
    {"WSAPoll", POLLS_SOCKETS},
};

enum {
    MOST_EXPORTS = 1 << 14,
    LONGEST_STUB = 32,
    LONGEST_FUNCTION = 2048,
    CALLERS_WORDS = 64,
    ALIGNMENT_WORDS = 4, // between a 32-bit frame and its arguments
    LOWEST_ADDRESS = 1 << 16,
    MOST_RECURSION = 1 << 16
};

static bool is_named(const RemoteModule *module, const char *name) {
    return module && strcmp(module->name, name) == 0;
}

static bool has_stubs(const RemoteModule *module) {
    return is_named(module, "ntdll.dll") || is_named(module, "win32u.dll");
}

static Meaning meaning_of_name(const RemoteModule *module, const char *name) {
    for (size_t index = 0; index < COUNT_OF(meanings); index++)
        if (strcmp(name, meanings[index].name) == 0)
            return meanings[index].meaning;
    return has_stubs(module) && strncmp(name, "Nt", 2) == 0 ? OTHER_CALL : NOTHING;
}

// Of several names for one address, that with a meaning comes last.
static int compare_exports(const void *one, const void *other) {
    const RemoteExport *a = one, *b = other;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : a->meaning - b->meaning;
}

static void read_exports(Remote *remote, RemoteModule *module) {
    PeMemory memory = remote_memory(remote);
    uint64_t base = module->image.base;
    IMAGE_EXPORT_DIRECTORY table;
    module->exports_read = true;
    if (!memory.read(remote, base + module->image.exports, &table, sizeof table))
        return;
    for (uint64_t index = 0; index < MIN_OF(table.NumberOfNames, MOST_EXPORTS); index++) {
        uint32_t name_at, address;
        uint16_t ordinal;
        char name[48];
        if (!memory.read(remote, base + table.AddressOfNames + 4 * index, &name_at, 4) ||
            !memory.read(remote, base + table.AddressOfNameOrdinals + 2 * index, &ordinal, 2) ||
            !memory.read(remote, base + table.AddressOfFunctions + 4 * ordinal, &address, 4))
            break;
        remote_read_text(remote, base + name_at, name, sizeof name);
        ARRAY_PUSH(module->exports, (RemoteExport){address, meaning_of_name(module, name)});
    }
    if (module->exports.count > 0)
        qsort(module->exports.items, module->exports.count, sizeof(RemoteExport), compare_exports);
}

static Meaning meaning_at(Remote *remote, uint64_t ip) {
    RemoteModule *module = remote_module_at(remote, ip);
    if (!has_stubs(module) && !is_named(module, "kernelbase.dll") &&
        !is_named(module, "ws2_32.dll"))
        return NOTHING;
    if (!module->exports_read)
        read_exports(remote, module);
    uint64_t offset = ip - module->image.base;
    size_t after = 0;
    for (size_t end = module->exports.count; after < end;) {
        size_t middle = (after + end) / 2;
        if (module->exports.items[middle].address < offset)
            after = middle + 1;
        else
            end = middle;
    }
    RemoteExport nearest = after ? module->exports.items[after - 1] : (RemoteExport){0};
    uint64_t reach = nearest.meaning < ENTERS_SECTION ? LONGEST_STUB : LONGEST_FUNCTION;
    return offset - nearest.address < reach ? nearest.meaning : NOTHING;
}

WaitsVerdict waits_judge(Remote *remote, const WaitsStack *stack) {
    Meaning call = meaning_at(remote, stack->frames[0].registers.ip);
    return call == NOTHING || call >= ENTERS_SECTION ? WAITS_NEVER
           : call == OTHER_CALL                      ? WAITS_IF_STILL
           : call < SLEEP_CALL                       ? WAITS_UNLESS_BUSY
                                                     : WAITS_ALWAYS;
}

// Returns the number of the frame, or 0.
static size_t find_frame(Remote *remote, const WaitsStack *stack, Meaning meaning) {
    for (size_t index = 1; index < stack->count; index++)
        if (meaning_at(remote, stack->frames[index].registers.ip) == meaning)
            return index;
    return 0;
}

static bool uses_sockets(Remote *remote, const WaitsStack *stack) {
    for (size_t index = 1; index < stack->count; index++) {
        const RemoteModule *module = remote_module_at(remote, stack->frames[index].registers.ip);
        if (is_named(module, "ws2_32.dll") || is_named(module, "mswsock.dll"))
            return true;
    }
    return false;
}

static bool is_preserved(size_t number) {
    return number == PE_BX || (number >= PE_BP && number <= PE_DI) || number >= PE_R12;
}

static uint64_t stack_word(Remote *remote, const PeRegisters *registers, int64_t number) {
    PeMemory memory = remote_memory(remote);
    uint64_t word, size = registers->is_32_bit ? 4 : 8;
    return pe_read_word(&memory, registers->general[PE_SP] + (uint64_t)number * size,
                        registers->is_32_bit, &word)
               ? word
               : 0;
}

// Windows does not promise that the register of a 64-bit argument lasts through the call. So it
// counts only if the callers hold the same value. Gives 0 if it is unknown.
static uint64_t first_argument(Remote *remote, const WaitsStack *stack) {
    const PeRegisters *registers = &stack->frames[0].registers;
    if (registers->is_32_bit)
        return stack_word(remote, registers, 1);
    uint64_t value = registers->general[PE_CX];
    for (size_t number = 0; number < PE_REGISTERS; number++)
        if (is_preserved(number) && registers->general[number] == value)
            return value;
    for (int number = 1; number <= CALLERS_WORDS; number++)
        if (stack_word(remote, registers, number) == value)
            return value;
    return 0;
}

static uint64_t only_handle(Remote *remote, const WaitsStack *stack) {
    const PeRegisters *registers = &stack->frames[0].registers;
    PeMemory memory = remote_memory(remote);
    uint64_t handle;
    return registers->is_32_bit && stack_word(remote, registers, 1) == 1 &&
                   pe_read_word(&memory, stack_word(remote, registers, 2), true, &handle)
               ? handle
               : 0;
}

// Whether a CRITICAL_SECTION is there, which another thread of the process holds.
static bool is_held_section(const Remote *remote, uint64_t address, size_t word, uint32_t tid,
                            const Map *threads) {
    uint8_t bytes[24];
    uint32_t recursion;
    uint64_t owner = 0;
    if (address < LOWEST_ADDRESS || address % word != 0 ||
        !remote_read_live(remote, address, bytes, 2 * word + 8))
        return false;
    memcpy(&recursion, bytes + word + 4, sizeof recursion);
    memcpy(&owner, bytes + word + 8, word);
    return recursion - 1 < MOST_RECURSION && owner != tid && map_get(threads, owner) != 0;
}

// The function that enters it has it as an argument on the stack, or in a preserved register of
// its own or a callee's. Gives 0 unless exactly one such value is a held section.
static uint64_t find_section(Remote *remote, const WaitsStack *stack, size_t entering, uint32_t tid,
                             const Map *threads) {
    uint64_t values[WAITS_FRAMES * PE_REGISTERS], found = 0;
    size_t count = 0;
    const PeFrame *caller = &stack->frames[MIN_OF(entering + 1, stack->count - 1)];
    bool is_32_bit = caller->registers.is_32_bit;
    for (int number = -1; is_32_bit && number <= ALIGNMENT_WORDS; number++)
        values[count++] = stack_word(remote, &caller->registers, number);
    for (size_t index = 0; !is_32_bit && index <= entering; index++)
        for (size_t number = 0; number < PE_REGISTERS; number++)
            if (is_preserved(number))
                values[count++] = stack->frames[index].registers.general[number];
    for (size_t index = 0; index < count; index++) {
        size_t first = 0;
        while (values[first] != values[index])
            first++;
        if (first < index ||
            !is_held_section(remote, values[index], is_32_bit ? 4 : 8, tid, threads))
            continue;
        if (found != 0)
            return 0;
        found = values[index];
    }
    return found;
}

static LookReason reason_of_object(HANDLE object) {
    union {
        PUBLIC_OBJECT_TYPE_INFORMATION type;
        uint8_t room[512];
    } answer = {0};
    if (!NT_SUCCESS(NtQueryObject(object, ObjectTypeInformation, &answer, sizeof answer - 2, NULL)))
        return LOOK_OTHER;
    const wchar_t *name = answer.type.TypeName.Buffer ? answer.type.TypeName.Buffer : L"";
    if (wcscmp(name, L"File") != 0)
        return wcscmp(name, L"Process") == 0 ? LOOK_CHILD
               : wcscmp(name, L"Timer") == 0 ? LOOK_SLEEP
                                             : LOOK_LOCK;
    DWORD type = GetFileType(object);
    return type == FILE_TYPE_DISK ? LOOK_DISK : type == FILE_TYPE_PIPE ? LOOK_PIPE : LOOK_OTHER;
}

// Leaves the look alone unless the process has such a handle.
static void explain_handle(const Remote *remote, uint64_t handle, Look *look) {
    HANDLE copy;
    if (handle == 0 || handle % 4 != 0 || handle > INT32_MAX ||
        !DuplicateHandle(remote->process, (HANDLE)handle, GetCurrentProcess(), &copy, 0, FALSE,
                         DUPLICATE_SAME_ACCESS))
        return;
    look->reason = reason_of_object(copy);
    CloseHandle(copy);
    look->object = look->reason == LOOK_LOCK ? handle : 0;
}

void waits_explain(Remote *remote, const WaitsStack *stack, uint32_t tid, const Map *threads,
                   Look *look) {
    Meaning call = meaning_at(remote, stack->frames[0].registers.ip);
    size_t entering = call >= ADDRESS_CALL ? find_frame(remote, stack, ENTERS_SECTION) : 0;
    look->reason = call == DISK_CALL       ? LOOK_DISK
                   : call == SLEEP_CALL    ? LOOK_SLEEP
                   : call >= MULTIPLE_CALL ? LOOK_POLL
                   : call >= ADDRESS_CALL  ? LOOK_LOCK
                                           : LOOK_OTHER;
    if (entering != 0) {
        look->reason = LOOK_LOCK;
        look->object = find_section(remote, stack, entering, tid, threads);
    } else if (call == ADDRESS_CALL) {
        look->object = first_argument(remote, stack);
    } else if (call != SLEEP_CALL && uses_sockets(remote, stack)) {
        look->reason = find_frame(remote, stack, POLLS_SOCKETS) ? LOOK_POLL : LOOK_NETWORK;
    } else if (call == MULTIPLE_CALL) {
        look->reason = find_frame(remote, stack, WAITS_FOR_ONE) ? LOOK_LOCK : LOOK_POLL;
        explain_handle(remote, only_handle(remote, stack), look);
    } else if (call == SINGLE_CALL || call == FILE_CALL || call == DEVICE_CALL) {
        explain_handle(remote, first_argument(remote, stack), look);
    }
}
