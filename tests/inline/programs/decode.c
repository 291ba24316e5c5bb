// Usage: decode BITS. Reads lines of ADDRESS HEX-BYTES, and prints for each the length of the first
// instruction (0 if it is unknown), its flow and the address that it names.
#include "agent/inline/decode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    static const char *const flows[] = {"on",       "jump",  "branch", "rare",  "call",
                                        "indirect", "leave", "trap",   "system"};
    bool is_64_bit = count > 1 && atoi(arguments[1]) == 64;
    char text[128];
    for (unsigned long long address; scanf("%llx %127s", &address, text) == 2;) {
        size_t size = strlen(text) / 2;
        uint8_t *code = malloc(size); // exactly, for the sanitizer
        for (size_t index = 0; index < size; index++)
            code[index] = (uint8_t)strtoul((char[3]){text[2 * index], text[2 * index + 1]}, 0, 16);
        Instruction found;
        if (!decode_instruction(code, size, is_64_bit, &found))
            puts("0 unknown -");
        else if (found.distance_size == 0)
            printf("%d %s -\n", found.length, flows[found.flow]);
        else
            printf("%d %s %llx\n", found.length, flows[found.flow],
                   address + (decode_target(code, &found) - (uintptr_t)code));
        free(code);
    }
}
