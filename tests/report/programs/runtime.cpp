// Makes the runtimes keep memory until exit. With an argument, it also leaks through them.
#include <clocale>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>

static void *volatile kept;

int main(int argc, char **) {
    setlocale(LC_ALL, "C.UTF-8");
    std::ios::sync_with_stdio(false);
    std::cout.imbue(std::locale("C.UTF-8"));
    std::cout << 12345 << std::endl;
    printf("%d\n", argc);
    std::thread([] {
        try {
            throw std::runtime_error("caught");
        } catch (const std::exception &) {
        }
    }).join();
    if (argc > 1) {
        kept = strdup("leaked");
        kept = fopen("/dev/null", "r");
        kept = new std::string(100, 'x');
    }
}
