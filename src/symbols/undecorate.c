#include "symbols/undecorate.h"

#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/microsoft_names.h"

#include <string.h>

// Whether the symbol ends in @ and the size of its arguments.
static bool has_argument_size(const char *symbol) {
    const char *at = strrchr(symbol, '@');
    return at && at > symbol && at[1] && at[1 + strspn(at + 1, "0123456789")] == '\0';
}

static bool has_prefix(const char *symbol, Decoration decoration) {
    if (decoration == DECORATION_X64 || symbol[0] == '\0' || symbol[1] == '\0')
        return false;
    if (symbol[0] == '@')
        return has_argument_size(symbol);
    if (symbol[0] != '_' || strstr(symbol, "@@"))
        return false;
    // mingw exports a function without its underscore, so a mangled name keeps the one it has.
    return decoration == DECORATION_X86_SYMBOL || (has_argument_size(symbol) && symbol[1] != 'Z');
}

char *undecorate(const char *symbol, Decoration decoration) {
    if (symbol[0] == '?') {
        char *name = microsoft_name(symbol);
        return name ? name : memory_copy_text(symbol);
    }
    // This drops all from the first @ on.
    char *name = demangle(symbol + has_prefix(symbol, decoration));
    if (*name)
        return name;
    free(name);
    return memory_copy_text(symbol);
}
