#include "os/os.h"

#include <unistd.h>

char **os_process_start(int *count, char **arguments) { // NOLINT(readability-non-const-parameter)
    (void)count;
    return arguments;
}

uint32_t os_process_id(void) {
    return (uint32_t)getpid();
}
