#include "query/pattern.h"

#include "base/memory.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct Pattern {
    char *source;
    pcre2_code *code;
    pcre2_match_data *match;
};

typedef struct {
    char text[256];
} Reason;

static Reason reason_for(int code) {
    Reason reason = {{0}};
    pcre2_get_error_message(code, (PCRE2_UCHAR *)reason.text, sizeof reason.text);
    return reason;
}

Pattern *pattern_compile(const char *source, Error *error) {
    int failure;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &failure, &offset, NULL);
    if (!code) {
        error_set(error,
                  "'%s' is not a regular expression: %s, at offset %zu. "
                  "Put \\ before a character such as ( [ + * to mean the character itself.",
                  source, reason_for(failure).text, (size_t)offset);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); // where this fails, PCRE2 interprets
    Pattern *pattern = memory_zeroed(1, sizeof *pattern);
    *pattern = (Pattern){memory_copy_text(source), code, pcre2_match_data_create(1, NULL)};
    return pattern;
}

void pattern_free(Pattern *pattern) {
    if (!pattern)
        return;
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern->source);
    free(pattern);
}

const char *pattern_source(const Pattern *pattern) {
    return pattern->source;
}

static int match(Pattern *pattern, const char *text, uint32_t options) {
    return pcre2_match(pattern->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, options,
                       pattern->match, NULL);
}

bool pattern_search(Pattern *pattern, const char *text, bool *found, Error *error) {
    int status = match(pattern, text, 0);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT)
        status = match(pattern, text, PCRE2_NO_JIT);
    *found = status >= 0;
    return status >= PCRE2_ERROR_NOMATCH ||
           error_set(error, "cannot search for '%s': %s. Write it without nested repeats.",
                     pattern->source, reason_for(status).text);
}
