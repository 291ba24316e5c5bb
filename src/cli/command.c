#include "cli/command.h"

#include "cli/console.h"

const Command *const commands[] = {&record_command,
                                   &mark_command,
                                   &snapshot_command,
                                   &save_command,
                                   &dump_command,
                                   &top_command,
                                   &report_command,
                                   &diff_command,
                                   &check_command,
                                   &view_command,
                                   &export_command,
                                   &symbolize_command,
                                   NULL};

int command_finish(bool succeeded, const Error *error) {
    if (!succeeded)
        console_say("%s", error->message);
    return succeeded && console_finish_output() ? 0 : STATUS_ERROR;
}
