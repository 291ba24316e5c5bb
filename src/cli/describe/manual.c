#include "cli/describe/manual.h"

#include "base/memory.h"
#include "cli/command.h"
#include "cli/dump_report.h"

#include <stdio.h>
#include <string.h>

typedef ARRAY_OF(const OptionGroup *) Groups;

// roff would set these as typography, which a shell does not understand.
static void print_escaped(const char *text, size_t length) {
    static const char special[] = "\\-'`^~";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ha", "\\(ti"};
    for (size_t index = 0; index < length; index++) {
        const char *found = strchr(special, text[index]);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(text[index]);
    }
}

// Prints each line without its indent, or with it. An empty line starts a paragraph.
static void print_lines(const char *text, const char *end, bool keep_indent) {
    while (text < end) {
        text += keep_indent ? 0 : strspn(text, " ");
        size_t length = strcspn(text, "\n");
        fputs(length == 0 ? ".PP" : *text == '.' ? "\\&" : "", stdout);
        print_escaped(text, length);
        putchar('\n');
        text += length + 1;
    }
}

static void print_option(const Option *option) {
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB", stdout);
    print_escaped(option->name, strlen(option->name));
    if (option->value) {
        fputs(options_value_is_optional(option) ? "\\fI" : " \\fI", stdout);
        print_escaped(option->value, strlen(option->value));
    }
    puts("\\fR");
    bool has_columns = strstr(option->help, "  ") != NULL;
    fputs(has_columns ? ".nf\n" : "", stdout);
    print_lines(option->help, strchr(option->help, '\0'), has_columns);
    fputs(has_columns ? ".fi\n" : "", stdout);
}

static void print_table(const OptionTable *table) {
    const char *usage = table->introduction + strlen("Usage:");
    const char *purpose = strstr(usage, "\n\n") + 1;
    puts(".PP\n.nf\n.ft B");
    print_lines(usage, purpose, false);
    puts(".ft R\n.fi");
    print_lines(purpose, strchr(purpose, '\0'), false);
    for (size_t index = 0; index < table->count; index++)
        print_option(&table->options[index]);
    for (size_t index = 0; index < OPTION_MOST_GROUPS && table->groups[index]; index++)
        printf("%s\n.IR \"%s\"%s\n", index == 0 ? ".PP\nIt takes the options under" : "and",
               table->groups[index]->heading,
               index + 1 < OPTION_MOST_GROUPS && table->groups[index + 1] ? "" : " .");
    puts(".PP\n.EX");
    print_lines(table->examples, strchr(table->examples, '\0'), true);
    puts(".EE");
}

static void note_group(Groups *groups, const OptionGroup *group) {
    for (size_t index = 0; index < groups->count; index++)
        if (groups->items[index] == group)
            return;
    ARRAY_PUSH(*groups, group);
}

void manual_print(void) {
    Groups groups = {0};
    puts(".SH COMMANDS");
    for (const Command *const *command = commands; *command; command++) {
        const OptionTable *table = (*command)->options;
        printf(".SS %s\n", table->command);
        printf("%s\n", (*command)->summary);
        print_table(table);
        if (*command == &report_command)
            print_table(&dump_report_options);
        for (size_t index = 0; index < OPTION_MOST_GROUPS && table->groups[index]; index++)
            note_group(&groups, table->groups[index]);
    }
    puts(".SH \"SHARED OPTIONS\"");
    for (size_t number = 0; number < groups.count; number++) {
        printf(".SS %s\n", groups.items[number]->heading);
        for (size_t index = 0; index < groups.items[number]->count; index++)
            print_option(&groups.items[number]->options[index]);
    }
    free((void *)groups.items);
}
