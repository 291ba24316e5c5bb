#include "record/windows/launch.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "os/windows/wide.h"

enum {
    LONGEST_LINE = 32767,
    ELEVATION_REQUIRED = 740 // an error code
};

// As the C runtimes and CommandLineToArgvW read it: backslashes are doubled only before a quote.
static void put_word(Buffer *line, const char *word) {
    bool quoted = !*word || strpbrk(word, " \t\n\v\"");
    buffer_put(line, "\"", quoted);
    for (const char *next = word; *next; next++) {
        char after = next[strspn(next, "\\")];
        buffer_put(line, "\\", quoted && (after == '"' || after == '\0'));
        buffer_put(line, next, 1);
    }
    buffer_put(line, "\"", quoted);
}

static wchar_t *join(char *const *words) {
    Buffer line = {0};
    for (char *const *word = words; *word; word++) {
        put_word(&line, *word);
        buffer_put(&line, word[1] ? " " : "", 1);
    }
    wchar_t *wide = wide_from_text((const char *)line.bytes);
    buffer_free(&line);
    return wide;
}

static bool explain(const char *verb, const char *subject, DWORD code, Error *error) {
    char *cause = wide_error_text(code);
    error_set(error, "cannot %s %s: %s.%s", verb, subject, cause,
              code == ELEVATION_REQUIRED ? " Run heaptape as an administrator." : "");
    free(cause);
    return false;
}

static RecordOutcome create(char *const *words, PROCESS_INFORMATION *command, Error *error) {
    wchar_t *line = join(words);
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                            .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    DWORD code = CreateProcessW(NULL, line, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL,
                                &startup, command)
                     ? 0
                     : GetLastError();
    free(line);
    if (code == 0)
        return RECORD_DONE;
    explain("run", words[0], code, error);
    return code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND ? RECORD_NOT_FOUND
                                                                        : RECORD_CANNOT_RUN;
}

// The system looks for a relative command from heaptape's own folder of the moment.
RecordOutcome launch_create(const RecordOptions *options, PROCESS_INFORMATION *command,
                            Error *error) {
    if (!options->directory)
        return create(options->command, command, error);
    wchar_t *home = memory_zeroed(LONGEST_LINE + 1, sizeof *home),
            *folder = wide_from_text(options->directory);
    RecordOutcome outcome = RECORD_FAILED;
    if (GetCurrentDirectoryW(LONGEST_LINE + 1, home) && SetCurrentDirectoryW(folder)) {
        outcome = create(options->command, command, error);
        SetCurrentDirectoryW(home);
    } else {
        explain("change to", options->directory, GetLastError(), error);
    }
    free(home);
    free(folder);
    return outcome;
}
