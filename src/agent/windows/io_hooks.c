#include "agent/windows/io_hooks.h"

#include "agent/io.h"
#include "agent/windows/hooks.h"
#include "agent/windows/io_sockets.h"

#define WINSOCK L"ws2_32.dll"

static const char *complaint;

// Without the hook that sees a handle closed, those of sockets would give wrong names.
void io_hooks_install(void) {
    complaint = !io_prepare() ? "it has no memory for a table of its handles"
                : !hooks_install(&file_hooks)
                    ? file_hooks.cause
                    : io_sockets_hook((uintptr_t)GetModuleHandleW(WINSOCK));
}

// A recording that is beginning has not said yet what it wants, so an earlier wish counts.
void io_hooks_note_load(uintptr_t base, const UNICODE_STRING *name) {
    if (!file_hooks.installed || CompareStringOrdinal(name->Buffer, name->Length / sizeof(wchar_t),
                                                      WINSOCK, -1, TRUE) != CSTR_EQUAL)
        return;
    complaint = io_sockets_hook(base);
    io_hooks_report();
}

void io_hooks_report(void) {
    if (complaint && session.record_io)
        thread_send_blind_spot(WIRE_BLIND_IO, complaint);
}
