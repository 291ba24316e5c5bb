#include "cli/options.h"

#include <stdio.h>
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

static void print_help(const OptionTable *table) {
    printf("%s\nOptions:\n", table->introduction);
    for (size_t index = 0; index < table->count; index++)
        print_option(&table->options[index]);
    print_option(&(Option){"--help", 'h', NULL, "Show this help."});
    printf("\nExamples:\n%s", table->examples);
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
    const OptionTable *table = reader->table;
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        print_help(table);
        return OPTION_HELP;
    }
    for (size_t index = 0; index < table->count; index++)
        if (matches(&table->options[index], argument, value))
            return take_value(reader, &table->options[index], value, error) ? (int)index
                                                                            : OPTION_ERROR;
    error_set(error, "%s has no option '%s'. See 'heaptape %s --help'.", table->command, argument,
              table->command);
    return OPTION_ERROR;
}
