// Each form of operator new and operator delete.
#include "forms.h"

#include <new>

SITE void try_forms() {
    const std::align_val_t wide{128};
    const std::nothrow_t &quiet = std::nothrow;
    TRY(operator new(size), operator delete(block));
    TRY(operator new(size), operator delete(block, size));
    TRY(operator new(size, quiet), operator delete(block, quiet));
    TRY(operator new[](size), operator delete[](block));
    TRY(operator new[](size), operator delete[](block, size));
    TRY(operator new[](size, quiet), operator delete[](block, quiet));
    TRY_ALIGNED(128, operator new(size, wide), operator delete(block, wide));
    TRY_ALIGNED(128, operator new(size, wide), operator delete(block, size, wide));
    TRY_ALIGNED(128, operator new(size, wide, quiet), operator delete(block, wide, quiet));
    TRY_ALIGNED(128, operator new[](size, wide), operator delete[](block, wide));
    TRY_ALIGNED(128, operator new[](size, wide), operator delete[](block, size, wide));
    TRY_ALIGNED(128, operator new[](size, wide, quiet), operator delete[](block, wide, quiet));
    // The runtime rounds this one up before it passes it on.
    TRY_SIZED(size + 1, 128, operator new(size + 1, wide), operator delete(block, wide));
}

int main() {
    try_forms();
}
