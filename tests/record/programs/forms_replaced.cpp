// The forms of operator new that lead to the replacement in own_new.cpp.
#include "forms.h"

#include <new>

SITE void try_forms() {
    TRY(operator new(size), operator delete(block));
    TRY(operator new(size, std::nothrow), operator delete(block, size));
    TRY(operator new[](size), operator delete[](block));
    TRY(operator new[](size, std::nothrow), operator delete[](block, size));
}

int main() {
    try_forms();
}
