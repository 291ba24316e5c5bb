// A new program's stack holds these words, and above them the texts that they point at:
//
//     | argc | argument... | 0 | variable... | 0 | type, value... | 0, 0 |
//
// A copy with two more variables goes below, and one change of the stack pointer puts it in force.
#include "record/linux/attach/preload.h"

#include "record/linux/attach/remote.h"
#include "record/linux/attach/sandbox.h"
#include "wire/linux/environment.h"
#include "wire/linux/hello.h"
#include "wire/linux/program.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>

typedef struct {
    uint64_t start, size;
    uint64_t *words;              // a copy of all of it
    size_t variables, facts, end; // where each part of the words begins
} InitialStack;

static bool read_stack(const Remote *remote, uint64_t start, InitialStack *stack) {
    const RemoteRegion *region = remote_region(remote, start);
    if (!region)
        return false;
    *stack = (InitialStack){.start = start, .size = region->end - start};
    size_t count = stack->size / 8;
    uint64_t *words = stack->words = memory_zeroed(count + 1, sizeof *words);
    if (!remote_read(remote, start, words, stack->size) || words[0] >= count)
        return false;
    size_t index = stack->variables = words[0] + 2;
    while (index < count && words[index] != 0 && words[index] - start < stack->size)
        index++;
    if (index >= count || words[index] != 0)
        return false;
    // The loader ignores LD_PRELOAD in a program that has gained privileges.
    for (index = stack->facts = index + 1; index < count && words[index] != AT_NULL; index += 2)
        if (words[index] == AT_SECURE && words[index + 1] != 0)
            return false;
    stack->end = index + 2;
    return stack->end <= count;
}

// The variables, as texts in the copy.
static char **list_variables(const InitialStack *stack) {
    char **variables = memory_zeroed(stack->facts - stack->variables, sizeof *variables);
    for (size_t index = 0; stack->variables + index + 1 < stack->facts; index++)
        variables[index] =
            (char *)stack->words + (stack->words[stack->variables + index] - stack->start);
    return variables;
}

// Returns the new stack pointer, or 0.
static uint64_t write_stack(const Remote *remote, const InitialStack *stack, char **variables) {
    ARRAY_OF(uint64_t) words = {0};
    uint64_t top = stack->start;
    bool sound = true;
    for (size_t index = 0; index < stack->variables; index++)
        ARRAY_PUSH(words, stack->words[index]);
    for (; *variables; variables++) {
        uint64_t offset = (uintptr_t)*variables - (uintptr_t)stack->words;
        if (offset >= stack->size) {
            top -= strlen(*variables) + 1;
            sound &= remote_write(remote, top, *variables, strlen(*variables) + 1);
        }
        ARRAY_PUSH(words, offset < stack->size ? stack->start + offset : top);
    }
    for (size_t index = stack->facts - 1; index < stack->end; index++)
        ARRAY_PUSH(words, stack->words[index]);
    top = (top - words.count * 8) / 16 * 16;
    sound = sound && remote_write(remote, top, words.items, words.count * 8);
    free(words.items);
    return sound ? top : 0;
}

static uint64_t add_variables(const Remote *remote, const InitialStack *stack,
                              const char *agent_path, const char *session) {
    char **variables = list_variables(stack);
    uint64_t top = 0;
    // A program that a recorded one starts has them already.
    if (!environment_get(variables, HELLO_VARIABLE) && !environment_preloads_sanitizer(variables) &&
        !environment_get(variables, "LD_TRACE_LOADED_OBJECTS")) {
        void *room = memory_zeroed(environment_room(variables, agent_path), 1);
        top = write_stack(remote, stack, environment_rewrite(variables, agent_path, session, room));
        free(room);
    }
    free(variables);
    return top;
}

static bool is_public(const char *file) {
    char *path = memory_copy_text(file);
    struct stat status;
    bool open_to_all = stat(path, &status) == 0 && (status.st_mode & S_IROTH);
    for (char *slash; open_to_all && (slash = strrchr(path, '/')) > path;) {
        *slash = '\0';
        open_to_all = stat(path, &status) == 0 && (status.st_mode & S_IXOTH);
    }
    free(path);
    return open_to_all;
}

// A loader that cannot read the agent would complain on the program's standard error.
static bool can_preload(pid_t pid, const RecordOptions *options, const char *agent_path) {
    char program[32], *inside = memory_format("root%s", agent_path);
    snprintf(program, sizeof program, "/proc/%d/exe", pid);
    bool visible = target_has_file(pid, inside, agent_path);
    free(inside);
    WireObstacle obstacle = program_inspect(AT_FDCWD, program);
    return visible && (obstacle == WIRE_OBSTACLE_NONE || obstacle == WIRE_OBSTACLE_PRIVILEGED) &&
           (is_public(agent_path) || target_status(pid, "Uid") == 0) &&
           sandbox_check(&(Target){.pid = pid}, pid, options, &(Error){{0}});
}

void preload_at_exec(pid_t pid, const RecordOptions *options, const char *agent_path,
                     const char *session) {
    struct user_regs_struct registers;
    if (!can_preload(pid, options, agent_path) ||
        ptrace(PTRACE_GETREGS, pid, NULL, &registers) != 0)
        return;
    Remote remote;
    InitialStack stack = {0};
    if (remote_open(&remote, pid) && read_stack(&remote, registers.rsp, &stack) &&
        (registers.rsp = add_variables(&remote, &stack, agent_path, session)) != 0)
        ptrace(PTRACE_SETREGS, pid, NULL, &registers);
    free(stack.words);
    remote_close(&remote);
}
