#include "view/reply.h"

#include <string.h>

enum {
    MOST_ITEMS = 4096
};

static const struct {
    const char *name;
    Topic *write;
} topics[] = {{"tape", view_write_tape},         {"overview", view_write_overview},
              {"timeline", view_write_timeline}, {"branches", view_write_branches},
              {"blocks", view_write_blocks},     {"stack", view_write_stack},
              {"function", view_write_function}, {"window", view_write_window}};

View *view_new(const ViewSetup *setup) {
    View *view = memory_zeroed(1, sizeof *view);
    view->setup = *setup;
    return view;
}

void view_free(View *view) {
    answers_forget(view);
    free(view);
}

void view_replace_tape(View *view, int side, const ViewTape *tape) {
    answers_forget(view);
    view->setup.tapes[side] = *tape;
    view->generation++;
}

static Topic *find_topic(const char *name) {
    for (size_t index = 0; index < COUNT_OF(topics); index++)
        if (strcmp(name, topics[index].name) == 0)
            return topics[index].write;
    return NULL;
}

bool view_has_topic(const char *topic) {
    return find_topic(topic) != NULL;
}

bool view_reply(View *view, const char *topic, const ViewRequest *request, Buffer *out,
                Error *error) {
    Topic *write = find_topic(topic);
    for (size_t most = MOST_ITEMS; write && most > 0;) {
        Reply reply = {.view = view, .request = request, .most_items = most};
        json_object(&reply.json, NULL);
        bool written = write(&reply, error);
        json_end(&reply.json);
        size_t size = reply.json.text.size;
        if (written && size <= request->most_bytes)
            buffer_put(out, reply.json.text.bytes, size);
        buffer_free(&reply.json.text);
        if (!written || size <= request->most_bytes)
            return written;
        most = (size_t)(0.8 * (double)most * (double)request->most_bytes / (double)size);
    }
    return error_set(error, "there is no room for a reply about '%s'.", topic);
}
