#include "query/short_name.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <string.h>

enum {
    RUST_HASH_DIGITS = 16,
    MOST_LAMBDA_DIGITS = 4,
    MOST_NESTED_TYPES = 8
};

typedef struct {
    const char *next, *end;
} Span;

static bool starts_with(Span span, const char *prefix) {
    size_t length = strlen(prefix);
    return (size_t)(span.end - span.next) >= length && memcmp(span.next, prefix, length) == 0;
}

static bool skip(Span *span, const char *prefix) {
    bool found = starts_with(*span, prefix);
    if (found)
        span->next += strlen(prefix);
    return found;
}

static bool skip_digits(Span *span) {
    const char *start = span->next;
    while (span->next < span->end && *span->next >= '0' && *span->next <= '9')
        span->next++;
    return span->next > start;
}

static bool is_word_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
}

// Takes the bracket at the start of the span, up to its partner or the end, and returns the inside.
// Within parentheses, < and > may be operators and count for nothing.
static Span take_brackets(Span *span) {
    Span inside = {span->next + 1, span->end};
    size_t angles = 0, others = 0;
    for (const char *at = span->next; at < span->end; at++) {
        if (*at == '(' || *at == '[' || *at == '{')
            others++;
        else if (*at == ')' || *at == ']' || *at == '}')
            others -= others > 0;
        else if (others == 0 && *at == '<')
            angles++;
        else if (others == 0 && *at == '>' && at[-1] != '-')
            angles--;
        if (angles == 0 && others == 0) {
            inside.end = at;
            break;
        }
    }
    span->next = inside.end + (inside.end < span->end);
    return inside;
}

// Returns where `word` stands outside all brackets, or NULL.
static const char *find_outside_brackets(Span span, const char *word) {
    while (span.next < span.end) {
        if (starts_with(span, word))
            return span.next;
        if (strchr("<([{", *span.next))
            take_brackets(&span);
        else
            span.next++;
    }
    return NULL;
}

// Of Rust's `Type as Trait`, the type, unless it is a parameter or a primitive and so says little.
static Span telling_part(Span inside) {
    const char *as = find_outside_brackets(inside, " as ");
    Span type = {inside.next, as ? as : inside.end};
    while (skip(&type, "&") || skip(&type, "mut ") || skip(&type, "dyn "))
        continue;
    if (as && !find_outside_brackets(type, "::"))
        return (Span){as + strlen(" as "), inside.end};
    return type;
}

static void copy_operator_sign(Span *span, Buffer *out) {
    static const char *const signs[] = {"()",  "[]",  " new[]", " delete[]", "<=>",
                                        "<<=", ">>=", "->*",    "<<",        ">>",
                                        "<=",  ">=",  "->",     "<",         ">"};
    for (size_t index = 0; index < COUNT_OF(signs); index++) {
        if (skip(span, signs[index])) {
            buffer_append(out, signs[index]);
            return;
        }
    }
}

static void copy_word(Span *span, Buffer *out) {
    Span word = {span->next, span->next};
    while (word.end < span->end && is_word_letter(*word.end))
        word.end++;
    size_t length = (size_t)(word.end - word.next);
    buffer_put(out, word.next, length);
    span->next = word.end;
    if (length == strlen("operator") && starts_with(word, "operator"))
        copy_operator_sign(span, out);
}

static bool skip_rust_hash(Span *span) {
    if (span->end - span->next != 3 + RUST_HASH_DIGITS || !starts_with(*span, "::h") ||
        strspn(span->next + 3, "0123456789abcdef") < RUST_HASH_DIGITS)
        return false;
    span->next = span->end;
    return true;
}

static void skip_parameters(Span *span) {
    take_brackets(span);
    while (skip(span, " const") || skip(span, " volatile") || skip(span, " &&") || skip(span, " &"))
        continue;
}

// Microsoft's compiler numbers a function's blocks, as `2':: or __l2::.
static bool skip_block_number(Span *span) {
    Span rest = *span;
    bool quoted = skip(&rest, "`");
    if ((!quoted && !skip(&rest, "__l")) || !skip_digits(&rest) ||
        !skip(&rest, quoted ? "'::" : "::"))
        return false;
    *span = rest;
    return true;
}

static bool skip_noise(Span *span) {
    if (skip(span, "`anonymous namespace'::") || skip(span, "`anonymous-namespace'::") ||
        skip_block_number(span))
        return true;
    if (skip(span, "(anonymous namespace)::") || skip(span, "__cxx11::") || skip(span, "__1::") ||
        skip_rust_hash(span))
        return true;
    if (starts_with(*span, "::<") || starts_with(*span, " [clone")) {
        span->next += strcspn(span->next, "<[");
        take_brackets(span);
        return true;
    }
    return false;
}

// Of <lambda_2> it keeps the number, and of <lambda_HASH> nothing.
static void copy_lambda(Span *span, Buffer *out) {
    Span label = take_brackets(span);
    skip(&label, "lambda_");
    buffer_append(out, "{lambda");
    if (label.end - label.next <= MOST_LAMBDA_DIGITS) {
        buffer_put(out, "#", 1);
        buffer_put(out, label.next, (size_t)(label.end - label.next));
    }
    buffer_put(out, "}", 1);
}

// Whether a new part of a qualified name starts here, rather than a template's arguments.
static bool starts_part(const Buffer *out) {
    return out->size == 0 || out->bytes[out->size - 1] == ':';
}

static void shorten(Span span, Buffer *out, unsigned depth) {
    if (starts_with(span, "<") && !starts_with(span, "<lambda_") && depth < MOST_NESTED_TYPES)
        shorten(telling_part(take_brackets(&span)), out, depth + 1);
    while (span.next < span.end) {
        if (skip_noise(&span))
            continue;
        if (is_word_letter(*span.next)) {
            copy_word(&span, out);
        } else if (starts_with(span, "<lambda_") && starts_part(out)) {
            copy_lambda(&span, out);
        } else if (*span.next == '<') {
            take_brackets(&span);
            buffer_put(out, "<>", 2);
        } else if (*span.next == '(' && out->size > 0) {
            skip_parameters(&span);
        } else if (*span.next == '[' && out->size > 0 && is_word_letter(span.next[-1])) {
            take_brackets(&span); // an ABI tag, or a crate's hash
        } else {
            buffer_put(out, span.next++, 1);
        }
    }
}

// glibc's debug information calls fputs __GI__IO_fputs, and strdup __GI___strdup.
static void skip_glibc_alias(Span *span) {
    if (skip(span, "__GI_") && !skip(span, "_IO_") && !skip(span, "__libc_"))
        skip(span, "__");
}

// As <module> or <unknown>. In a compiler's name, such brackets hold a scope.
static bool is_label(Span span) {
    if (!starts_with(span, "<") || starts_with(span, "<lambda_"))
        return false;
    take_brackets(&span);
    return !starts_with(span, "::");
}

char *short_name(const char *name) {
    Buffer out = {0};
    Span span = {name, name + strlen(name)};
    skip_glibc_alias(&span);
    if (!is_label(span))
        shorten(span, &out, 0);
    if (out.size == 0)
        buffer_append(&out, name);
    buffer_put(&out, "", 1);
    return (char *)out.bytes;
}
