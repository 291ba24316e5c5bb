// system and popen start a shell by a call inside the C library, with `environ` as it stands.
// Where the program has changed that, the command gets a prefix that starts a recorded shell.
// With heaptape's variables in `environ` for the moment, other threads would act on them.
#include "agent/linux/dynamic.h"
#include "agent/linux/handover.h"
#include "agent/linux/hooks.h"
#include "agent/linux/process.h"
#include "agent/linux/startup.h"
#include "agent/system.h"
#include "wire/linux/environment.h"
#include "wire/linux/syscall.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_ARGUMENT = 128 << 10 // the kernel's limit
};

static __typeof__(system) *next_system;
static __typeof__(popen) *next_popen;

void hooks_resolve_shell(void) {
    DYNAMIC_SET(next_system, dynamic_next("system"));
    DYNAMIC_SET(next_popen, dynamic_next("popen"));
}

typedef struct {
    char *text; // NULL if the command is to run as it is
    size_t size, room;
    bool unrecorded;
} ShellCommand;

static void add(ShellCommand *command, const char *text) {
    while (*text)
        command->text[command->size++] = *text++;
}

static void add_quoted(ShellCommand *command, const char *text) {
    add(command, "'");
    for (; *text; text++)
        add(command, *text == '\'' ? "'\\''" : (const char[]){*text, '\0'});
    add(command, "'");
}

static void release(ShellCommand *command) {
    if (command->text)
        RAW(SYS_munmap, command->text, command->room);
    command->text = NULL;
}

static void finish(ShellCommand *command) {
    if (command->text)
        handover_end();
    release(command);
}

static ShellCommand rewrite(const char *original) {
    startup_ensure();
    ShellCommand command = {0};
    if (!original || !process_follows(0))
        return command;
    bool readable = RAW(SYS_access, startup.agent_path, R_OK) == 0;
    if (readable && environment_has_agent(environ, startup.agent_path) &&
        !startup_is_outdated(environment_get(environ, HELLO_VARIABLE)))
        return command;
    command.room = 4 * (strlen(original) + strlen(startup.agent_path)) + 256;
    if (readable)
        command.text = system_allocate(command.room);
    if (command.text) {
        add(&command, "export " HELLO_VARIABLE "=\"$" HANDOVER_VARIABLE "\" LD_PRELOAD=");
        add_quoted(&command, startup.agent_path);
        add(&command,
            "\"${LD_PRELOAD:+:$LD_PRELOAD}\"; unset " HANDOVER_VARIABLE "; exec /bin/sh -c ");
        add_quoted(&command, original);
        add(&command, " sh");
    }
    if (!command.text || command.size >= LONGEST_ARGUMENT || !handover_begin()) {
        release(&command);
        command.unrecorded = true;
        WireExec notice = {.obstacle = WIRE_OBSTACLE_NO_AGENT};
        thread_send(WIRE_EXEC, &notice, sizeof notice, "/bin/sh");
    }
    return command;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

AGENT_EXPORT int system(const char *original) {
    ShellCommand command = rewrite(original);
    int status = next_system(command.text ? command.text : original);
    finish(&command);
    return status;
}

AGENT_EXPORT FILE *popen(const char *original, const char *mode) {
    ShellCommand command = rewrite(original);
    // The caller may end before the shell reports, and recording must not end with it.
    bool announced = original && !command.unrecorded && process_follows(0);
    WireExec notice = {.since = announced ? session_stamp(WIRE_MESSAGE) : 0};
    if (announced)
        thread_send(WIRE_EXEC, &notice, sizeof notice, "/bin/sh");
    FILE *stream = next_popen(command.text ? command.text : original, mode);
    if (announced && !stream)
        thread_send(WIRE_EXEC_FAILED, &notice, sizeof notice, "");
    finish(&command);
    return stream;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
