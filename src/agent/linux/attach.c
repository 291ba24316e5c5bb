#include "agent/linux/attach.h"

#include "agent/linux/connection.h"
#include "agent/linux/fatal_signals.h"
#include "agent/linux/hook_groups.h"
#include "agent/linux/process.h"
#include "agent/linux/startup.h"
#include "wire/linux/attach.h"

extern AttachPoint attach_point;

// A recording may have begun, and its inline hooks are not all in place.
static _Atomic bool unsettled;

static AttachAnswer answer(const AttachRequest *request) {
    if (session_check())
        return ATTACH_TAKEN;
    WireHeader *header = connection_reopen(request->session, request->connection);
    if (!header)
        return ATTACH_NO_ARENA;
    startup_adopt(request);
    unsettled = true;
    if (!process_join(header, request->pid))
        return ATTACH_NO_RING;
    thread_repeat_blind_spots();
    startup_hook_inline(false);
    attach_point.hazard_count = hook_groups_list_hazards(attach_point.hazards);
    unsettled = attach_point.hazard_count > 0;
    return ATTACH_JOINED;
}

static void join(AttachRequest *request) {
    // Two recorders may have borrowed a thread each.
    if (atomic_exchange(&session_process.attaching, true)) {
        request->answer = ATTACH_TAKEN;
        return;
    }
    request->answer = answer(request);
    session_process.attaching = false;
}

static void finish(uint64_t paused) {
    hook_groups_finish(paused != 0);
    fatal_signals_arm();
    unsettled = false;
}

void attach_settle_child(void) {
    if (!unsettled || !session.recording)
        return;
    startup_hook_inline(true);
    finish(true);
}

// The linker makes this the entry address, so that it needs no exported name.
AttachPoint attach_point = {.version = WIRE_VERSION, .join = join, .finish = finish};

void attach_allow(void) {
    attach_point.ready = true;
}
