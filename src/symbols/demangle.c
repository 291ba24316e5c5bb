#include "symbols/demangle.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 // or libiberty declares its own
#include <libiberty/demangle.h>

enum {
    LONGEST_SYMBOL = 8192, // libiberty's stack grows with the symbol
    LONGEST_NAME = 65536,  // back references let a name grow exponentially
    RUST_HASH_DIGITS = 16,
};

bool demangle_applies(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

// Rust's legacy symbols end in 17h<hash>E, and may hold dots before that. NULL for other symbols.
static char *legacy_rust_end(char *symbol) {
    for (char *hash = symbol; (hash = strstr(hash, "17h")) != NULL;) {
        hash += strlen("17h");
        if (strspn(hash, "0123456789abcdef") == RUST_HASH_DIGITS && hash[RUST_HASH_DIGITS] == 'E') {
            char *end = hash + RUST_HASH_DIGITS + 1;
            if (*end == '\0' || *end == '.')
                return end;
        }
    }
    return NULL;
}

// Dots are part of the name in Go and elsewhere, so only known suffixes count.
static bool is_clone_suffix(const char *suffix) {
    static const char *const kinds[] = {"cold",     "constprop",  "isra",   "part",       "llvm",
                                        "lto_priv", "localalias", "__uniq", "specialized"};
    size_t length = strcspn(suffix, ".");
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        if (strlen(kinds[index]) == length && memcmp(kinds[index], suffix, length) == 0)
            return true;
    return false;
}

static void drop_suffixes(char *symbol) {
    symbol[strcspn(symbol, "@")] = '\0';
    bool mangled = demangle_applies(symbol);
    char *start = mangled ? legacy_rust_end(symbol) : NULL;
    for (char *dot = start ? start : symbol; (dot = strchr(dot, '.')) != NULL; dot++) {
        if (dot > symbol && (mangled || is_clone_suffix(dot + 1))) {
            *dot = '\0';
            return;
        }
    }
}

typedef struct {
    Buffer text;
    jmp_buf too_long;
} Output;

static void append(const char *piece, size_t size, void *context) {
    Output *output = context;
    buffer_put(&output->text, piece, size);
    if (output->text.size > LONGEST_NAME)
        longjmp(output->too_long, 1); // the only way to stop libiberty, which works on the stack
}

static bool expand(char *symbol, Output *output) {
    if (setjmp(output->too_long)) {
        buffer_put(&output->text, "...", 3);
        return true;
    }
    if (symbol[1] == 'R' || legacy_rust_end(symbol))
        return rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output);
    // libiberty's own limit refuses every symbol over 1,024 bytes, which templates often pass.
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3_callback(symbol, options, append, output);
}

char *demangle(const char *symbol) {
    char *plain = memory_copy_text(symbol);
    drop_suffixes(plain);
    if (!demangle_applies(plain) || strlen(plain) > LONGEST_SYMBOL)
        return plain;
    Output output = {0};
    if (!expand(plain, &output)) {
        buffer_free(&output.text);
        return plain;
    }
    free(plain);
    buffer_put(&output.text, "", 1);
    return (char *)output.text.bytes;
}
