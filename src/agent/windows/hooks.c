#include "agent/windows/hooks.h"

#include "agent/windows/image.h"
#include "agent/windows/native.h"

#include <string.h>
#include <tlhelp32.h>

#ifdef _WIN64
#define INSTRUCTION_POINTER Rip
#else
#define INSTRUCTION_POINTER Eip
#endif

enum {
    MOST_THREADS = 1 << 16,
    MOST_TRIES = 200
};

// A stopped thread may hold any lock, so nothing here allocates between a stop and its end.
typedef struct {
    HANDLE *threads;
    size_t count;
    bool is_whole;
} Others;

static Others open_others(void) {
    Others others = {VirtualAlloc(NULL, MOST_THREADS * sizeof(HANDLE), MEM_COMMIT, PAGE_READWRITE),
                     0, false};
    HANDLE list =
        others.threads ? CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0) : INVALID_HANDLE_VALUE;
    if (list == INVALID_HANDLE_VALUE)
        return others;
    others.is_whole = true;
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    for (BOOL more = Thread32First(list, &entry); more; more = Thread32Next(list, &entry)) {
        if (entry.th32OwnerProcessID != GetCurrentProcessId() ||
            entry.th32ThreadID == GetCurrentThreadId())
            continue;
        HANDLE thread =
            others.count < MOST_THREADS
                ? OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT, FALSE, entry.th32ThreadID)
                : NULL;
        if (thread)
            others.threads[others.count++] = thread;
        else if (GetLastError() != ERROR_INVALID_PARAMETER) // as for one that has ended
            others.is_whole = false;
    }
    CloseHandle(list);
    return others;
}

static void close_others(const Others *others) {
    for (size_t index = 0; index < others->count; index++)
        if (others->threads[index])
            CloseHandle(others->threads[index]);
    if (others->threads)
        VirtualFree(others->threads, 0, MEM_RELEASE);
}

// Only asking for its registers makes sure that a thread has stopped.
static bool is_in_the_way(HANDLE thread, const SystemHooks *group) {
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL};
    if (!GetThreadContext(thread, &context))
        return false;
    for (const SystemHook *member = group->members; member < group->members + group->count;
         member++)
        if (member->hook.function &&
            context.INSTRUCTION_POINTER - inline_hazard_start(&member->hook) <
                inline_hazard_size(&member->hook))
            return true;
    return false;
}

static void resume(const Others *others) {
    for (size_t index = 0; index < others->count; index++)
        if (others->threads[index])
            ResumeThread(others->threads[index]);
}

static bool stop(Others *others, const SystemHooks *group) {
    for (int tries = 0; others->is_whole && tries < MOST_TRIES; tries++) {
        bool clear = true;
        for (HANDLE *thread = others->threads; thread < others->threads + others->count; thread++) {
            if (*thread && SuspendThread(*thread) == (DWORD)-1) { // it is ending
                CloseHandle(*thread);
                *thread = NULL;
            }
            clear &= !*thread || !is_in_the_way(*thread, group);
        }
        if (clear)
            return true;
        resume(others);
        Sleep(1);
    }
    return false;
}

static bool refuse(SystemHooks *group, const SystemHook *member, const char *reason) {
    const char *parts[] = {member->name, " cannot be hooked, since ", reason};
    size_t size = 0;
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        size_t length = MIN_OF(strlen(parts[index]), sizeof group->cause - 1 - size);
        memcpy(group->cause + size, parts[index], length);
        size += length;
    }
    group->cause[size] = '\0';
    return false;
}

static bool prepare(SystemHooks *group, SystemHook *member) {
    if (member->hook.original) // by an earlier try, whose prepared code is still good
        return true;
    uintptr_t function = group->base ? image_export(group->base, member->name)
                                     : native_export(member->module, member->name);
    if (!function)
        return member->optional || refuse(group, member, "the system lacks it");
    InlineRefusal refusal = inline_prepare(&member->hook, function, 0, member->replacement, false);
    if (refusal != INLINE_READY) {
        member->hook = (InlineHook){0};
        return refuse(group, member, inline_explain(refusal));
    }
    memcpy(member->original, &member->hook.original, sizeof(uintptr_t));
    return true;
}

// Preparing has written to code already, so a failure here is all but unknown. The hooks before it
// then stay, and are not tried again.
static bool commit(SystemHooks *group) {
    for (SystemHook *member = group->members; member < group->members + group->count; member++) {
        InlineRefusal refusal = member->hook.function ? inline_commit(&member->hook) : INLINE_READY;
        if (refusal != INLINE_READY) {
            group->count = 0;
            return refuse(group, member, inline_explain(refusal));
        }
    }
    return true;
}

bool hooks_install(SystemHooks *group) {
    if (group->installed || group->count == 0)
        return group->installed;
    const SystemHook *pausing = NULL;
    for (SystemHook *member = group->members; member < group->members + group->count; member++) {
        if (!prepare(group, member))
            return false;
        pausing = member->hook.needs_pause ? member : pausing;
    }
    Others others = pausing ? open_others() : (Others){.is_whole = true};
    if (stop(&others, group)) {
        group->installed = commit(group);
        resume(&others);
    } else if (pausing) {
        refuse(group, pausing, "the other threads could not be stopped outside it");
    }
    close_others(&others);
    return group->installed;
}
