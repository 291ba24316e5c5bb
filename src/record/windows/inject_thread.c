#include "record/windows/inject.h"

#include "base/memory.h"
#include "os/windows/wide.h"
#include "record/windows/arena_sharing.h"
#include "wire/windows/summon.h"

#include <inttypes.h>

enum {
    MOST_TRIES = 200,
    PAUSE = 10 // milliseconds
};

bool inject_check_files(Error *error) {
    static const wchar_t *const names[] = {INJECT_AGENT_64, INJECT_AGENT_32, INJECT_HELPER};
    bool found = true;
    for (size_t index = 0; found && index < COUNT_OF(names); index++) {
        wchar_t *path = wide_path_beside_program(names[index]);
        char *text = wide_to_text(path);
        found =
            GetFileAttributesW(path) != INVALID_FILE_ATTRIBUTES ||
            error_set(error, "%s is missing. Keep all of heaptape's files in one folder.", text);
        free(text);
        free(path);
    }
    return found;
}

static DWORD summon_through_helper(const Target *target, const wchar_t *agent,
                                   const char *their_path, const char *their_welcome) {
    char *agent_text = wide_to_text(agent);
    char *line = memory_format("helper %u %" PRIuPTR " %" PRIuPTR " \"%s\"", target->pid,
                               (uintptr_t)their_path, (uintptr_t)their_welcome, agent_text);
    wchar_t *helper = wide_path_beside_program(INJECT_HELPER), *wide_line = wide_from_text(line);
    PROCESS_INFORMATION child;
    DWORD outcome = SUMMON_NO_ANSWER;
    if (CreateProcessW(helper, wide_line, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL,
                       &(STARTUPINFOW){.cb = sizeof(STARTUPINFOW)}, &child)) {
        WaitForSingleObject(child.hProcess, INFINITE);
        GetExitCodeProcess(child.hProcess, &outcome);
        CloseHandle(child.hThread);
        CloseHandle(child.hProcess);
    } else {
        outcome = GetLastError();
    }
    free(agent_text);
    free(line);
    free(helper);
    free(wide_line);
    return outcome;
}

static DWORD summon(const Target *target, const Welcome *welcome, const wchar_t *path,
                    char *memory) {
    char *their_path = memory + sizeof *welcome;
    if (!memory || !target_write(target, (uintptr_t)memory, welcome, sizeof *welcome) ||
        !target_write(target, (uintptr_t)their_path, path, (wcslen(path) + 1) * sizeof *path))
        return GetLastError();
    for (int tries = 1;; tries++, Sleep(PAUSE)) {
        DWORD outcome = target->is_32_bit ? summon_through_helper(target, path, their_path, memory)
                                          : summon_agent(target->process, path, their_path, memory);
        if (outcome != SUMMON_NOT_READY || tries == MOST_TRIES || target_has_ended(target))
            return outcome;
    }
}

static bool explain(const Target *target, DWORD outcome, Welcome *answered, Error *error) {
    answered->cause[sizeof answered->cause - 1] = '\0';
    if (answered->answer == WELCOME_JOINED)
        return true;
    if (answered->answer == WELCOME_TAKEN)
        return target_refuse(target, error, "another heaptape records it. End that one first.");
    if (answered->answer == WELCOME_UNHOOKABLE)
        return target_refuse(target, error, "%s. It runs on as before.", answered->cause);
    if (answered->answer == WELCOME_OTHER_VERSION || outcome == ERROR_REVISION_MISMATCH)
        return target_refuse(target, error,
                             "it has the agent of another build of heaptape. Use that build, or "
                             "restart the process.");
    if (answered->answer != WELCOME_UNANSWERED)
        return target_refuse(target, error, "it has no memory left for the agent.");
    if (target_has_ended(target))
        return target_refuse(target, error, "it has ended.");
    if (outcome == SUMMON_NOT_READY)
        return target_refuse(target, error, "it does not use kernel32.dll, which the agent needs.");
    if (outcome == SUMMON_NOT_LOADED)
        return target_refuse(target, error,
                             "it could not load the agent. Put heaptape in a folder that its user "
                             "and its sandbox may read, such as one in Program Files.");
    if (outcome == SUMMON_NO_ANSWER)
        return target_refuse(target, error,
                             "it loads no DLL at present. A debugger may have stopped it, or it "
                             "hangs in a DllMain.");
    return target_fail(target, "starting a thread in it", outcome, error);
}

bool inject_thread(const Target *target, const Welcome *welcome, Error *error) {
    wchar_t *path = inject_agent_path(target);
    char *memory =
        VirtualAllocEx(target->process, NULL, sizeof *welcome + (wcslen(path) + 1) * sizeof *path,
                       MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    DWORD outcome = summon(target, welcome, path, memory);
    free(path);
    Welcome answered = {0};
    // A process that ends just after it has joined leaves no answer, and the collector knows best.
    if (outcome == SUMMON_ANSWERED &&
        !target_read(target, (uintptr_t)memory, &answered, sizeof answered))
        answered.answer = WELCOME_JOINED;
    if (answered.answer == WELCOME_UNANSWERED || answered.answer == WELCOME_OTHER_VERSION)
        arena_unshare(target->process, welcome);
    if (memory && outcome != SUMMON_NO_ANSWER)
        VirtualFreeEx(target->process, memory, 0, MEM_RELEASE);
    return explain(target, outcome, &answered, error);
}
