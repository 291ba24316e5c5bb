// Calls whichever function ALLOCATE names.
#include <stddef.h>

void *ALLOCATE(size_t size);

int main(void) {
    void *volatile block = ALLOCATE(100);
    return block == NULL;
}
