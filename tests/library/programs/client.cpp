// Holds the library to its header, from C++, on a tape of two_leaks.c.
#include <heaptape/heaptape.h>

#include <cassert>
#include <string>

static int64_t figure(const HeaptapeRow *row, const char *column) {
    int64_t value = -1;
    assert(heaptape_row_figure(row, column, &value));
    return value;
}

static bool error_has(const char *words) {
    return std::string(heaptape_error()).find(words) != std::string::npos;
}

static void check_rows(HeaptapeResult *result) {
    HeaptapeRow *total = heaptape_total(result), *row = heaptape_row(result, 1);
    assert(figure(total, "count") == 5 && figure(total, "leaked") == 5300);
    assert(!heaptape_row_key(total, "function") && !heaptape_row_frame(total, nullptr));
    assert(heaptape_row(result, 2) && !heaptape_row(result, 3));

    const std::string expected[][2] = {
        {"function", "small"}, {"type", "AIFO"}, {"process", "two_leaks"}, {"size", "64"}};
    for (const auto &key : expected)
        assert(heaptape_row_key(row, key[0].c_str()) == key[1]);
    assert(!heaptape_row_key(row, "line") && error_has("does not group by"));
    uint64_t id = 0;
    assert(heaptape_row_id(row, "process", &id) && id > 0 && !heaptape_row_id(row, "type", &id));
    int64_t value;
    assert(!heaptape_row_figure(row, "growth", &value) && error_has("not worked out"));
    assert(!heaptape_row_figure(row, "bytes", &value) && error_has("Choose from"));

    const HeaptapeFrame *frame = heaptape_row_frame(row, nullptr);
    assert(heaptape_frame_module(frame) == std::string("two_leaks"));
    assert(heaptape_frame_offset(frame) > 0);
}

int main(int, char **argv) {
    HeaptapeTape *tape = heaptape_open(argv[1], nullptr, nullptr);
    assert(tape && heaptape_complete(tape) && !heaptape_warning(tape, 0));
    HeaptapeQuery *query = heaptape_query_new();
    assert(!heaptape_query_set(query, "group-by", "line,nope") && error_has("'nope'"));
    assert(!heaptape_query_set(query, "colour", "red") && error_has("query option"));
    assert(heaptape_query_set(query, "group-by", "type,process,function,size,stack"));
    int calls = 0;
    HeaptapeResult *result = heaptape_run(
        tape, query, [](void *count, double) { ++*static_cast<int *>(count); }, &calls);
    assert(result && calls > 0);

    assert(heaptape_query_set(query, "from", "nowhere"));
    assert(!heaptape_run(tape, query, nullptr, nullptr) && error_has("not a moment"));
    heaptape_query_free(query);
    check_rows(result);
    heaptape_result_free(result);
    heaptape_close(tape);
}
