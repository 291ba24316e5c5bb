// As a library, it carries a C++ runtime whose forms of operator new call each other directly.
#include <new>

#ifdef LIBRARY
extern "C" void *anchor() {
    delete[] new (std::nothrow) char[1];
    return new char[1];
}
#else
static void *volatile kept;

extern "C" __attribute__((noinline)) void use_forms() {
    for (int count = 0; count < 100; count++) {
        delete[] static_cast<char *>(kept = new char[10]);
        delete static_cast<long *>(kept = new (std::nothrow) long);
    }
}

int main() {
    use_forms();
}
#endif
