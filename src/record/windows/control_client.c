#include "base/memory.h"
#include "os/os.h"
#include "os/windows/security.h"
#include "record/asking.h"
#include "record/windows/control_pipe.h"

#include <tlhelp32.h>

enum {
    PATIENCE = 10000000, // microseconds
    POLLING_STEP = 1000,
    BUSY_WAIT_MILLISECONDS = 100
};

typedef struct {
    ControlLink link;
    HANDLE pipe; // NULL until the request is sent
    bool is_done;
} Candidate;

typedef ARRAY_OF(Candidate) Candidates;

static HANDLE open_to_look(uint32_t pid) {
    return OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
}

static bool exists(uint32_t pid) {
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, pid);
    if (!process)
        return GetLastError() != ERROR_INVALID_PARAMETER;
    bool runs = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
    CloseHandle(process);
    return runs;
}

// Every process, for heaptape.exe may have any name.
static void list_candidates(Candidates *candidates, uint32_t pid) {
    HANDLE listing = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    if (listing == INVALID_HANDLE_VALUE)
        return;
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (BOOL more = Process32FirstW(listing, &entry); more;
         more = Process32NextW(listing, &entry)) {
        HANDLE process = open_to_look(entry.th32ProcessID);
        Candidate candidate = {.link.pid = pid};
        if (process && control_pipe_name(process, &candidate.link))
            ARRAY_PUSH(*candidates, candidate);
        if (process)
            CloseHandle(process);
    }
    CloseHandle(listing);
}

// Anyone can listen at such a name, so only those hear a request who could record that process.
static bool may_record(HANDLE pipe, uint32_t pid) {
    ULONG server_pid;
    HANDLE server =
        GetNamedPipeServerProcessId(pipe, &server_pid) ? open_to_look(server_pid) : NULL;
    if (!server)
        return false;
    bool may = security_same_user(server, GetCurrentProcess());
    HANDLE target = !may && security_is_administrator(NULL) ? open_to_look(pid) : NULL;
    if (target) {
        may = security_same_user(server, target);
        CloseHandle(target);
    }
    CloseHandle(server);
    return may;
}

// Returns NULL on failure, and sets `is_busy` if it is worth another try.
static HANDLE connect_to(const ControlLink *link, bool *is_busy) {
    HANDLE pipe = CreateFileA(link->name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                              SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
    *is_busy = pipe == INVALID_HANDLE_VALUE && GetLastError() == ERROR_PIPE_BUSY;
    if (pipe == INVALID_HANDLE_VALUE)
        return NULL;
    if (may_record(pipe, link->pid))
        return pipe;
    CloseHandle(pipe);
    return NULL;
}

static bool send_message(HANDLE pipe, const ControlMessage *message) {
    return WriteFile(pipe, message, sizeof *message, &(DWORD){0}, NULL);
}

static void receive_reply(HANDLE pipe, ControlReply *reply) {
    DWORD count;
    if (!ReadFile(pipe, reply, sizeof *reply, &count, NULL) || count != sizeof *reply)
        reply->verdict = CONTROL_NOT_MINE;
    reply->text.message[sizeof reply->text.message - 1] = '\0';
}

// Takes the candidate as far as it goes without waiting.
static void advance(Candidate *candidate, const ControlRequest *request, ControlReply *reply) {
    DWORD waiting = 0;
    if (!candidate->pipe) {
        bool is_busy;
        candidate->pipe = connect_to(&candidate->link, &is_busy);
        candidate->is_done =
            candidate->pipe ? !send_message(candidate->pipe, &(ControlMessage){.request = *request})
                            : !is_busy;
    } else if (!PeekNamedPipe(candidate->pipe, NULL, 0, NULL, &waiting, NULL) || waiting > 0) {
        receive_reply(candidate->pipe, reply);
        candidate->is_done = true;
    }
}

// All are asked at once, so that one which is stopped holds up no other. Returns the one that has
// the process. Sets `silent` if any has not answered.
static const Candidate *ask_all(Candidates *candidates, const ControlRequest *request,
                                ControlReply *reply, bool *silent) {
    reply->verdict = CONTROL_NOT_MINE;
    for (uint64_t limit = os_monotonic_time() + PATIENCE;; os_sleep(POLLING_STEP)) {
        *silent = false;
        for (size_t index = 0; index < candidates->count; index++) {
            Candidate *candidate = &candidates->items[index];
            if (!candidate->is_done)
                advance(candidate, request, reply);
            if (reply->verdict != CONTROL_NOT_MINE)
                return candidate;
            *silent |= !candidate->is_done;
        }
        if (!*silent || os_monotonic_time() > limit)
            return NULL;
    }
}

static bool give_file(HANDLE pipe, ControlMessage *message) {
    ULONG pid;
    HANDLE server = GetNamedPipeServerProcessId(pipe, &pid)
                        ? OpenProcess(PROCESS_DUP_HANDLE, FALSE, pid)
                        : NULL;
    HANDLE copy = NULL;
    if (!server)
        return false;
    bool given = DuplicateHandle(GetCurrentProcess(), ULongToHandle(message->file), server, &copy,
                                 0, FALSE, DUPLICATE_SAME_ACCESS);
    CloseHandle(server);
    message->file = HandleToULong(copy);
    return given;
}

// A file takes as long as it takes. If the recording dies, the pipe closes.
static void exchange(const ControlLink *link, ControlMessage message, ControlReply *reply) {
    bool is_busy;
    HANDLE pipe;
    while (!(pipe = connect_to(link, &is_busy)) && is_busy)
        WaitNamedPipeA(link->name, BUSY_WAIT_MILLISECONDS);
    reply->verdict = CONTROL_NOT_MINE;
    if (!pipe)
        return;
    if (message.is_given && !give_file(pipe, &message))
        *reply = (ControlReply){
            .verdict = CONTROL_FAILED,
            .text = {"the recording cannot be given a file. Ask as the user who started it."}};
    else if (send_message(pipe, &message))
        receive_reply(pipe, reply);
    CloseHandle(pipe);
}

bool control_ask_through(const ControlLink *link, ControlVerb verb, int file, ControlReply *reply,
                         Error *error) {
    ControlMessage message = {.request = {.verb = verb, .pid = link->pid},
                              .file = file >= 0 ? HandleToULong(handles_of(file)) : 0};
    exchange(link, message, reply);
    if (reply->verdict == CONTROL_GIVE_FILE) {
        message.is_given = true;
        exchange(link, message, reply);
    }
    return asking_judge(reply, link->pid, error);
}

bool asking_around(const ControlRequest *request, ControlLink *link, ControlReply *reply,
                   Error *error) {
    uint32_t pid = request->pid;
    if (!exists(pid))
        return error_set(error, "there is no process %u.", pid);
    Candidates candidates = {0};
    list_candidates(&candidates, pid);
    bool silent;
    const Candidate *owner = ask_all(&candidates, request, reply, &silent);
    *link = owner ? owner->link : (ControlLink){.pid = pid};
    for (size_t index = 0; index < candidates.count; index++)
        if (candidates.items[index].pipe)
            CloseHandle(candidates.items[index].pipe);
    free(candidates.items);
    if (*link->name)
        return true;
    if (silent)
        return asking_unanswered(pid, error);
    return error_set(error,
                     "process %u is not being recorded%s. Start it with 'heaptape record', or "
                     "attach with 'heaptape record --pid %u'. Then ask as the same user.",
                     pid, security_is_administrator(NULL) ? "" : " by this user", pid);
}
