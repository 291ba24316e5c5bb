#include "base/memory.h"
#include "cli/command.h"
#include "cli/console.h"
#include "os/draft.h"
#include "os/os.h"
#include "os/screen.h"

#include <stdio.h>
#include <string.h>

static int failure_status = STATUS_ERROR;

static void out_of_memory(void) {
    os_draft_abandon();
    os_screen_close();
    fputs("heaptape: out of memory.\n", stderr);
    _Exit(failure_status);
}

static void print_help(FILE *out) {
    fputs("heaptape records every allocation of a program, with its stack, and explains them.\n\n"
          "Usage: heaptape COMMAND [OPTIONS]\n\nCommands:\n",
          out);
    for (size_t index = 0; commands[index]; index++)
        fprintf(out, "  %-12s%s\n", commands[index]->options->command, commands[index]->summary);
    fputs(
        "\nExamples:\n"
        "  heaptape record -o app.tape -- ./app input.txt\n"
        "  heaptape report app.tape\n"
        "  heaptape report app.tape --leaked --group-by stack\n\n"
        "'heaptape COMMAND --help' describes a command; 'heaptape --version' gives the version.\n",
        out);
}

static int run(const char *name, char **arguments) {
    for (size_t index = 0; commands[index]; index++) {
        if (strcmp(name, commands[index]->options->command) == 0) {
            failure_status = commands[index]->failure_status;
            if (commands[index] != &record_command) {
                os_terminal_prepare();
                memory_on_large_block(os_prefer_huge_pages); // queries jump about in their tables
            }
            return commands[index]->run(arguments);
        }
    }
    console_say("'%s' is not a command. See 'heaptape --help'.", name);
    return STATUS_ERROR;
}

int main(int argc, char **argv) {
    memory_on_exhaustion(out_of_memory);
    argv = os_process_start(&argc, argv);
    if (argc < 2) {
        print_help(stderr);
        return STATUS_ERROR;
    }
    const char *name = argv[1];
    if (strcmp(name, "help") == 0 && argc > 2)
        return run(argv[2], (char *[]){"--help", NULL});
    if (strcmp(name, "--version") == 0)
        puts("heaptape " HEAPTAPE_VERSION);
    else if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        print_help(stdout);
    else
        return run(name, argv + 2);
    return console_finish_output() ? 0 : STATUS_ERROR;
}
