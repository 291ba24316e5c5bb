// Brings a C++ runtime into a program that had none.
#include <cstddef>

extern "C" void *plugin_allocate(size_t size) {
    return new char[size];
}

extern "C" void plugin_free(void *block) {
    delete[] static_cast<char *>(block);
}
