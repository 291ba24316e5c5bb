// Copies a file of 3000 lines with iostreams.
#include <fstream>
#include <string>

int main() {
    {
        std::ofstream out("original");
        for (int line = 0; line < 3000; line++)
            out << "123456789\n";
    }
    std::ifstream in("original");
    std::ofstream copy("copy");
    copy << in.rdbuf();
}
