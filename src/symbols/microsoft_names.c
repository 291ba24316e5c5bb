// A qualified name lists its parts from the innermost outward, and ends with @. A digit repeats one
// of the first ten names, or in a list of parameters one of the first ten types. Each template
// counts these anew.
#include "symbols/microsoft_names.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

enum {
    REMEMBERED = 10,
    DEEPEST = 64,
    MOST_BYTES = 1 << 22, // of all texts together: repeats let a name grow exponentially
};

typedef struct {
    const char *texts[REMEMBERED];
    size_t count;
} Recent;

// After a failure all texts are empty, and the input is at its end.
typedef struct {
    const char *next;
    bool failed;
    unsigned depth;
    Recent names, types;
    ARRAY_OF(char *) made;
    size_t made_size;
} Parser;

// A constructor or destructor gets its class's name in place of this.
#define CLASS_NAME "\001"

static const char *fail(Parser *parser) {
    parser->failed = true;
    parser->next = "";
    return "";
}

static const char *keep(Parser *parser, char *text) {
    ARRAY_PUSH(parser->made, text);
    parser->made_size += strlen(text) + 1;
    return parser->failed || parser->made_size > MOST_BYTES ? fail(parser) : text;
}

static const char *join(Parser *parser, const char *left, const char *middle, const char *right) {
    return keep(parser, memory_format("%s%s%s", left, middle, right));
}

static bool skip(Parser *parser, const char *code) {
    bool found = strncmp(parser->next, code, strlen(code)) == 0;
    parser->next += found ? strlen(code) : 0;
    return found;
}

static bool is_next(const Parser *parser, char first, char last) {
    return *parser->next >= first && *parser->next <= last;
}

static char take(Parser *parser) {
    if (*parser->next)
        return *parser->next++;
    return *fail(parser);
}

static const char *remember(Recent *recent, const char *text) {
    for (size_t index = 0; index < recent->count; index++)
        if (strcmp(recent->texts[index], text) == 0)
            return text;
    if (recent->count < REMEMBERED)
        recent->texts[recent->count++] = text;
    return text;
}

static const char *recall(Parser *parser, const Recent *recent) {
    size_t index = (size_t)(take(parser) - '0');
    return index < recent->count ? recent->texts[index] : fail(parser);
}

// Takes a digit or a capital, and returns the entry of the list that it counts up to.
static const char *take_listed(Parser *parser, const char *list) {
    if (!is_next(parser, '0', '9') && !is_next(parser, 'A', 'Z'))
        return fail(parser);
    char code = take(parser);
    for (int left = code <= '9' ? code - '0' : code - 'A' + 10; left > 0 && *list; list++)
        left -= *list == ';';
    int length = (int)strcspn(list, ";");
    return length > 0 ? keep(parser, memory_format("%.*s", length, list)) : fail(parser);
}

// A digit stands for 1 to 10. Other numbers are hexadecimal, in the letters A to P.
static uint64_t read_number(Parser *parser) {
    if (is_next(parser, '0', '9'))
        return (uint64_t)(take(parser) - '0') + 1;
    uint64_t number = 0;
    while (is_next(parser, 'A', 'P'))
        number = number << 4 | (uint64_t)(take(parser) - 'A');
    if (!skip(parser, "@"))
        fail(parser);
    return number;
}

static const char *read_integer(Parser *parser) {
    const char *sign = skip(parser, "?") ? "-" : "";
    return keep(parser, memory_format("%s%" PRIu64, sign, read_number(parser)));
}

static const char *read_word(Parser *parser) {
    const char *word = parser->next, *end = strchr(word, '@');
    if (!end || end == word)
        return fail(parser);
    parser->next = end + 1;
    return remember(&parser->names, keep(parser, memory_format("%.*s", (int)(end - word), word)));
}

