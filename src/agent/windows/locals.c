#include "agent/windows/locals.h"

#include "agent/session.h"
#include "agent/system.h"

enum {
    ID_STEP = 4,
    PER_PAGE = 1024,
    PAGES = 1 << 14 // the system has at most 2^24 ids
};

DWORD locals_slot;

static _Atomic(WindowsLocal *) pages[PAGES];

bool locals_open(void) {
    locals_slot = TlsAlloc();
    return locals_slot != TLS_OUT_OF_INDEXES;
}

static WindowsLocal *place_of(DWORD id) {
    _Atomic(WindowsLocal *) *page = &pages[id / ID_STEP / PER_PAGE % PAGES];
    // Whoever loses a race leaves its page unused.
    if (!*page)
        atomic_compare_exchange_strong(page, &(WindowsLocal *){NULL},
                                       system_allocate(PER_PAGE * sizeof(WindowsLocal)));
    return *page ? *page + id / ID_STEP % PER_PAGE : NULL;
}

static uint32_t own_birth(void) {
    FILETIME created = {0}, unused;
    GetThreadTimes(GetCurrentThread(), &created, &unused, &unused, &unused);
    return created.dwLowDateTime | 1;
}

// A slot beyond the first 64 lies in a block of the heap. It seems empty while that is allocated,
// and again after the thread's end has freed it.
static WindowsLocal *settle_in(WindowsLocal *local) {
    uint32_t birth = locals_slot >= TLS_MINIMUM_AVAILABLE ? own_birth() : 0;
    if (birth != 0 && local->birth == birth)
        return local;
    *local = (WindowsLocal){THREAD_LOCAL_AT_FIRST, .birth = birth, .in_agent = true};
    TlsSetValue(locals_slot, local);
    local->in_agent = false;
    return local;
}

WindowsLocal *locals_find_slowly(void) {
    static WindowsLocal homeless = {THREAD_LOCAL_AT_FIRST, .in_agent = true};
    DWORD last_error = *locals_last_error();
    WindowsLocal *local = TlsGetValue(locals_slot);
    if (!local) {
        local = place_of(GetCurrentThreadId());
        local = local ? settle_in(local) : &homeless;
    }
    if (local == &homeless && session.recording) {
        session_note_loss(WIRE_LOSS_NO_MEMORY);
        session_end();
    }
    *locals_last_error() = last_error;
    return local;
}

bool locals_any_in_heap(void) {
    for (size_t number = 0; number < PAGES; number++) {
        const WindowsLocal *page = pages[number];
        for (size_t index = 0; page && index < PER_PAGE; index++)
            if (page[index].heap != 0)
                return true;
    }
    return false;
}
