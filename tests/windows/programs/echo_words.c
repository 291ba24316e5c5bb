// Prints its folder and each argument, in UTF-8, and then copies its input.
#include "site.h"

static void print(const wchar_t *wide) {
    char text[4096];
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, sizeof text, NULL, NULL);
    printf("[%s]\n", text);
}

int wmain(int count, wchar_t **arguments) {
    print(_wgetcwd(NULL, 0));
    for (int index = 1; index < count; index++)
        print(arguments[index]);
    for (int letter; (letter = getchar()) != EOF;)
        putchar(letter);
    return 7;
}
