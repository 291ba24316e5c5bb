#include "base/text.h"
#include "cli/layout.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void expect_fit(const char *text, size_t width, const char *expected) {
    char *fitted = layout_fit(text, width);
    assert_string_equal(fitted, expected);
    free(fitted);
}

static void cuts_the_middle_of_what_is_too_wide(void **state) {
    (void)state;
    expect_fit("parser::Lexer::next", 19, "parser::Lexer::next");
    expect_fit("parser::Lexer::next", 12, "par...::next");
    expect_fit("a\033[2Jb\n", 20, "a\\x1b[2Jb\\x0a");
}

static void cuts_between_characters_and_counts_wide_ones_twice(void **state) {
    (void)state;
    const char *text = "größe::読み込み::größe::読み込み";
    assert_int_equal(layout_columns(text), 32);
    for (size_t width = 3; width < 32; width++) {
        char *fitted = layout_fit(text, width), *printable = text_printable(fitted);
        assert_in_range(layout_columns(fitted), width - 2, width);
        assert_string_equal(fitted, printable);
        free(fitted);
        free(printable);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_the_middle_of_what_is_too_wide),
        cmocka_unit_test(cuts_between_characters_and_counts_wide_ones_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
