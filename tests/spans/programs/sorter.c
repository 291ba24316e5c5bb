// Sorts and sums the lines of a file, in functions whose shares of the time nobody has planned.
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline, noclone, noipa))

enum {
    MOST_LINES = 500000,
    WIDTH = 16
};

static char lines[MOST_LINES][WIDTH];

NOINLINE int compare_text(const void *left, const void *right) {
    const char *one = left, *other = right;
    while (*one && *one == *other)
        one++, other++;
    return *one - *other;
}

NOINLINE unsigned checksum(const char *text) {
    unsigned sum = 0;
    for (; *text; text++)
        for (int bit = 0; bit < 8; bit++)
            sum = (sum >> 1) ^ ((sum ^ (unsigned)*text >> bit) & 1 ? 0xedb88320 : 0);
    return sum;
}

NOINLINE unsigned count_bits(unsigned value) {
    unsigned count = 0;
    for (; value != 0; value /= 2)
        count += value % 2;
    return count;
}

int main(int count, char **words) {
    (void)count;
    unsigned bits = 0;
    for (int round = 0; round < 6; round++) {
        FILE *file = fopen(words[1], "r");
        size_t used = 0;
        while (used < MOST_LINES && fgets(lines[used], WIDTH, file))
            used++;
        fclose(file);
        qsort(lines, used, WIDTH, compare_text);
        for (size_t index = 0; index < used; index++)
            bits += count_bits(checksum(lines[index]));
    }
    printf("%u\n", bits);
    return 0;
}