static const char *read_operator(Parser *parser) {
    if (skip(parser, "_U"))
        return "operator new[]";
    if (skip(parser, "_V"))
        return "operator delete[]";
    if (skip(parser, "0"))
        return CLASS_NAME;
    if (skip(parser, "1"))
        return "~" CLASS_NAME;
    if (skip(parser, "__"))
        return take_listed(parser, ";;;;;;;;;;;;;;;;;;;;;operator co_await;operator<=>");
    if (!skip(parser, "_"))
        return join(parser, "operator", "",
                    take_listed(parser, ";; new; delete;=;>>;<<;!;==;!=;[]; cast;->;*;++;--;-;+;&;"
                                        "->*;/;%;<;<=;>;>=;,;();~;^;|;&&;||;*=;+=;-="));
    return take_listed(parser,
                       "operator/=;operator%=;operator>>=;operator<<=;operator&=;operator|=;"
                       "operator^=;`vftable';`vbtable';`vcall';;;;`vbase destructor';"
                       "`vector deleting destructor';`default constructor closure';"
                       "`scalar deleting destructor';`vector constructor iterator';"
                       "`vector destructor iterator';`vector vbase constructor iterator';;"
                       "`eh vector constructor iterator';`eh vector destructor iterator';"
                       "`eh vector vbase constructor iterator';`copy constructor closure'");
}

static const char *read_type(Parser *parser);
static const char *read_symbol(Parser *parser);

static const char *read_template_argument(Parser *parser) {
    if (skip(parser, "$$V") || skip(parser, "$$Z") || skip(parser, "$$$V") || skip(parser, "$S"))
        return ""; // an empty pack, or a pack's end
    if (skip(parser, "$0"))
        return read_integer(parser);
    if (skip(parser, "$1"))
        return join(parser, "&", "", read_symbol(parser));
    return read_type(parser);
}

static const char *add_item(Parser *parser, const char *list, const char *item) {
    return join(parser, list, *list && *item ? "," : "", item);
}

static const char *read_template(Parser *parser) {
    Recent names = parser->names, types = parser->types;
    parser->names.count = parser->types.count = 0;
    const char *name = skip(parser, "?") ? read_operator(parser) : read_word(parser), *list = "";
    while (!parser->failed && !skip(parser, "@"))
        list = add_item(parser, list, read_template_argument(parser));
    parser->names = names;
    parser->types = types;
    const char *end = *list && list[strlen(list) - 1] == '>' ? " >" : ">";
    return join(parser, join(parser, name, "<", list), "", end);
}

static const char *read_part(Parser *parser) {
    if (is_next(parser, '0', '9')) {
        const char *name = recall(parser, &parser->names);
        return *name == '?' ? "`anonymous namespace'" : name;
    }
    if (skip(parser, "?$"))
        return remember(&parser->names, read_template(parser));
    if (strncmp(parser->next, "?A0x", 4) == 0 || strncmp(parser->next, "?A@", 3) == 0) {
        read_word(parser);
        return "`anonymous namespace'";
    }
    if (!skip(parser, "?"))
        return read_word(parser);
    // A block of a function.
    const char *number = read_integer(parser);
    return skip(parser, "?") ? join(parser, read_symbol(parser), "::__l", number) : fail(parser);
}

static const char *read_scopes(Parser *parser, const char *name) {
    while (!parser->failed && !skip(parser, "@")) {
        const char *scope = read_part(parser);
        size_t tilde = *name == '~';
        if (name[tilde] == *CLASS_NAME)
            name = join(parser, tilde ? "~" : "", scope, name + tilde + 1);
        name = join(parser, scope, "::", name);
    }
    return strchr(name, *CLASS_NAME) ? fail(parser) : name;
}

static const char *read_qualifiers(Parser *parser) {
    static const char *const texts[] = {"", " const", " volatile", " const volatile"};
    while (is_next(parser, 'E', 'I')) // the pointer's width, alignment and the like
        take(parser);
    return is_next(parser, 'A', 'D') ? texts[take(parser) - 'A'] : fail(parser);
}

// | calling convention | result | parameters | exceptions |
static const char *read_function_type(Parser *parser, const char *declarator) {
    take(parser);
    const char *result = skip(parser, "@") ? "" : read_type(parser), *list = "";
    for (bool ended = skip(parser, "X"); !ended && !parser->failed;) {
        const char *start = parser->next, *type = "";
        if (skip(parser, "Z"))
            type = "...";
        else if (!skip(parser, "@"))
            type = is_next(parser, '0', '9') ? recall(parser, &parser->types) : read_type(parser);
        ended = *start == 'Z' || *start == '@';
        if (!parser->failed && parser->next - start > 1)
            remember(&parser->types, type);
        list = add_item(parser, list, type);
    }
    if (!skip(parser, "Z") && !skip(parser, "_E"))
        return fail(parser);
    return keep(parser, memory_format("%s %s(%s)", result, declarator, list));
}

