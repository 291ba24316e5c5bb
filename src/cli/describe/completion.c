#include "cli/describe/completion.h"

#include "cli/command.h"
#include "cli/describe/values.h"
#include "cli/dump_report.h"

#include <stdio.h>
#include <string.h>

// The names under which the templates know them.
static const char *const kind_names[VALUE_KINDS] = {
    [VALUE_NONE] = "none",       [VALUE_OTHER] = "other", [VALUE_FILE] = "file",
    [VALUE_FOLDER] = "folder",   [VALUE_PID] = "pid",     [VALUE_PID_OR_FILE] = "pid-or-file",
    [VALUE_COMMAND] = "command", [VALUE_WORD] = "word",   [VALUE_WORDS] = "words"};

typedef struct {
    void (*begin)(const Command *command, const Values *operands);
    void (*option)(const char *command, const Option *option, const Values *values);
    const char *end;
} Shell;

static bool has_option(const OptionTable *table, const char *name) {
    const Option *option;
    for (size_t index = 0; (option = options_at(table, index)); index++)
        if (strcmp(option->name, name) == 0)
            return true;
    return false;
}

static void print_option(const Shell *shell, const OptionTable *table, const Option *option) {
    Values values = values_of_option(option);
    shell->option(table->command, option, &values);
}

static void print_command(const Shell *shell, const Command *command) {
    const OptionTable *table = command->options;
    Values operands = values_of_operands(table);
    shell->begin(command, &operands);
    const Option *option;
    for (size_t index = 0; (option = options_at(table, index)); index++)
        if (!options_is_hidden(table, option))
            print_option(shell, table, option);
    if (command == &report_command)
        for (size_t index = 0; (option = options_at(&dump_report_options, index)); index++)
            if (!has_option(table, option->name))
                print_option(shell, table, option);
    print_option(shell, table, &options_help);
    fputs(shell->end, stdout);
}

static void print_commands(const Shell *shell) {
    for (const Command *const *command = commands; *command; command++)
        print_command(shell, *command);
}

// Prints the first sentence on one line, to stand inside single quotes. A backslash goes before
// each of the `special` characters.
static void print_brief(const char *text, const char *special) {
    for (; *text && !(*text == '.' && strchr(" \n", text[1]) && text[-1] != '.'); text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else if (strchr(special, *text))
            printf("\\%c", *text);
        else if (!strchr(" \n", *text) || text[1] != ' ')
            putchar(*text == '\n' ? ' ' : *text);
    }
}

static void begin_bash(const Command *command, const Values *operands) {
    printf(
        "    commands+=(%s)\n    if [[ $1 == %s ]]; then\n        operands=%s\n        options=(\n",
        command->options->command, command->options->command, kind_names[operands->kind]);
}

static void print_bash_option(const char *command, const Option *option, const Values *values) {
    (void)command;
    const char *kind = kind_names[values->kind];
    const char *optional = options_value_is_optional(option) ? "=" : "";
    printf("            [%s]='%s%s%s'\n", option->name, optional, kind, values->words);
    if (option->letter)
        printf("            [-%c]='%s%s%s'\n", option->letter, optional, kind, values->words);
}

void completion_print_bash(void) {
    print_commands(&(Shell){begin_bash, print_bash_option, "        )\n    fi\n"});
}

static void begin_zsh(const Command *command, const Values *operands) {
    const char *name = command->options->command;
    printf("    subcommands+=('%s:", name);
    print_brief(command->summary, "");
    printf("')\n    [[ $1 == %s ]] && specs=(\n", name);
    if (operands->kind == VALUE_COMMAND)
        puts("        '(-)1:command:_command_names -e' '*::argument:_normal'");
    else
        printf("        '*:operand:_heaptape_value %s'\n", kind_names[operands->kind]);
}

static void print_zsh_option(const char *command, const Option *option, const Values *values) {
    (void)command;
    bool optional = options_value_is_optional(option);
    if (option->letter)
        printf("        '*'{-%c%s,%s%s}'[", option->letter, option->value ? "+" : "", option->name,
               option->value ? "=" : "");
    else
        printf("        '*%s%s[", option->name, optional ? "=-" : option->value ? "=" : "");
    print_brief(option->help, "[]:\\");
    putchar(']');
    if (option->value)
        printf("%svalue:_heaptape_value %s%s", optional ? "::" : ":", kind_names[values->kind],
               values->words);
    puts("'");
}

void completion_print_zsh(void) {
    print_commands(&(Shell){begin_zsh, print_zsh_option, "    )\n"});
}

static void begin_fish(const Command *command, const Values *operands) {
    const char *name = command->options->command;
    printf("complete -c heaptape -n '__heaptape_in \"\" help' -a %s -d '", name);
    print_brief(command->summary, "\\");
    printf("'\ncomplete -c heaptape -n '__heaptape_in %s' -a '(__heaptape_value %s)'\n", name,
           kind_names[operands->kind]);
}

static void print_fish_option(const char *command, const Option *option, const Values *values) {
    printf("complete -c heaptape -n '__heaptape_in %s' -l %s", command,
           option->name + strlen("--"));
    if (option->letter)
        printf(" -s %c", option->letter);
    if (option->value)
        printf(" %s -a '(__heaptape_value %s%s)'", options_value_is_optional(option) ? "-f" : "-x",
               kind_names[values->kind], values->words);
    fputs(" -d '", stdout);
    print_brief(option->help, "\\");
    puts("'");
}

void completion_print_fish(void) {
    print_commands(&(Shell){begin_fish, print_fish_option, ""});
}
