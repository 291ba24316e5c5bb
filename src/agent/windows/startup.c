// The two ways into a recording: see wire/windows/welcome.h.
#include "agent/system.h"
#include "agent/windows/connection.h"
#include "agent/windows/exceptions.h"
#include "agent/windows/gate.h"
#include "agent/windows/heap_walk.h"
#include "agent/windows/hooks.h"
#include "agent/windows/image.h"
#include "agent/windows/io_hooks.h"
#include "agent/windows/locals.h"
#include "agent/windows/modules.h"
#include "agent/windows/native.h"

#include <string.h>

_Static_assert((size_t)HOOKS_CAUSE_ROOM <= sizeof(((Welcome *)0)->cause), "a cause must fit");

static bool usable;
static const char *crash_obstacle;

static void install_hooks(const WireHeader *header) {
    ULONG_PTR cookie;
    native.lock_loader(0, NULL, &cookie);
    if (hooks_install(&heap_hooks)) {
        if (header->record_mappings)
            hooks_install(&mapping_hooks);
        if (header->follow_children)
            hooks_install(&child_hooks);
        if (header->record_io)
            io_hooks_install();
        hooks_install(&thread_name_hooks);
    }
    crash_obstacle = header->crash_dumper != 0 ? exceptions_watch() : NULL;
    native.unlock_loader(0, cookie);
}

// A process that is just starting has only the loader's blocks, and no other thread at work.
static bool begin(WireHeader *header, bool running) {
    bool quiet = running && heap_hooks.installed && gate_close();
    if (!thread_join_recording(header, NULL)) {
        gate_open();
        return false;
    }
    bool listed = (quiet || !running) && heap_walk_all(running);
    gate_open();
    if (running && !listed)
        thread_send_blind_spot(WIRE_BLIND_OLDER_BLOCKS, "a thread kept a heap locked");
    if (!heap_hooks.installed)
        thread_send_blind_spot(WIRE_BLIND_HEAPS, heap_hooks.cause);
    if (heap_hooks.installed && header->record_mappings && !mapping_hooks.installed)
        thread_send_blind_spot(WIRE_BLIND_MAPPINGS, mapping_hooks.cause);
    if (heap_hooks.installed && header->follow_children && !child_hooks.installed)
        thread_send_blind_spot(WIRE_BLIND_CHILDREN, child_hooks.cause);
    if (crash_obstacle)
        thread_send_blind_spot(WIRE_BLIND_CRASHES, crash_obstacle);
    io_hooks_report();
    return true;
}

static WelcomeAnswer answer(Welcome *welcome, bool running) {
    if (session_check()) {
        connection_decline(welcome);
        return connection_is_with(welcome) ? WELCOME_JOINED : WELCOME_TAKEN;
    }
    WireHeader *header = connection_open(welcome);
    if (!header || header->state != WIRE_RECORDING)
        return WELCOME_NO_MEMORY;
    install_hooks(header);
    // Nobody waits for the answer of a starting process, so that one says it on the tape.
    if (!heap_hooks.installed && running) {
        memcpy(welcome->cause, heap_hooks.cause, sizeof heap_hooks.cause);
        return WELCOME_UNHOOKABLE;
    }
    return begin(header, running) ? WELCOME_JOINED : WELCOME_NO_MEMORY;
}

static void join(Welcome *welcome, bool running) {
    if (welcome->version != WIRE_VERSION) {
        welcome->answer = WELCOME_OTHER_VERSION;
    } else if (!usable || atomic_exchange(&session_process.attaching, true)) {
        connection_decline(welcome);
        welcome->answer = usable ? WELCOME_TAKEN : WELCOME_NO_MEMORY;
    } else {
        WindowsLocal *local = locals_find();
        DWORD last_error = locals_enter_agent(local);
        welcome->answer = answer(welcome, running);
        locals_leave_agent(local, last_error);
        session_process.attaching = false;
    }
}

DWORD WINAPI heaptape_join(void *welcome) {
    join(welcome, true);
    return 0;
}

// The loader has bound all imports by now, so the program can have its own directories back.
static void join_launch(void) {
    uintptr_t base = (uintptr_t)GetModuleHandleW(NULL);
    IMAGE_OPTIONAL_HEADER *header = &image_headers(base)->OptionalHeader;
    IMAGE_DATA_DIRECTORY *directories = header->DataDirectory;
    if (header->Magic != IMAGE_NT_OPTIONAL_HDR_MAGIC ||
        header->NumberOfRvaAndSizes < WELCOME_DIRECTORIES)
        return;
    DWORD imports = directories[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress, protection;
    Welcome *welcome = (Welcome *)(base + imports) - 1;
    if (imports < header->SizeOfImage || !system_readable((uintptr_t)welcome) ||
        welcome->magic != WELCOME_MAGIC)
        return;
    if (VirtualProtect(directories, sizeof welcome->directories, PAGE_READWRITE, &protection)) {
        memcpy(directories, welcome->directories, sizeof welcome->directories);
        VirtualProtect(directories, sizeof welcome->directories, protection, &protection);
    }
    join(welcome, false);
}

// It never fails, which would keep the program from starting.
BOOL WINAPI heaptape_entry(HINSTANCE module, DWORD reason, void *is_static) {
    if (reason == DLL_PROCESS_ATTACH) {
        DWORD last_error = GetLastError();
        DisableThreadLibraryCalls(module);
        usable = GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN |
                                        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                                    (const wchar_t *)module, &module) &&
                 native_find() && locals_open();
        if (usable)
            modules_start((uintptr_t)module);
        if (is_static)
            join_launch();
        SetLastError(last_error);
    } else if (reason == DLL_PROCESS_DETACH && usable) {
        WindowsLocal *local = locals_find();
        DWORD last_error = locals_enter_agent(local);
        thread_send(WIRE_EXITING, "", 0, "");
        locals_leave_agent(local, last_error);
    }
    return TRUE;
}
