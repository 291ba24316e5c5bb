// The agent's filter is the process's top-level one. The program's own is kept here and runs first,
// so it may still recover.
#include "agent/windows/exceptions.h"

#include "agent/crash.h"
#include "agent/system.h"
#include "agent/windows/hooks.h"
#include "agent/windows/locals.h"

#define HEAP_CORRUPTION 0xc0000374
#define FATAL_APP_EXIT 0x40000015

typedef LPTOP_LEVEL_EXCEPTION_FILTER Filter;

static Filter(WINAPI *original_set_filter)(Filter filter);
static void (*original_ucrt_abort)(void), (*original_msvcrt_abort)(void);
static _Atomic(Filter) program_filter;
static _Atomic bool crashing;

static void report(EXCEPTION_POINTERS *pointers) {
    const EXCEPTION_RECORD *record = pointers->ExceptionRecord;
    if (!crash_is_wanted() || atomic_exchange(&crashing, true))
        return;
    WindowsLocal *local = locals_find();
    DWORD last_error = locals_enter_agent(local);
    WireCrash crash = {.instruction = (uintptr_t)record->ExceptionAddress,
                       .address = record->ExceptionInformation[1],
                       .details = (uintptr_t)pointers,
                       .tid = GetCurrentThreadId(),
                       .code = record->ExceptionCode,
                       .has_address = record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION &&
                                      record->NumberParameters >= 2};
    crash_report(&crash, "");
    locals_leave_agent(local, last_error);
}

static LONG WINAPI on_unhandled(EXCEPTION_POINTERS *pointers) {
    Filter filter = program_filter;
    LONG verdict = filter ? filter(pointers) : EXCEPTION_CONTINUE_SEARCH;
    if (verdict != EXCEPTION_CONTINUE_EXECUTION)
        report(pointers);
    return verdict;
}

// The heap ends the process right after the vectored handlers, without asking any filter.
static LONG WINAPI on_any(EXCEPTION_POINTERS *pointers) {
    if (pointers->ExceptionRecord->ExceptionCode == HEAP_CORRUPTION)
        report(pointers);
    return EXCEPTION_CONTINUE_SEARCH;
}

static Filter WINAPI on_set_filter(Filter filter) {
    return atomic_exchange(&program_filter, filter);
}

// abort raises no exception that a filter would see.
static NEVER_INLINE void report_abort(uintptr_t caller) {
    CONTEXT context;
    RtlCaptureContext(&context);
    EXCEPTION_RECORD record = {FATAL_APP_EXIT, EXCEPTION_NONCONTINUABLE,
                               .ExceptionAddress = (void *)caller};
    report(&(EXCEPTION_POINTERS){&record, &context});
}

static void on_ucrt_abort(void) {
    report_abort(CALLER);
    original_ucrt_abort();
}

static void on_msvcrt_abort(void) {
    report_abort(CALLER);
    original_msvcrt_abort();
}

static SystemHook filter_members[] = {{L"kernelbase.dll", "SetUnhandledExceptionFilter",
                                       (uintptr_t)on_set_filter, .original = &original_set_filter}};
static SystemHook abort_members[] = {{L"ucrtbase.dll", "abort", (uintptr_t)on_ucrt_abort,
                                      .original = &original_ucrt_abort, .optional = true},
                                     {L"msvcrt.dll", "abort", (uintptr_t)on_msvcrt_abort,
                                      .original = &original_msvcrt_abort, .optional = true}};
static SystemHooks filter_hooks = {filter_members, .count = COUNT_OF(filter_members)},
                   abort_hooks = {abort_members, .count = COUNT_OF(abort_members)};

const char *exceptions_watch(void) {
    if (!filter_hooks.installed) {
        if (!hooks_install(&filter_hooks))
            return filter_hooks.cause;
        Filter none = NULL;
        atomic_compare_exchange_strong(&program_filter, &none, original_set_filter(on_unhandled));
        AddVectoredExceptionHandler(FALSE, on_any);
    }
    return hooks_install(&abort_hooks) ? NULL : abort_hooks.cause;
}

// The system keeps room on each stack for handling its overflow.
void system_prepare_for_crash(struct AgentThread *thread) {
    (void)thread;
}
