// Prints a tape's three largest leaks with their stacks, through libheaptape.
//
//     cc top_leaks.c $(pkg-config --cflags --libs heaptape) -o top_leaks
#include <heaptape/heaptape.h>

#include <inttypes.h>
#include <stdio.h>

static void print_leak(HeaptapeRow *row) {
    int64_t size = 0, count = 0;
    heaptape_row_figure(row, "size", &size);
    heaptape_row_figure(row, "count", &count);
    printf("%" PRId64 " bytes in %" PRId64 " blocks\n", size, count);
    for (const HeaptapeFrame *frame = NULL; (frame = heaptape_row_frame(row, frame));) {
        const char *function = heaptape_frame_function(frame), *file = heaptape_frame_file(frame);
        printf("    %s  %s:%" PRIu32 "\n", function ? function : "?", file ? file : "?",
               heaptape_frame_line(frame));
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: top_leaks FILE\n", stderr);
        return 2;
    }
    HeaptapeTape *tape = heaptape_open(argv[1], NULL, NULL);
    HeaptapeQuery *query = heaptape_query_new();
    HeaptapeResult *result = NULL;
    if (tape && heaptape_query_set(query, "leaked", NULL) &&
        heaptape_query_set(query, "group-by", "stack"))
        result = heaptape_run(tape, query, NULL, NULL);
    int status = result ? 0 : 2;
    if (!result)
        fprintf(stderr, "top_leaks: %s\n", heaptape_error());
    for (size_t index = 0; result && heaptape_warning(tape, index); index++)
        fprintf(stderr, "top_leaks: %s\n", heaptape_warning(tape, index));
    for (size_t index = 0; result && index < 3 && heaptape_row(result, index); index++)
        print_leak(heaptape_row(result, index));
    heaptape_result_free(result);
    heaptape_query_free(query);
    heaptape_close(tape);
    return status;
}
