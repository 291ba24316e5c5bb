// Puts escape codes, quotes, line breaks and invalid UTF-8 into its file's and thread's names.
#include <stdlib.h>
#include <sys/prctl.h>

void *volatile kept;

#line 1 "bad\033[2J\"\\\\\377\342\200\256.c"
__attribute__((noinline)) void rename_me(void) {
    kept = malloc(123456);
}

int main(void) {
    prctl(PR_SET_NAME, "t\033]0;x\a\n\"\377");
    rename_me();
    return 0;
}
