// The few functions of <string.h> that the agent and the compiler call. They are hidden, so they
// bind here: the program may have replaced the C library's, and may not be ready to run them.
#include <stddef.h>
#include <stdint.h>

void *memmove(void *target, const void *source, size_t size) {
    unsigned char *out = target;
    const unsigned char *in = source;
    if ((uintptr_t)out - (uintptr_t)in >= size)
        for (size_t index = 0; index < size; index++)
            out[index] = in[index];
    else
        while (size-- > 0)
            out[size] = in[size];
    return target;
}

void *memcpy(void *target, const void *source, size_t size) {
    void *out = target;
    __asm__ volatile("rep movsb" : "+D"(out), "+S"(source), "+c"(size) : : "memory");
    return target;
}

void *memset(void *target, int value, size_t size) {
    void *out = target;
    __asm__ volatile("rep stosb" : "+D"(out), "+c"(size) : "a"(value) : "memory");
    return target;
}

size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

char *strchr(const char *text, int letter) {
    for (; *text != (char)letter; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

int strncmp(const char *left, const char *right, size_t most) {
    for (size_t index = 0; index < most; index++)
        if (left[index] != right[index] || !left[index])
            return (unsigned char)left[index] - (unsigned char)right[index];
    return 0;
}

int strcmp(const char *left, const char *right) {
    return strncmp(left, right, SIZE_MAX);
}
