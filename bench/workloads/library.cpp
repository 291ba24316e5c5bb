// Input for the compiler: it instantiates much of the standard library.
#include <algorithm>
#include <functional>
#include <future>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <vector>

template <typename Key, typename Value> std::string summarise(const std::string &text) {
    std::map<Key, std::vector<Value>> sorted;
    std::unordered_map<std::string, std::function<Value(Key)>> readers;
    const std::regex pair("(\\w+)=(\\d+)");
    for (std::sregex_iterator match(text.begin(), text.end(), pair), end; match != end; ++match) {
        const auto key = static_cast<Key>(std::stol((*match)[2]));
        readers[(*match)[1]] = [key](Key other) { return static_cast<Value>(key + other); };
        sorted[key].push_back(readers[(*match)[1]](key));
    }
    std::ostringstream out;
    for (auto &entry : sorted) {
        std::stable_sort(entry.second.begin(), entry.second.end());
        out << entry.first << std::async([&entry] { return entry.second.front(); }).get();
    }
    return out.str();
}

template std::string summarise<int, double>(const std::string &);
template std::string summarise<long, float>(const std::string &);
template std::string summarise<unsigned, short>(const std::string &);
