#include "record/windows/guests.h"

#include "record/windows/arena_sharing.h"
#include "record/windows/inject.h"

// In microseconds.
enum {
    PAUSE = 2000,
    SUSPENDED_TIME = 100000, // a process that has not started by then was created suspended
    STARTING_TIME = 10000000,
    // An open handle keeps a process's id from being reused while its last records are read.
    PRUNING_INTERVAL = 2000000
};

typedef struct Guest {
    Target target;
    _Atomic GuestKind kind;
    Welcome welcome;
    HANDLE attempt; // NULL once its outcome has been taken
    SRWLOCK importing;
    bool import_tried;
    _Atomic bool imported;
    bool joined, seen_ended;
    Error error;
} Guest;

// Both the attempt and the main thread may ask for this.
static bool import_once(Guest *guest) {
    AcquireSRWLockExclusive(&guest->importing);
    if (!guest->import_tried)
        guest->imported = inject_import(&guest->target, &guest->welcome);
    guest->import_tried = true;
    ReleaseSRWLockExclusive(&guest->importing);
    return guest->imported;
}

static bool await_start(Guest *guest) {
    const Target *target = &guest->target;
    for (uint64_t start = os_monotonic_time(); !target_has_started(target); os_sleep(PAUSE)) {
        uint64_t waited = os_monotonic_time() - start;
        if (waited > SUSPENDED_TIME && import_once(guest))
            return true;
        if (guest->kind == GUEST_CHOSEN && waited > STARTING_TIME)
            return target_refuse(target, &guest->error,
                                 "it is suspended, and can take the agent only once it runs.");
    }
    return true;
}

static DWORD WINAPI attempt(void *argument) {
    Guest *guest = argument;
    if (await_start(guest))
        guest->joined =
            guest->imported || inject_thread(&guest->target, &guest->welcome, &guest->error);
    else
        arena_unshare(guest->target.process, &guest->welcome);
    return 0;
}

static bool begin(Guests *guests, Guest *guest, uint32_t pid, Error *error) {
    Target *target = &guest->target;
    if (!target_open(target, pid, error))
        return false;
    if (!arena_share(guests->recorder->arena, target->process, &guest->welcome))
        return target_fail(target, "sharing memory with it", GetLastError(), error);
    if (guest->kind == GUEST_STARTING && import_once(guest))
        return true;
    guest->attempt = CreateThread(NULL, 0, attempt, guest, 0, NULL);
    if (guest->attempt)
        return true;
    target_fail(target, "starting a thread", GetLastError(), error);
    arena_unshare(target->process, &guest->welcome);
    return false;
}

static void drop(Guest *guest) {
    target_close(&guest->target);
    free(guest);
}

static Guest *find(const Guests *guests, uint32_t pid) {
    for (size_t index = 0; index < guests->all.count; index++)
        if (guests->all.items[index]->target.pid == pid)
            return guests->all.items[index];
    return NULL;
}

bool guests_invite(Guests *guests, uint32_t pid, GuestKind kind, Error *error) {
    if (find(guests, pid))
        return true;
    Guest *guest = memory_zeroed(1, sizeof *guest);
    guest->kind = kind;
    if (!begin(guests, guest, pid, error)) {
        drop(guest);
        return false;
    }
    ARRAY_PUSH(guests->all, guest);
    return true;
}

// A child can be found by its name while its parent is still creating it. Returns false if the
// collector expects it already.
static bool adopt(Guest *guest) {
    if (!guest->attempt || guest->kind == GUEST_STARTING)
        return false;
    guest->kind = GUEST_STARTING;
    import_once(guest);
    return true;
}

bool guests_invite_child(void *context, uint32_t pid) {
    Guests *guests = context;
    Guest *known = find(guests, pid);
    if (known)
        return adopt(known);
    Error error;
    bool invited = guests_invite(guests, pid, GUEST_STARTING, &error);
    if (!invited)
        collector_warn(guests->recorder->collector, error.message);
    return invited;
}

static void tell_success(const Guests *guests, const Guest *guest) {
    const Target *target = &guest->target;
    if (guest->imported && guest->kind == GUEST_STARTING)
        return;
    if (guest->imported)
        collector_expect(guests->recorder->collector, target->pid, target->name);
    char *news =
        memory_format("attached to %u (%s)%s.", target->pid, target->name,
                      guest->imported ? ", which is recorded from when it is resumed" : "");
    if (guest->kind == GUEST_STARTING) {
        char *gap =
            memory_format("%s was recorded only once it ran, so its first allocations are missing "
                          "or have no stack. That is the way of .NET programs, and of all where "
                          "heaptape's path is not ASCII and has no short form.",
                          target->name);
        collector_warn(guests->recorder->collector, gap);
        free(gap);
    } else {
        guests->recorder->observer->say(news);
    }
    free(news);
}

// Returns whether to keep the guest.
static bool follow(Guests *guests, Guest *guest, bool pruning, bool *refused, Error *error) {
    if (!guest->attempt) {
        bool stays = !(pruning && guest->seen_ended);
        guest->seen_ended |= pruning && target_has_ended(&guest->target);
        return stays;
    }
    if (WaitForSingleObject(guest->attempt, 0) != WAIT_OBJECT_0)
        return true;
    CloseHandle(guest->attempt);
    guest->attempt = NULL;
    if (guest->joined)
        tell_success(guests, guest);
    else if (guest->kind == GUEST_CHOSEN)
        *refused = !error_set(error, "%s", guest->error.message);
    else
        collector_warn(guests->recorder->collector, guest->error.message);
    return guest->joined;
}

bool guests_advance(Guests *guests, Error *error) {
    uint64_t now = os_monotonic_time();
    bool pruning = now >= guests->next_pruning, refused = false;
    guests->next_pruning = pruning ? now + PRUNING_INTERVAL : guests->next_pruning;
    size_t kept = 0;
    for (size_t index = 0; index < guests->all.count; index++) {
        Guest *guest = guests->all.items[index];
        if (follow(guests, guest, pruning, &refused, error))
            guests->all.items[kept++] = guest;
        else
            drop(guest);
    }
    guests->all.count = kept;
    return !refused;
}

bool guests_are_joining(const Guests *guests) {
    for (size_t index = 0; index < guests->all.count; index++)
        if (guests->all.items[index]->attempt && guests->all.items[index]->kind != GUEST_STARTING)
            return true;
    return false;
}

bool guests_are_running(const Guests *guests) {
    for (size_t index = 0; index < guests->all.count; index++) {
        Guest *guest = guests->all.items[index];
        if (guest->attempt || (!guest->seen_ended && !target_has_ended(&guest->target)))
            return true;
    }
    return false;
}

void guests_free(Guests *guests) {
    for (size_t index = 0; index < guests->all.count; index++)
        if (!guests->all.items[index]->attempt)
            drop(guests->all.items[index]);
    free(guests->all.items);
}
