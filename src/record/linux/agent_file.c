#include "record/linux/agent_file.h"

#include "base/memory.h"
#include "wire/linux/hello.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static char *find_in(const char *directory, const char *relative) {
    char *path = memory_format("%s/%s/" HELLO_AGENT_NAME, directory, relative);
    char *real = access(path, R_OK) == 0 ? realpath(path, NULL) : NULL;
    if (!real && errno == ENOMEM)
        memory_exhausted();
    free(path);
    return real;
}

static char *find_library(Error *error) {
    char *directory = realpath("/proc/self/exe", NULL);
    if (!directory)
        directory = realpath((const char *)getauxval(AT_EXECFN), NULL);
    if (!directory) {
        error_set(error, "cannot find heaptape's own program file: %s.", strerror(errno));
        return NULL;
    }
    *strrchr(directory, '/') = '\0';
    char *path = find_in(directory, ".");
    path = path ? path : find_in(directory, AGENT_DIRECTORY);
    if (!path)
        error_set(error,
                  "cannot find " HELLO_AGENT_NAME " in %s or in %s/" AGENT_DIRECTORY
                  ". Install heaptape again.",
                  directory, directory);
    free(directory);
    return path;
}

bool agent_file_find(AgentFile *agent, const char *scratch, Error *error) {
    *agent = (AgentFile){find_library(error), NULL};
    // The loader splits the list at spaces and colons, and expands names after a dollar sign.
    if (!agent->path || !strpbrk(agent->path, " :$"))
        return agent->path != NULL;
    char *library = agent->path, *directory = memory_format("%s.d", scratch);
    agent->path = memory_format("%s/" HELLO_AGENT_NAME, directory);
    if (mkdir(directory, 0700) == 0)
        agent->directory = directory;
    bool linked =
        agent->directory && chmod(directory, 0755) == 0 && symlink(library, agent->path) == 0;
    if (!linked)
        error_set(error,
                  "cannot link %s to %s: %s. Install heaptape in a path without spaces, colons or "
                  "dollar signs.",
                  agent->path, library, strerror(errno));
    if (!agent->directory)
        free(directory);
    free(library);
    return linked;
}

void agent_file_release(AgentFile *agent, bool in_use) {
    if (agent->directory && !in_use) {
        unlink(agent->path);
        rmdir(agent->directory);
    }
    free(agent->path);
    free(agent->directory);
    *agent = (AgentFile){0};
}
