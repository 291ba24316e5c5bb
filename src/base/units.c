#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    uint64_t factor;
} Unit;

#define KIB UINT64_C(1024)
#define SECOND UINT64_C(1000000)

static const Unit size_units[] = {{"", 1},           {"b", 1},           {"k", KIB},
                                  {"kb", KIB},       {"kib", KIB},       {"m", KIB << 10},
                                  {"mb", KIB << 10}, {"mib", KIB << 10}, {"g", KIB << 20},
                                  {"gb", KIB << 20}, {"gib", KIB << 20}, {"t", KIB << 30},
                                  {"tb", KIB << 30}, {"tib", KIB << 30}, {NULL, 0}};

static const Unit time_units[] = {{"us", 1},
                                  {"ms", 1000},
                                  {"s", SECOND},
                                  {"m", 60 * SECOND},
                                  {"min", 60 * SECOND},
                                  {"h", 3600 * SECOND},
                                  {"d", 86400 * SECOND},
                                  {NULL, 0}};

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

// Works in integers: a double would round large sizes, and strtod follows the locale.
static bool parse_quantity(const char *text, const Unit *units, uint64_t *result) {
    const char *point = text;
    uint64_t whole = 0;
    for (; is_digit(*point); point++)
        if (__builtin_mul_overflow(whole, 10, &whole) ||
            __builtin_add_overflow(whole, *point - '0', &whole))
            return false;
    size_t decimals = *point == '.' ? strspn(point + 1, "0123456789") : 0;
    if (point == text && decimals == 0)
        return false;
    const char *name = decimals ? point + 1 + decimals : point;
    name += *name == ' ' && name[1] != '\0';
    while (units->name && strcasecmp(units->name, name) != 0)
        units++;
    if (!units->name)
        return false;
    uint64_t fraction = 0;
    for (; decimals > 0; decimals--)
        fraction = (fraction + (uint64_t)(point[decimals] - '0') * units->factor) / 10;
    return !__builtin_mul_overflow(whole, units->factor, result) &&
           !__builtin_add_overflow(*result, fraction, result);
}

bool units_parse_size(const char *text, uint64_t *bytes, Error *error) {
    return parse_quantity(text, size_units, bytes) ||
           error_set(error, "'%s' is not a size. Write it like 512, 4K, 1.5MiB or 2gb.", text);
}

bool units_parse_time(const char *text, uint64_t *microseconds, Error *error) {
    *microseconds = 0;
    return strcmp(text, "0") == 0 || parse_quantity(text, time_units, microseconds) ||
           error_set(error, "'%s' is not a time. Write it like 250ms, 1.5s, 10m, 2h or 14d.", text);
}

static UnitsText three_digits(double value, const char *unit) {
    UnitsText result;
    int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, unit);
    return result;
}

static UnitsText whole_number(uint64_t value, const char *unit) {
    UnitsText result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 " %s", value, unit);
    return result;
}

bool units_parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count) {
    *count = strtoull(text, NULL, 10);
    return *text && !text[strspn(text, "0123456789")] && *count >= least && *count <= most;
}

UnitsText units_size(uint64_t bytes) {
    static const char *const names[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < KIB)
        return whole_number(bytes, "B");
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1023.5 && unit + 1 < COUNT_OF(names); unit++)
        value /= 1024;
    return three_digits(value, names[unit]);
}

static UnitsText two_parts(uint64_t value, unsigned base, char large, char small) {
    UnitsText result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "%c %02u%c", value / base, large,
             (unsigned)(value % base), small);
    return result;
}

UnitsText units_time(uint64_t microseconds) {
    uint64_t seconds = microseconds / SECOND;
    if (microseconds < 1000)
        return whole_number(microseconds, "us");
    if (microseconds < SECOND - 500)
        return three_digits((double)microseconds / 1e3, "ms");
    if (seconds < 60)
        return three_digits((double)microseconds / 1e6, "s");
    if (seconds < 3600)
        return two_parts(seconds, 60, 'm', 's');
    if (seconds < 86400)
        return two_parts(seconds / 60, 60, 'h', 'm');
    return two_parts(seconds / 3600, 24, 'd', 'h');
}

UnitsText units_nanoseconds(uint64_t nanoseconds) {
    if (nanoseconds < 1000)
        return whole_number(nanoseconds, "ns");
    return nanoseconds < 100000 ? three_digits((double)nanoseconds / 1e3, "us")
                                : units_time(nanoseconds / 1000);
}

UnitsText units_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    UnitsText result = {{0}};
    char *out = result.text;
    for (int index = 0; index < length; index++) {
        if (index > 0 && (length - index) % 3 == 0)
            *out++ = ',';
        *out++ = digits[index];
    }
    return result;
}
