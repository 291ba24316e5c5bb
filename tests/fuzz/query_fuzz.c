// An input has a word on each line: a command and its options, or one of the viewer's topics and
// its parameters as NAME=VALUE. What follows a form feed is the file `rest`, for suppressions.
#include "fuzz.h"

#include "base/memory.h"
#include "view/view.h"

#include <string.h>

enum {
    MOST_WORDS = 32
};

static const uint8_t fixture[] = {
#include "fixture.inc"
};

static const char *find_parameter(void *words, const char *name) {
    size_t length = strlen(name);
    for (char **word = words; *word; word++)
        if (strncmp(*word, name, length) == 0 && (*word)[length] == '=')
            return *word + length + 1;
    return NULL;
}

static void ask_viewer(const char *topic, char **parameters) {
    Error error;
    Query base;
    query_init(&base);
    ViewSetup setup = {.base = &base};
    for (int side = 0; side < MERGE_SIDES; side++)
        if (side == MERGE_NEW || find_parameter(parameters, "difference"))
            setup.tapes[side] = (ViewTape){.path = "tape", .tape = tape_open("tape", NULL, &error)};
    View *view = view_new(&setup);
    ViewRequest request = {.parameter = find_parameter, .context = parameters, .most_bytes = 4096};
    Buffer reply = {0};
    view_reply(view, topic, &request, &reply, &error);
    FUZZ_REQUIRE(reply.size <= request.most_bytes);
    buffer_free(&reply);
    view_free(view);
    query_free(&base);
    for (int side = 0; side < MERGE_SIDES; side++)
        tape_close(setup.tapes[side].tape);
}

static void run(char **words) {
    static const Command *const askers[] = {&report_command, &diff_command, &check_command,
                                            &export_command};
    const char *name = words[0];
    if (view_has_topic(name))
        ask_viewer(name, words + 1);
    words[0] = "tape";
    for (size_t index = 0; index < COUNT_OF(askers); index++)
        if (strcmp(name, askers[index]->options->command) == 0)
            FUZZ_REQUIRE(askers[index]->run(words) <= STATUS_ERROR);
}

void fuzz_one(const uint8_t *bytes, size_t size) {
    const uint8_t *feed = memchr(bytes, '\f', size);
    size_t length = feed ? (size_t)(feed - bytes) : size, skipped = length + (feed != NULL);
    fuzz_offer("tape", fixture, sizeof fixture);
    fuzz_offer("rest", bytes + skipped, size - skipped);
    // Each word has a block of its own, so that ASan sees a read past its end.
    char *text = memcpy(memory_zeroed(length + 1, 1), bytes, length), *rest = text;
    char *words[MOST_WORDS] = {0}, *copy[MOST_WORDS];
    for (size_t count = 0; rest && count < MOST_WORDS - 1; count++)
        words[count] = memory_copy_text(strsep(&rest, "\n"));
    run(memcpy(copy, words, sizeof words));
    for (char **word = words; *word; word++)
        free(*word);
    free(text);
}
