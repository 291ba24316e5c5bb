// Indexes the words of the files in a folder, and looks each of them up.
// It has three faults for heaptape to find: a leak, a high peak, and needless copies.
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

struct Place {
    const char *file;
    size_t line;
};

using Index = std::map<std::string, std::vector<Place>>;

// The peak: every line of every file stays in memory until the index is finished.
std::vector<std::string> read_lines(const std::filesystem::path &path) {
    std::ifstream file(path);
    std::vector<std::string> lines;
    for (std::string line; std::getline(file, line);)
        lines.push_back(line);
    return lines;
}

std::vector<std::string> split_words(const std::string &line) {
    std::vector<std::string> words;
    std::string word;
    for (char letter : line + ' ') {
        if (std::isalpha(static_cast<unsigned char>(letter))) {
            word += letter;
        } else if (!word.empty()) {
            words.push_back(word);
            word.clear();
        }
    }
    return words;
}

// The leak: each line gets its own copy of the file's name, which nothing frees.
void index_line(Index &index, const std::string &file, size_t number, const std::string &line) {
    Place place = {strdup(file.c_str()), number};
    for (const std::string &word : split_words(line))
        index[word].push_back(place);
}

Index index_folder(const char *folder) {
    std::map<std::string, std::vector<std::string>> files;
    for (const auto &entry : std::filesystem::recursive_directory_iterator(folder))
        if (entry.is_regular_file())
            files[entry.path().string()] = read_lines(entry.path());
    Index index;
    for (const auto &[file, lines] : files)
        for (size_t number = 0; number < lines.size(); number++)
            index_line(index, file, number + 1, lines[number]);
    return index;
}

// The copies: this should take a reference to the list.
size_t count_lines_with(const Index &index, const std::string &word) {
    std::vector<Place> places = index.at(word);
    size_t count = 0;
    for (size_t at = 0; at < places.size(); at++)
        count += at == 0 || places[at].line != places[at - 1].line ||
                 std::strcmp(places[at].file, places[at - 1].file) != 0;
    return count;
}

int main(int count, char **arguments) {
    if (count != 2 || !std::filesystem::is_directory(arguments[1])) {
        std::fprintf(stderr, "usage: word_index FOLDER\n");
        return 2;
    }
    Index index = index_folder(arguments[1]);
    std::pair<size_t, std::string> commonest;
    for (const auto &entry : index)
        commonest = std::max(commonest, {count_lines_with(index, entry.first), entry.first});
    std::printf("%zu different words; \"%s\" is on %zu lines\n", index.size(),
                commonest.second.c_str(), commonest.first);
}
