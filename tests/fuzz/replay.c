// Stands in for libFuzzer: gives a target each file that is named. The last name that it has
// printed is that of the input at fault.
#include "fuzz.h"

#include "base/memory.h"
#include "os/os.h"

#include <stdio.h>

int main(int count, char **paths) {
    FUZZ_REQUIRE(count > 1);
    for (int index = 1; index < count; index++) {
        fprintf(stderr, "%s\n", paths[index]);
        uint64_t size;
        int descriptor = os_file_open(paths[index], &size);
        FUZZ_REQUIRE(descriptor >= 0);
        uint8_t *bytes = memory_resize(NULL, size, 1);
        FUZZ_REQUIRE(os_file_read(descriptor, 0, bytes, size));
        os_file_close(descriptor);
        LLVMFuzzerTestOneInput(bytes, size);
        free(bytes);
    }
    return 0;
}
