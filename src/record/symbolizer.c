#include "record/symbolizer.h"

#include "os/os.h"
#include "tape/symbol_codec.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    MOST_OPEN = 128, // modules whose debug information is in memory
    WAIT_NANOSECONDS = 100000000
};

typedef struct {
    SymbolSource source;
    uint32_t index;
    SymbolFile *file;
    bool failed;
    uint64_t last_use;
} SymbolModule;

typedef struct {
    SymbolModule *module;
    uint64_t offset;
    uint32_t frame; // TAPE_NONE to give the module these other files instead:
    int descriptor, root;
} Request;

typedef ARRAY_OF(Request) Requests;

struct Symbolizer {
    // The caller's.
    ARRAY_OF(SymbolModule *) modules;
    Requests added;

    // Guarded by the lock.
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Requests submitted;
    uint64_t submitted_count, done_count;
    SymbolEncoder encoder;
    _Atomic bool stopping;

    // The thread's.
    pthread_t thread;
    SymbolModule *open[MOST_OPEN];
    uint64_t uses;
    ARRAY_OF(TapeSymbol) symbols;
};

static bool keep_downloading(void *context, const char *path, uint64_t done, uint64_t total) {
    (void)path, (void)done, (void)total;
    return !((Symbolizer *)context)->stopping;
}

static SymbolModule **make_room(Symbolizer *symbolizer) {
    SymbolModule **oldest = symbolizer->open;
    for (SymbolModule **place = oldest; place < symbolizer->open + MOST_OPEN; place++) {
        if (!*place)
            return place;
        if ((*place)->last_use < (*oldest)->last_use)
            oldest = place;
    }
    symbol_file_close((*oldest)->file);
    (*oldest)->file = NULL;
    return oldest;
}

static void open_module(Symbolizer *symbolizer, SymbolModule *module) {
    SymbolSearch search = {.on_download = keep_downloading, .context = symbolizer};
    Error error;
    module->file = symbol_file_open(&module->source, &search, &error);
    module->failed = !module->file;
    if (module->file) {
        *make_room(symbolizer) = module;
        if (!symbol_file_remark(module->file))
            return;
        error_set(&error, "%s", symbol_file_remark(module->file));
    }
    pthread_mutex_lock(&symbolizer->lock);
    symbol_encoder_add_failure(&symbolizer->encoder, module->index, error.message);
    pthread_mutex_unlock(&symbolizer->lock);
}

static void close_files(SymbolModule *module) {
    if (module->file)
        symbol_file_close(module->file);
    if (module->source.descriptor >= 0)
        os_file_close(module->source.descriptor);
    if (module->source.root >= 0)
        os_file_close(module->source.root);
}

static void change_files(Symbolizer *symbolizer, const Request *request) {
    SymbolModule *module = request->module;
    close_files(module);
    for (size_t index = 0; index < MOST_OPEN; index++)
        if (symbolizer->open[index] == module)
            symbolizer->open[index] = NULL;
    module->file = NULL;
    module->source.descriptor = request->descriptor;
    module->source.root = request->root;
}

static size_t look_up(Symbolizer *symbolizer, const Request *request, const SourceFrame **found) {
    SymbolModule *module = request->module;
    module->last_use = ++symbolizer->uses;
    if (!module->file && !module->failed)
        open_module(symbolizer, module);
    return module->file ? symbol_file_lookup(module->file, request->offset - 1, found) : 0;
}

static void resolve(Symbolizer *symbolizer, const Request *request) {
    const SourceFrame *found = NULL;
    size_t count = 0;
    if (request->frame == TAPE_NONE)
        change_files(symbolizer, request);
    else
        count = look_up(symbolizer, request, &found);
    symbolizer->symbols.count = 0;
    for (size_t index = 0; index < count; index++)
        ARRAY_PUSH(symbolizer->symbols,
                   (TapeSymbol){found[index].function, found[index].file, found[index].line});
    pthread_mutex_lock(&symbolizer->lock);
    if (count > 0)
        symbol_encoder_add(&symbolizer->encoder, request->frame, symbolizer->symbols.items, count);
    if (++symbolizer->done_count == symbolizer->submitted_count)
        pthread_cond_broadcast(&symbolizer->changed);
    pthread_mutex_unlock(&symbolizer->lock);
}

static void *work(void *argument) {
    Symbolizer *symbolizer = argument;
    os_thread_set_background(true);
    while (!symbolizer->stopping) {
        pthread_mutex_lock(&symbolizer->lock);
        while (symbolizer->submitted.count == 0 && !symbolizer->stopping)
            pthread_cond_wait(&symbolizer->changed, &symbolizer->lock);
        Requests requests = symbolizer->submitted;
        symbolizer->submitted = (Requests){0};
        pthread_mutex_unlock(&symbolizer->lock);
        for (size_t index = 0; index < requests.count && !symbolizer->stopping; index++)
            resolve(symbolizer, &requests.items[index]);
        free(requests.items);
    }
    return NULL;
}

