#include "kernel/tracefs.h"

#include "kernel/proc.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int mount_privately(void) {
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int root = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                   ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)
                   : -1;
    close(context);
    return root;
}

int tracefs_open(void) {
    static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    for (size_t index = 0; index < COUNT_OF(places); index++) {
        int root = open(places[index], O_PATH | O_DIRECTORY | O_CLOEXEC);
        char text[16];
        if (root >= 0 && proc_read(root, text, sizeof text, "events/header_page") > 0)
            return root;
        if (root >= 0)
            close(root);
    }
    return mount_privately();
}

static size_t read_part(int tracefs, const char *name, const char *part, char *text, size_t room) {
    const char *colon = strchr(name, ':');
    *text = '\0';
    if (!colon || strpbrk(name, "/."))
        return 0;
    return proc_read(tracefs, text, room, "events/%.*s/%s/%s", (int)(colon - name), name, colon + 1,
                     part);
}

uint64_t tracefs_id(int tracefs, const char *name) {
    char text[32];
    read_part(tracefs, name, "id", text, sizeof text);
    return strtoull(text, NULL, 10);
}

// A line is as in "field:char rwbs[8];	offset:32;".
uint32_t tracefs_field(int tracefs, const char *name, const char *field) {
    char text[8192];
    if (read_part(tracefs, name, "format", text, sizeof text) == 0)
        return 0;
    size_t length = strlen(field);
    for (const char *at = text; (at = strstr(at + 1, field)) != NULL;) {
        const char *offset = strstr(at, "offset:");
        if (at[-1] == ' ' && (at[length] == ';' || at[length] == '[') && offset)
            return (uint32_t)strtoul(offset + strlen("offset:"), NULL, 10);
    }
    return 0;
}