static const char *read_pointer(Parser *parser, const char *sign) {
    if (skip(parser, "6"))
        return read_function_type(parser, join(parser, "(", sign, ")"));
    if (skip(parser, "8")) {
        const char *owner = read_scopes(parser, read_part(parser));
        read_qualifiers(parser);
        return read_function_type(parser, join(parser, "(", owner, "::*)"));
    }
    const char *qualifiers = read_qualifiers(parser);
    return join(parser, join(parser, read_type(parser), qualifiers, " "), "", sign);
}

static const char *read_array(Parser *parser) {
    const char *sizes = "";
    for (uint64_t left = read_number(parser); left > 0 && !parser->failed; left--)
        sizes = join(parser, sizes, "", join(parser, "[", read_integer(parser), "]"));
    return join(parser, read_type(parser), " ", sizes);
}

static const char *read_any_type(Parser *parser) {
    static const char *const pointers[][2] = {{"P", "*"},          {"Q", "* const"},
                                              {"R", "* volatile"}, {"S", "* const volatile"},
                                              {"A", "&"},          {"$$Q", "&&"}};
    for (size_t index = 0; index < COUNT_OF(pointers); index++)
        if (skip(parser, pointers[index][0]))
            return read_pointer(parser, pointers[index][1]);
    if (skip(parser, "T") || skip(parser, "U") || skip(parser, "V") || skip(parser, "W4"))
        return read_scopes(parser, read_part(parser));
    if (skip(parser, "?<")) { // a result that is deduced
        parser->next--;
        return read_scopes(parser, read_word(parser));
    }
    if (skip(parser, "?") || skip(parser, "$$C")) {
        const char *qualifiers = read_qualifiers(parser);
        return join(parser, read_type(parser), "", qualifiers);
    }
    if (skip(parser, "$$A6"))
        return read_function_type(parser, "");
    if (skip(parser, "$$BY") || skip(parser, "Y"))
        return read_array(parser);
    if (skip(parser, "$$T"))
        return "std::nullptr_t";
    if (skip(parser, "_"))
        return take_listed(parser, ";;;;;;;;;;;;;;;;;;;__int64;unsigned __int64;;;bool;;auto;"
                                   "char8_t;;char16_t;decltype(auto);char32_t;;wchar_t");
    return take_listed(parser, ";;;;;;;;;;;;signed char;char;unsigned char;short;unsigned short;"
                               "int;unsigned int;long;unsigned long;;float;double;long double;"
                               ";;;;;;;;void");
}

// Every way in which the grammar nests leads through here.
static const char *nested(Parser *parser, const char *(*read)(Parser *)) {
    const char *text = ++parser->depth > DEEPEST ? fail(parser) : read(parser);
    parser->depth--;
    return text;
}

static const char *read_type(Parser *parser) {
    return nested(parser, read_any_type);
}

// The function that constructs or destroys a global variable.
static const char *read_variable_helper(Parser *parser, const char *purpose) {
    const char *variable =
        *parser->next == '?' ? read_symbol(parser) : read_scopes(parser, read_part(parser));
    return join(parser, purpose, variable, "''");
}

static const char *read_name(Parser *parser) {
    if (!skip(parser, "?"))
        return fail(parser);
    if (skip(parser, "?__E"))
        return read_variable_helper(parser, "`dynamic initializer for '");
    if (skip(parser, "?__F"))
        return read_variable_helper(parser, "`dynamic atexit destructor for '");
    if (skip(parser, "?$"))
        return read_scopes(parser, read_template(parser));
    return read_scopes(parser, skip(parser, "?") ? read_operator(parser) : read_part(parser));
}

// After the name, a digit tells the kind of a variable, and a letter that of a function.
static const char *read_name_and_type(Parser *parser) {
    const char *name = read_name(parser);
    char kind = take(parser);
    if (kind >= '0' && kind <= '4') {
        read_type(parser);
        read_qualifiers(parser);
    } else if (kind != '9') { // extern "C"
        if (!strchr("CDKLSTYZ", kind))
            read_qualifiers(parser); // of `this`
        read_function_type(parser, "");
    }
    return name;
}

static const char *read_symbol(Parser *parser) {
    return nested(parser, read_name_and_type);
}

char *microsoft_name(const char *symbol) {
    Parser parser = {.next = symbol};
    const char *name = read_name(&parser);
    char *result = parser.failed ? NULL : memory_copy_text(name);
    for (size_t index = 0; index < parser.made.count; index++)
        free(parser.made.items[index]);
    free(parser.made.items);
    return result;
}
