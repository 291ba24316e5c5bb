// The variable is a list of elements, with semicolons between them:
//
//     FOLDER                  plain files, or a symbol store
//     cache*FOLDER            a store that keeps what later elements download
//     srv*STORE*...*STORE     each a folder or a URL; the first folder keeps the downloads
//     symsrv*DLL*STORE*...    the same
#include "symbols/pe/symbol_path.h"

#include "symbols/pe/store_download.h"
#include "symbols/system.h"

#include <string.h>
#include <strings.h>

// Tries the file that these names lead to from the folder. The list ends with NULL.
static bool try_below(const Wanted *wanted, const char *folder, const char *const *names) {
    if (!*names)
        return wanted->accept(wanted->context, folder);
    char *path = system_path_find(folder, *names);
    bool found = try_below(wanted, path, names + 1);
    free(path);
    return found;
}

static bool search_store(const Wanted *wanted, const char *store) {
    const char *name = wanted->name, *key = wanted->key.text;
    // A very large store sorts the names by their first two letters.
    char letters[] = {name[0], name[1], '\0'};
    return try_below(wanted, store, (const char *[]){name, key, name, NULL}) ||
           (strcmp(letters, "..") != 0 &&
            try_below(wanted, store, (const char *[]){letters, name, key, name, NULL}));
}

bool symbol_path_search_folder(const Wanted *wanted, const char *folder) {
    const char *name = wanted->name, *dot = strrchr(wanted->module, '.');
    // Debuggers also look under the module's extension.
    const char *kind = dot && strcasecmp(dot, ".exe") == 0 ? "exe" : "dll";
    return try_below(wanted, folder, (const char *[]){name, NULL}) ||
           try_below(wanted, folder, (const char *[]){kind, name, NULL}) ||
           try_below(wanted, folder, (const char *[]){"symbols", kind, name, NULL}) ||
           search_store(wanted, folder);
}

typedef struct {
    const Wanted *wanted;
    bool download;
    char *default_cache; // NULL if the system has no place for one
    const char *cache;   // from the last cache* so far
} Walk;

// Cuts the next field off a list, which becomes NULL after its last.
static char *take_field(char **list, char separator) {
    char *field = *list, *end = strchr(field, separator);
    if (end)
        *end = '\0';
    *list = end ? end + 1 : NULL;
    return field;
}

static bool skip_word(char **text, const char *word) {
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool is_url(char *text) {
    return skip_word(&text, "http://") || skip_word(&text, "https://");
}

static bool search_server(const Walk *walk, const char *url, const char *cache) {
    if (!cache)
        cache = walk->cache ? walk->cache : walk->default_cache;
    return (cache && search_store(walk->wanted, cache)) ||
           (walk->download && store_download(walk->wanted, url, cache));
}

static bool search_chain(const Walk *walk, char *stores) {
    const char *cache = NULL;
    while (stores) {
        char *store = take_field(&stores, '*');
        const char *folder = *store ? store : walk->default_cache;
        if (is_url(store)) {
            if (search_server(walk, store, cache))
                return true;
        } else if (folder) {
            if (search_store(walk->wanted, folder))
                return true;
            cache = cache ? cache : folder;
        }
    }
    return false;
}

static bool search_element(Walk *walk, char *element) {
    element += strspn(element, " ");
    if (skip_word(&element, "cache*")) {
        walk->cache = *element ? element : walk->default_cache;
        return walk->cache && search_store(walk->wanted, walk->cache);
    }
    if (skip_word(&element, "symsrv*")) {
        take_field(&element, '*');
        return search_chain(walk, element);
    }
    if (skip_word(&element, "srv*") || is_url(element))
        return search_chain(walk, element);
    return *element && symbol_path_search_folder(walk->wanted, element);
}

bool symbol_path_search(const Wanted *wanted, bool download) {
    static const char *const variables[] = {"_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH"};
    Walk walk = {wanted, download, system_cache_folder(), NULL};
    bool found = false;
    for (size_t index = 0; index < COUNT_OF(variables) && !found; index++) {
        char *value = system_variable(variables[index]);
        for (char *rest = value; rest && !found;)
            found = search_element(&walk, take_field(&rest, ';'));
        walk.cache = NULL;
        free(value);
    }
    free(walk.default_cache);
    return found;
}
