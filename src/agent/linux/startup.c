#include "agent/linux/startup.h"

#include "agent/linux/attach.h"
#include "agent/linux/connection.h"
#include "agent/linux/dynamic.h"
#include "agent/linux/fatal_signals.h"
#include "agent/linux/hook_groups.h"
#include "agent/linux/hooks.h"
#include "agent/linux/io_hooks.h"
#include "agent/linux/linked.h"
#include "agent/linux/mappings.h"
#include "agent/linux/modules.h"
#include "agent/linux/process.h"
#include "agent/linux/redirect.h"
#include "agent/linux/takeover.h"
#include "agent/system.h"
#include "agent/unwind/rules.h"
#include "wire/linux/environment.h"
#include "wire/linux/syscall.h"

#include <string.h>

enum {
    POPULATE_WRITE = 23 // for madvise, since Linux 5.14
};

// Where the kernel left argc, argv and the environment. It is valid before the C library has set
// `environ`, and after a constructor has cleared that.
extern long *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

Startup startup;
CodeRange calls_agent_code;

static void describe_text(const char *text, size_t length, size_t most) {
    length = MIN_OF(length, most - MIN_OF(most, startup.description_size));
    memcpy(startup.description + startup.description_size, text, length);
    startup.description_size += length;
}

// Copied now, since programs overwrite their arguments to show a status.
static void describe_program(char **arguments) {
    char name[64];
    size_t length = system_thread_name(name);
    startup.program_name = arguments[0] ? arguments[0] : "";
    // The kernel cuts the name to 15 bytes. The rest is in one of the first arguments.
    const char *whole = name;
    for (size_t index = 0; length == 15 && index < 3 && arguments[index]; index++) {
        const char *base = arguments[index];
        for (const char *slash; (slash = strchr(base, '/')) != NULL;)
            base = slash + 1;
        if (whole == name && strncmp(base, name, length) == 0)
            whole = base;
    }
    describe_text(whole, strlen(whole), sizeof name - 1);
    startup.description_size++;
    size_t most = startup.description_size + WIRE_MAX_COMMAND;
    for (size_t index = 0; arguments[index]; index++) {
        describe_text(" ", index > 0, most);
        describe_text(arguments[index], strlen(arguments[index]), most);
    }
}

static void set_session(const char *value) {
    memcpy(startup.session_entry, HELLO_VARIABLE "=", sizeof HELLO_VARIABLE);
    memcpy(startup_session_value(), value, strlen(value) + 1);
    // Kept in the form for environments that lack it.
    startup_session_value()[0] = '-';
}

static bool take_session(char **environment) {
    const char *value = environment_get(environment, HELLO_VARIABLE);
    size_t length = value ? strlen(value) : 0;
    if (length <= HELLO_PATH_AT || length >= HELLO_MAX_VALUE)
        return false;
    memcpy(startup.launch_value, value, length + 1);
    set_session(value);
    if (value[0] == '-')
        environment_hide(environment);
    return true;
}

void startup_adopt(const AttachRequest *request) {
    set_session(request->session);
    memcpy(startup.agent_path, request->agent_path, sizeof startup.agent_path);
    startup.description_size = 0;
    describe_text(request->name, strlen(request->name) + 1, sizeof startup.description);
    describe_text(request->command, strlen(request->command), sizeof startup.description);
    startup.program_name = startup.description;
}

bool startup_is_outdated(const char *value) {
    return value && *value && startup.launch_value[0] &&
           strcmp(value + 1, startup.launch_value + 1) == 0 &&
           strcmp(value + 1, startup_session_value() + 1) != 0;
}

static void find_own_modules(void) {
    calls_agent_code = dynamic_extent_around((uintptr_t)&startup_run);
    startup.loader_code = dynamic_extent_around(dynamic_next("__tls_get_addr"));
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        if (module->l_ld == _DYNAMIC && strlen(module->l_name) < sizeof startup.agent_path)
            memcpy(startup.agent_path, module->l_name, strlen(module->l_name));
        if (module->l_addr == _r_debug.r_ldbase && module->l_ld)
            startup.loader_code = dynamic_extent_around((uintptr_t)module->l_ld);
    }
}

static void join_launch(void) {
    char **arguments = (char **)(__libc_stack_end + 1);
    if (!take_session(arguments + __libc_stack_end[0] + 1))
        return;
    describe_program(arguments);
    uint32_t pid;
    WireHeader *header = connection_open(startup_session_value(), &pid);
    if (!header)
        return;
    // Even a short program reads and then writes each of its pages, which would cost two faults.
    RAW(SYS_madvise, rules_cache, sizeof rules_cache, POPULATE_WRITE);
    process_join(header, pid);
}

void startup_hook_inline(bool alone) {
    hook_groups_begin();
    if (session.record_mappings || session.record_io)
        mappings_hook(alone);
    if (session.record_io)
        io_hooks_install(alone);
    linked_hook(alone);
    if (session.header->crash_dumper != 0)
        fatal_signals_hook(alone);
}

void startup_run(void) {
    startup.started = true;
    bool late = dynamic_agent_is_late();
    if (late)
        dynamic_freeze_modules();
    find_own_modules();
    hooks_resolve_malloc();
    hooks_resolve_exec();
    hooks_resolve_shell();
    hooks_resolve_threads();
    hooks_resolve_unmount();
    modules_start();
    process_prepare();
    mappings_prepare();
    fatal_signals_prepare();
    io_hooks_prepare();
    linked_find();
    if (late)
        takeover_functions();
    else
        join_launch();
    redirect_start();
    linked_bind();
    if (late)
        takeover_loader();
    else if (session.recording)
        startup_hook_inline(true);
    dynamic_thaw_modules();
    attach_allow();
}

// The agent is linked to be initialised before every other module.
__attribute__((constructor)) static void on_load(void) {
    startup_ensure();
}

// How processes that end within a moment of each other are put in order.
__attribute__((destructor)) static void on_exit_call(void) {
    if (session_process.key != 0)
        thread_send(WIRE_EXITING, "", 0, "");
}
