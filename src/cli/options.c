#include "cli/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_COLUMN = 24
};

static void print_option(const Option *option) {
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
    width += printf("%s %s", option->name, option->value ? option->value : "");
    for (const char *line = option->help; *line; width = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", MAX_OF(HELP_COLUMN - width, 1), "", length, line);
        line += length + (line[length] == '\n');
    }
}

static bool table_has(const OptionTable *table, const char *name) {
    for (size_t index = 0; index < table->count; index++)
        if (strcmp(table->options[index].name, name) == 0)
            return true;
    return false;
}

static void print_help(const OptionReader *reader) {
    const OptionTable *table = reader->table;
    printf("%s\nOptions:\n", table->introduction);
    for (size_t index = 0; index < table->count; index++)
        print_option(&table->options[index]);
    print_option(&(Option){"--help", 'h', NULL, "Show this help."});
    for (size_t number = 0; number < OPTION_MOST_GROUPS && reader->groups[number]; number++) {
        const OptionGroup *group = reader->groups[number];
        printf("\n%s:\n", group->heading);
        for (size_t index = 0; index < group->count; index++)
            if (!table_has(table, group->options[index].name))
                print_option(&group->options[index]);
    }
    printf("\nExamples:\n%s", table->examples);
}

// Counts through the table and then the groups. Returns NULL after the last.
static const Option *option_at(const OptionReader *reader, size_t index) {
    if (index < reader->table->count)
        return &reader->table->options[index];
    index -= reader->table->count;
    for (size_t number = 0; number < OPTION_MOST_GROUPS && reader->groups[number]; number++) {
        if (index < reader->groups[number]->count)
            return &reader->groups[number]->options[index];
        index -= reader->groups[number]->count;
    }
    return NULL;
}

static void refuse(const OptionReader *reader, const char *argument, Error *error) {
    const OptionTable *table = reader->table;
    char valid[1024] = "";
    const Option *option;
    for (size_t index = 0; (option = option_at(reader, index)); index++) {
        size_t used = strlen(valid);
        if (index < table->count || !table_has(table, option->name))
            snprintf(valid + used, sizeof valid - used, "%s, ", option->name);
    }
    error_set(error, "%s has no option '%s'. Choose from: %s--help.", table->command, argument,
              valid);
}

// On a match, `*attached` is the value inside the same argument, or NULL.
static bool matches(const Option *option, const char *argument, const char **attached) {
    if (argument[1] == option->letter) {
        *attached = argument[2] ? argument + 2 : NULL;
        return true;
    }
    size_t length = strcspn(argument, "=");
    *attached = argument[length] ? argument + length + 1 : NULL;
    return strlen(option->name) == length && strncmp(option->name, argument, length) == 0;
}

static bool take_value(OptionReader *reader, const Option *option, const char **value,
                       Error *error) {
    if (!option->value)
        return !*value || error_set(error, "%s takes no value.", option->name);
    if (*value)
        return true;
    if (!*reader->arguments)
        return error_set(error, "%s needs a value: %s %s.", option->name, option->name,
                         option->value);
    *value = *reader->arguments++;
    return true;
}

int options_next(OptionReader *reader, const char **value, Error *error) {
    if (!reader->only_operands && *reader->arguments && strcmp(*reader->arguments, "--") == 0) {
        reader->only_operands = true;
        reader->arguments++;
    }
    if (!*reader->arguments)
        return OPTION_END;
    const char *argument = *value = *reader->arguments++;
    if (reader->only_operands || argument[0] != '-' || argument[1] == '\0')
        return OPTION_OPERAND;
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        print_help(reader);
        return OPTION_HELP;
    }
    for (size_t index = 0; (reader->shared = option_at(reader, index)); index++) {
        if (!matches(reader->shared, argument, value))
            continue;
        if (!take_value(reader, reader->shared, value, error))
            return OPTION_ERROR;
        return index < reader->table->count ? (int)index : OPTION_SHARED;
    }
    refuse(reader, argument, error);
    return OPTION_ERROR;
}

bool options_parse_pid(const OptionTable *table, const char *text, uint32_t *pid, Error *error) {
    unsigned long long number = strtoull(text, NULL, 10);
    *pid = (uint32_t)number;
    return (!text[strspn(text, "0123456789")] && number > 0 && number <= INT32_MAX) ||
           error_set(error, "'%s' is not a process id. See 'heaptape %s --help'.", text,
                     table->command);
}
