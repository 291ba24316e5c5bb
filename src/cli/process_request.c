#include "cli/process_request.h"

#include <errno.h>
#include <string.h>

bool process_request_read(ProcessRequest *request, const OptionTable *table, char **arguments,
                          Error *error) {
    *request = (ProcessRequest){0};
    OptionReader reader = {.table = table, .arguments = arguments};
    const char *value;
    size_t operands = 0;
    for (int option; (option = options_next(&reader, &value, error)) != OPTION_END;) {
        if (option == OPTION_HELP)
            return request->helped = true;
        if (option == OPTION_ERROR || (option == OPTION_OPERAND && operands++ == 0 &&
                                       !options_parse_pid(table, value, &request->pid, error)))
            return false;
        request->output = option == PROCESS_REQUEST_OUTPUT ? value : request->output;
        request->replace |= option == PROCESS_REQUEST_FORCE;
        request->mini |= option == PROCESS_REQUEST_MINI;
    }
    if (operands != 1)
        return error_set(error, "%s takes one process id: heaptape %s PID [-o FILE].",
                         table->command, table->command);
    return !request->output || *request->output ||
           error_set(error, "--output needs the name of a file.");
}

bool process_request_cannot_write(const char *path, Error *error) {
    if (errno == EEXIST)
        return error_set(error, "%s exists. Add --force to replace it.", path);
    if (errno == ESPIPE)
        return error_set(
            error, "%s is no file, and a pipe could hold up the recording. Give -o a file.", path);
    return error_set(error, "cannot write %s: %s.", path, strerror(errno));
}
