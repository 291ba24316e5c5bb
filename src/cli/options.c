#include "cli/options.h"

#include "base/units.h"

#include <stdio.h>
#include <string.h>

enum {
    HELP_COLUMN = 24
};

const Option options_help = {"--help", 'h', NULL, "Show this help."};

bool options_value_is_optional(const Option *option) {
    return option->value && option->value[0] == '[' && option->value[1] == '=';
}

static void print_option(const Option *option) {
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
    width += printf("%s%s%s", option->name, options_value_is_optional(option) ? "" : " ",
                    option->value ? option->value : "");
    for (const char *line = option->help; *line; width = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", MAX_OF(HELP_COLUMN - width, 1), "", length, line);
        line += length + (line[length] == '\n');
    }
}

bool options_is_hidden(const OptionTable *table, const Option *option) {
    for (size_t index = 0; index < table->count; index++)
        if (strcmp(table->options[index].name, option->name) == 0)
            return option != &table->options[index];
    return false;
}

static void print_help(const OptionTable *table) {
    printf("%s\nOptions:\n", table->introduction);
    for (size_t index = 0; index < table->count; index++)
        print_option(&table->options[index]);
    print_option(&options_help);
    for (size_t number = 0; number < OPTION_MOST_GROUPS && table->groups[number]; number++) {
        const OptionGroup *group = table->groups[number];
        printf("\n%s:\n", group->heading);
        for (size_t index = 0; index < group->count; index++)
            if (!options_is_hidden(table, &group->options[index]))
                print_option(&group->options[index]);
    }
    printf("\nExamples:\n%s", table->examples);
}

const Option *options_at(const OptionTable *table, size_t index) {
    if (index < table->count)
        return &table->options[index];
    index -= table->count;
    for (size_t number = 0; number < OPTION_MOST_GROUPS && table->groups[number]; number++) {
        if (index < table->groups[number]->count)
            return &table->groups[number]->options[index];
        index -= table->groups[number]->count;
    }
    return NULL;
}

static void refuse(const OptionTable *table, const char *argument, Error *error) {
    char valid[1024] = "";
    const Option *option;
    for (size_t index = 0; (option = options_at(table, index)); index++) {
        size_t used = strlen(valid);
        if (!options_is_hidden(table, option))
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
    if (*value || options_value_is_optional(option))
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
        print_help(reader->table);
        return OPTION_HELP;
    }
    for (size_t index = 0; (reader->shared = options_at(reader->table, index)); index++) {
        if (!matches(reader->shared, argument, value))
            continue;
        if (!take_value(reader, reader->shared, value, error))
            return OPTION_ERROR;
        return index < reader->table->count ? (int)index : OPTION_SHARED;
    }
    refuse(reader->table, argument, error);
    return OPTION_ERROR;
}

bool options_parse_pid(const OptionTable *table, const char *text, uint32_t *pid, Error *error) {
    uint64_t number;
    bool parsed = units_parse_count(text, 1, INT32_MAX, &number);
    *pid = (uint32_t)number;
    return parsed || error_set(error, "'%s' is not a process id. See 'heaptape %s --help'.", text,
                               table->command);
}