Symbolizer *symbolizer_start(Error *error) {
    Symbolizer *symbolizer = memory_zeroed(1, sizeof *symbolizer);
    pthread_mutex_init(&symbolizer->lock, NULL);
    pthread_cond_init(&symbolizer->changed, NULL);
    int failure = pthread_create(&symbolizer->thread, NULL, work, symbolizer);
    if (failure == 0)
        return symbolizer;
    free(symbolizer);
    error_set(error, "cannot start a thread: %s.", strerror(failure));
    return NULL;
}

void symbolizer_add_module(Symbolizer *symbolizer, const SymbolSource *source) {
    SymbolModule *module = memory_zeroed(1, sizeof *module + source->build_id_size);
    module->source = *source;
    module->source.path = memory_copy_text(source->path);
    module->source.build_id = memcpy(module + 1, source->build_id, source->build_id_size);
    module->index = (uint32_t)symbolizer->modules.count;
    ARRAY_PUSH(symbolizer->modules, module);
}

void symbolizer_reopen_module(Symbolizer *symbolizer, uint32_t module, int descriptor, int root) {
    ARRAY_PUSH(symbolizer->added,
               (Request){symbolizer->modules.items[module], 0, TAPE_NONE, descriptor, root});
}

void symbolizer_close_module(Symbolizer *symbolizer, uint32_t module) {
    symbolizer_reopen_module(symbolizer, module, -1, -1);
}

void symbolizer_add_frame(Symbolizer *symbolizer, uint32_t frame, uint32_t module,
                          uint64_t offset) {
    ARRAY_PUSH(symbolizer->added,
               (Request){symbolizer->modules.items[module], offset, frame, -1, -1});
}

void symbolizer_name_frame(Symbolizer *symbolizer, uint32_t frame, const char *function) {
    pthread_mutex_lock(&symbolizer->lock);
    symbol_encoder_add(&symbolizer->encoder, frame, &(TapeSymbol){.function = function}, 1);
    pthread_mutex_unlock(&symbolizer->lock);
}

void symbolizer_submit(Symbolizer *symbolizer) {
    if (symbolizer->added.count == 0)
        return;
    pthread_mutex_lock(&symbolizer->lock);
    for (size_t index = 0; index < symbolizer->added.count; index++)
        ARRAY_PUSH(symbolizer->submitted, symbolizer->added.items[index]);
    symbolizer->submitted_count += symbolizer->added.count;
    pthread_mutex_unlock(&symbolizer->lock);
    pthread_cond_broadcast(&symbolizer->changed);
    symbolizer->added.count = 0;
}

Chunk *symbolizer_take(Symbolizer *symbolizer) {
    pthread_mutex_lock(&symbolizer->lock);
    Chunk *chunk = symbol_encoder_take(&symbolizer->encoder);
    pthread_mutex_unlock(&symbolizer->lock);
    return chunk;
}

// Only the caller's thread changes it.
uint64_t symbolizer_submitted(Symbolizer *symbolizer) {
    return symbolizer->submitted_count;
}

uint64_t symbolizer_done(Symbolizer *symbolizer) {
    pthread_mutex_lock(&symbolizer->lock);
    uint64_t done = symbolizer->done_count;
    pthread_mutex_unlock(&symbolizer->lock);
    return done;
}

bool symbolizer_is_busy(Symbolizer *symbolizer) {
    return symbolizer_done(symbolizer) < symbolizer_submitted(symbolizer);
}

bool symbolizer_wait(Symbolizer *symbolizer, uint64_t *frames_done, uint64_t *frames) {
    uint64_t nanoseconds = os_calendar_time() * 1000 + WAIT_NANOSECONDS;
    struct timespec limit = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    pthread_mutex_lock(&symbolizer->lock);
    if (symbolizer->done_count < symbolizer->submitted_count)
        pthread_cond_timedwait(&symbolizer->changed, &symbolizer->lock, &limit);
    *frames_done = symbolizer->done_count;
    *frames = symbolizer->submitted_count;
    pthread_mutex_unlock(&symbolizer->lock);
    return *frames_done == *frames;
}

static void free_module(SymbolModule *module) {
    close_files(module);
    free((char *)module->source.path);
    free(module);
}

void symbolizer_stop(Symbolizer *symbolizer) {
    pthread_mutex_lock(&symbolizer->lock);
    symbolizer->stopping = true;
    pthread_mutex_unlock(&symbolizer->lock);
    pthread_cond_broadcast(&symbolizer->changed);
    pthread_join(symbolizer->thread, NULL);
    for (size_t index = 0; index < symbolizer->modules.count; index++)
        free_module(symbolizer->modules.items[index]);
    free(symbolizer->modules.items);
    free(symbolizer->added.items);
    free(symbolizer->submitted.items);
    free(symbolizer->symbols.items);
    symbol_encoder_free(&symbolizer->encoder);
    pthread_mutex_destroy(&symbolizer->lock);
    pthread_cond_destroy(&symbolizer->changed);
    free(symbolizer);
}
