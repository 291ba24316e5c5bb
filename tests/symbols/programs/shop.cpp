// Templates, lambdas, local classes and functions without linkage.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define INLINED inline __attribute__((always_inline))

void *volatile kept;

namespace shop {
namespace {
struct Shelf {
    INLINED void stock(int count) {
        kept = std::malloc(count);
    }
};
} // namespace

static INLINED void reorder(int count) {
    Shelf().stock(count + 1);
}

static __attribute__((noinline)) void audit(int count, const char *reason) {
    reorder(count + reason[0]);
}

template <typename Item> __attribute__((noinline)) Item *order(int count) {
    return new Item[count];
}

struct Till {
    std::map<std::string, std::vector<int>> sales;
    int ring(const std::string &name, int price);
};

int Till::ring(const std::string &name, int price) {
    struct Receipt {
        static __attribute__((noinline)) int total(const std::vector<int> &prices) {
            return prices.front() + prices.back();
        }
    };
    auto &prices = sales[name];
    prices.push_back(price);
    std::sort(prices.begin(), prices.end(), [price](int a, int b) { return a % price < b; });
    return Receipt::total(prices);
}
} // namespace shop

int main(int count, char **words) {
    shop::audit(count, words[0]);
    kept = shop::order<double>(count);
    return shop::Till().ring(words[0], count) == 0;
}
