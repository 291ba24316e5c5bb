#include "wire/linux/environment.h"

#include "wire/linux/hello.h"

#include <string.h>

#define PRELOAD "LD_PRELOAD"

static char *value_of(char *entry, const char *name) {
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

char *environment_get(char *const *environment, const char *name) {
    char *found = NULL;
    for (; environment && *environment; environment++) {
        char *value = value_of(*environment, name);
        found = value ? value : found;
    }
    return found;
}

bool environment_has_agent(char *const *environment, const char *agent) {
    const char *preload = environment_get(environment, PRELOAD);
    const char *value = environment_get(environment, HELLO_VARIABLE);
    size_t length = strlen(agent);
    return value && *value && preload && strncmp(preload, agent, length) == 0 &&
           (preload[length] == '\0' || preload[length] == ':' || preload[length] == ' ');
}

bool environment_preloads_sanitizer(char *const *environment) {
    for (const char *list = environment_get(environment, PRELOAD); list && *list; list++)
        if (strncmp(list, "libasan.", strlen("libasan.")) == 0 ||
            strncmp(list, "libclang_rt.asan", strlen("libclang_rt.asan")) == 0)
            return true;
    return false;
}

static size_t count_of(char *const *environment) {
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

size_t environment_room(char *const *environment, const char *agent) {
    const char *preload = environment_get(environment, PRELOAD);
    return (count_of(environment) + 3) * sizeof(char *) + sizeof(PRELOAD "=:") +
           (agent ? strlen(agent) : 0) + (preload ? strlen(preload) : 0);
}

// Copies a list of libraries but for any agent. `out` may be `list`. Returns the length.
static size_t copy_other_libraries(char *out, const char *list) {
    const size_t name_length = sizeof HELLO_AGENT_NAME - 1;
    size_t size = 0;
    while (*list) {
        size_t length = 0;
        while (list[length] && list[length] != ':' && list[length] != ' ')
            length++;
        bool agent = length >= name_length &&
                     strncmp(list + length - name_length, HELLO_AGENT_NAME, name_length) == 0;
        length += list[length] != '\0';
        if (!agent) {
            memmove(out + size, list, length);
            size += length;
        }
        list += length;
    }
    out[size] = '\0';
    return size;
}

// Returns the new LD_PRELOAD entry, or NULL if it would name nothing.
static char *write_preload(char *entry, const char *agent, const char *list) {
    memcpy(entry, PRELOAD "=", sizeof(PRELOAD "="));
    char *value = entry + sizeof PRELOAD;
    if (!agent)
        return copy_other_libraries(value, list) > 0 ? entry : NULL;
    size_t length = strlen(agent);
    memcpy(value, agent, length + 1);
    if (copy_other_libraries(value + length + 1, list) > 0)
        value[length] = ':';
    return entry;
}

char **environment_rewrite(char *const *environment, const char *agent, const char *session,
                           void *room) {
    size_t count = count_of(environment);
    char **copy = room, **next = copy;
    for (size_t index = 0; index < count; index++)
        if (!value_of(environment[index], PRELOAD) && !value_of(environment[index], HELLO_VARIABLE))
            *next++ = environment[index];
    const char *list = environment_get(environment, PRELOAD);
    char *preload = write_preload((char *)(copy + count + 3), agent, list ? list : "");
    if (preload)
        *next++ = preload;
    if (session)
        *next++ = (char *)session;
    *next = NULL;
    return copy;
}

void environment_hide(char **environment) {
    char **kept = environment;
    for (; *environment; environment++) {
        char *list = value_of(*environment, PRELOAD);
        if (list ? copy_other_libraries(list, list) > 0 : !value_of(*environment, HELLO_VARIABLE))
            *kept++ = *environment;
    }
    while (kept < environment)
        *kept++ = NULL;
}
