#include "base/text.h"
#include "base/units.h"
#include "base_support.h"

typedef struct {
    const char *text;
    uint64_t value;
} Quantity;

typedef bool Parser(const char *text, uint64_t *value, Error *error);

static void expect_parsed(Parser *parse, const Quantity *cases, size_t count) {
    for (const Quantity *next = cases; next < cases + count; next++) {
        uint64_t value = 7;
        Error error;
        assert_true(parse(next->text, &value, &error));
        assert_int_equal(value, next->value);
    }
}

static void expect_refused(Parser *parse, const char *const *texts, size_t count) {
    for (size_t index = 0; index < count; index++) {
        uint64_t value;
        Error error;
        assert_false(parse(texts[index], &value, &error));
        assert_non_null(strstr(error.message, texts[index]));
    }
}

static void expect_shown(UnitsText (*show)(uint64_t), const Quantity *cases, size_t count) {
    for (const Quantity *next = cases; next < cases + count; next++) {
        UnitsText shown = show(next->value);
        assert_string_equal(shown.text, next->text);
    }
}

TEST(parses_sizes) {
    const Quantity good[] = {{"0", 0},
                             {"512", 512},
                             {"4K", 4096},
                             {".5k", 512},
                             {"1.5MiB", 3 << 19},
                             {"1.50 MiB", 3 << 19},
                             {"2gb", 1U << 31},
                             {"18446744073709551615", UINT64_MAX}};
    const char *bad[] = {
        "", "K", "-1", "1.", "1e3", "4KK", "4 ", "16777216T", "18446744073709551616"};
    expect_parsed(units_parse_size, good, COUNT_OF(good));
    expect_refused(units_parse_size, bad, COUNT_OF(bad));
}

TEST(parses_times) {
    const Quantity good[] = {{"0", 0},           {"40us", 40},          {"250ms", 250000},
                             {"1.5s", 1500000},  {"0.000001s", 1},      {"10m", 600000000},
                             {"2h", 7200000000}, {"14d", 1209600000000}};
    const char *bad[] = {"", "5", "s", "-1s", "1h30m", "999999999999d"};
    expect_parsed(units_parse_time, good, COUNT_OF(good));
    expect_refused(units_parse_time, bad, COUNT_OF(bad));
}

TEST(parses_counts_within_their_range) {
    uint64_t count;
    assert_true(units_parse_count("1", 1, 10, &count) && count == 1);
    assert_true(units_parse_count("010", 1, 10, &count) && count == 10);
    assert_true(units_parse_count("99999999999999999999", 0, UINT64_MAX, &count));
    assert_true(count == UINT64_MAX);
    const char *bad[] = {"", "0", "11", "+5", "-5", " 5", "5 ", "5K", "0x5", "4294967301"};
    for (size_t index = 0; index < COUNT_OF(bad); index++)
        assert_false(units_parse_count(bad[index], 1, 10, &count));
}

TEST(shows_quantities_without_rounding_past_a_unit) {
    const Quantity sizes[] = {{"0 B", 0},          {"1023 B", 1023},      {"1.00 KiB", 1024},
                              {"10.0 KiB", 10239}, {"1.00 MiB", 1048575}, {"16.0 EiB", UINT64_MAX}};
    const Quantity times[] = {{"999 us", 999},        {"250 ms", 250000},
                              {"1.00 s", 999999},     {"10m 05s", 605000000},
                              {"2h 10m", 7800000000}, {"14d 03h", 1220400000000}};
    const Quantity counts[] = {
        {"0", 0}, {"999", 999}, {"1,000", 1000}, {"18,446,744,073,709,551,615", UINT64_MAX}};
    expect_shown(units_size, sizes, COUNT_OF(sizes));
    expect_shown(units_time, times, COUNT_OF(times));
    expect_shown(units_count, counts, COUNT_OF(counts));
}

TEST(spells_out_what_could_steer_a_terminal) {
    const char *cases[][2] = {
        {"", ""},
        {"größe 読 😀", "größe 読 😀"},
        {"\033[2J\n\177", "\\x1b[2J\\x0a\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                   // CSI
        {"\xe2\x80\xae", "\\xe2\\x80\\xae"},          // right-to-left override
        {"\xc0\xaf", "\\xc0\\xaf"},                   // overlong
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          // a surrogate
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, // past the last character
        {"cut \xe8\xaa", "cut \\xe8\\xaa"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        char *printable = text_printable(cases[index][0]);
        assert_string_equal(printable, cases[index][1]);
        free(printable);
    }
}

TEST(decodes_characters) {
    uint32_t character;
    assert_int_equal(text_decode("ß!", &character), 2);
    assert_int_equal(character, 0xdf);
    assert_int_equal(text_decode("😀", &character), 4);
    assert_int_equal(character, 0x1f600);
    assert_int_equal(text_decode("\x80", &character), 0);
}

TEST(finds_base_names_of_both_systems) {
    assert_string_equal(text_base_name("/usr/lib/libc.so.6"), "libc.so.6");
    assert_string_equal(text_base_name("C:\\Apps/bin\\app.exe"), "app.exe");
    assert_string_equal(text_base_name("plain"), "plain");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_sizes),
        cmocka_unit_test(parses_times),
        cmocka_unit_test(parses_counts_within_their_range),
        cmocka_unit_test(shows_quantities_without_rounding_past_a_unit),
        cmocka_unit_test(spells_out_what_could_steer_a_terminal),
        cmocka_unit_test(decodes_characters),
        cmocka_unit_test(finds_base_names_of_both_systems),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
