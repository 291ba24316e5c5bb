#include "wire/linux/program.h"

#include "wire/linux/syscall.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    MOST_INTERPRETERS = 5,
    FIRST_BYTES = 256, // as many as the kernel reads of a script
    MOST_SEGMENTS = 32
};

static int check_executable(const char *path) {
    struct stat status = {0};
    long result = RAW(SYS_newfstatat, AT_FDCWD, path, &status, 0);
    if (result == 0 && !S_ISREG(status.st_mode))
        return EACCES;
    return (int)-(result == 0 ? RAW(SYS_access, path, X_OK) : result);
}

int program_find(const char *name, const char *search, char path[PROGRAM_MAX_PATH]) {
    size_t name_size = strlen(name) + 1;
    if (name_size == 1 || name_size > PROGRAM_MAX_PATH)
        return name_size == 1 ? ENOENT : ENAMETOOLONG;
    if (strchr(name, '/')) {
        memcpy(path, name, name_size);
        return check_executable(path);
    }
    int failure = ENOENT;
    for (const char *entry = search ? search : "/bin:/usr/bin"; entry;) {
        const char *colon = strchr(entry, ':');
        size_t length = colon ? (size_t)(colon - entry) : strlen(entry);
        if (length + 1 + name_size <= PROGRAM_MAX_PATH) {
            memcpy(path, entry, length);
            path[length] = '/';
            memcpy(path + length + (length > 0), name, name_size);
            int result = check_executable(path);
            if (result == 0)
                return 0;
            if (result == EACCES && RAW(SYS_access, path, F_OK) == 0)
                failure = EACCES;
        }
        entry = colon ? colon + 1 : NULL;
    }
    return failure;
}

static bool read_at(long file, uint64_t offset, void *bytes, size_t size) {
    return RAW(SYS_pread64, file, bytes, size, offset) == (long)size;
}

static void read_text(long file, uint64_t offset, char text[FIRST_BYTES]) {
    memset(text, 0, FIRST_BYTES);
    RAW(SYS_pread64, file, text, FIRST_BYTES - 1, offset);
}

static bool begins(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *last_component(const char *path) {
    for (const char *slash; (slash = strchr(path, '/')) != NULL;)
        path = slash + 1;
    return path;
}

static uint64_t take_number(const char **text) {
    uint64_t number = 0;
    while (**text && (**text < '0' || **text > '9'))
        ++*text;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    return number;
}

// Whether a user or group exists in this user namespace. Each line of the map is a range of ids:
// its start inside, its start outside, and its length. In doubt, the answer is yes.
static bool is_mapped(const char *map, uint32_t id) {
    char text[FIRST_BYTES];
    long file = RAW(SYS_openat, AT_FDCWD, map, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    read_text(file, 0, text);
    RAW(SYS_close, file);
    for (const char *rest = text; *rest;) {
        uint64_t start = take_number(&rest);
        take_number(&rest);
        if (id - start < take_number(&rest))
            return true;
    }
    return strlen(text) == FIRST_BYTES - 1;
}

// The loader ignores LD_PRELOAD in a program that starts with more rights than its caller had.
static bool gains_privileges(long file, const struct stat *status) {
    long user = RAW(SYS_getuid), group = RAW(SYS_getgid);
    if (user != RAW(SYS_geteuid) || group != RAW(SYS_getegid))
        return true;
    bool changes_owner =
        ((status->st_mode & S_ISUID) && status->st_uid != user) ||
        ((status->st_mode & S_ISGID) && (status->st_mode & S_IXGRP) && status->st_gid != group);
    bool gains = (changes_owner && is_mapped("/proc/self/uid_map", status->st_uid) &&
                  is_mapped("/proc/self/gid_map", status->st_gid)) ||
                 (user != 0 && RAW(SYS_fgetxattr, file, "security.capability", NULL, 0) > 0);
    struct statfs mount = {0};
    return gains && RAW(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1 &&
           (RAW(SYS_fstatfs, file, &mount) != 0 || !(mount.f_flags & ST_NOSUID));
}

typedef struct {
    long file;
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count;
} ElfFile;

static const Elf64_Phdr *find_segment(const ElfFile *elf, uint32_t type) {
    for (size_t index = 0; index < elf->count; index++)
        if (elf->segments[index].p_type == type)
            return &elf->segments[index];
    return NULL;
}

// Reads the string of the first dynamic entry with this tag, or an empty one.
static void read_dynamic_text(const ElfFile *elf, int64_t tag, char text[FIRST_BYTES]) {
    const Elf64_Phdr *dynamic = find_segment(elf, PT_DYNAMIC);
    uint64_t table = 0, place = 0;
    Elf64_Dyn entries[16] = {0};
    for (uint64_t done = 0; dynamic && done < dynamic->p_filesz && !(table && place);
         done += sizeof entries) {
        long size = RAW(SYS_pread64, elf->file, entries, sizeof entries, dynamic->p_offset + done);
        if (size <= 0)
            break;
        for (size_t index = 0; index < (size_t)size / sizeof entries[0] &&
                               done + index * sizeof entries[0] < dynamic->p_filesz;
             index++) {
            if (entries[index].d_tag == DT_STRTAB)
                table = entries[index].d_un.d_ptr;
            if (entries[index].d_tag == tag && place == 0)
                place = entries[index].d_un.d_val;
        }
    }
    text[0] = '\0';
    for (const Elf64_Phdr *load = elf->segments; place && load < elf->segments + elf->count; load++)
        if (load->p_type == PT_LOAD && table - load->p_vaddr < load->p_filesz)
            read_text(elf->file, table - load->p_vaddr + load->p_offset + place, text);
}

static WireObstacle inspect_elf(long file, char text[FIRST_BYTES]) {
    Elf64_Ehdr header;
    memcpy(&header, text, sizeof header);
    if (header.e_ident[EI_CLASS] == ELFCLASS32)
        return WIRE_OBSTACLE_32_BIT;
    if (header.e_machine != EM_X86_64)
        return WIRE_OBSTACLE_MACHINE;
    ElfFile elf = {.file = file};
    elf.count = header.e_phnum < MOST_SEGMENTS ? header.e_phnum : MOST_SEGMENTS;
    if (!read_at(file, header.e_phoff, elf.segments, elf.count * sizeof(Elf64_Phdr)))
        return WIRE_OBSTACLE_NONE;
    const Elf64_Phdr *interpreter = find_segment(&elf, PT_INTERP);
    if (!interpreter) {
        read_dynamic_text(&elf, DT_SONAME, text); // the loader itself can be run as a program
        return begins(text, "ld-linux") ? WIRE_OBSTACLE_NONE : WIRE_OBSTACLE_STATIC;
    }
    read_text(file, interpreter->p_offset, text);
    if (begins(last_component(text), "ld-musl") || begins(last_component(text), "ld64-uClibc"))
        return WIRE_OBSTACLE_OTHER_LIBC;
    // AddressSanitizer ends a program in which another library comes before its own.
    read_dynamic_text(&elf, DT_NEEDED, text);
    return begins(text, "libasan.") || begins(text, "libclang_rt.asan") ? WIRE_OBSTACLE_SANITIZER
                                                                        : WIRE_OBSTACLE_NONE;
}

// Cuts the first line of a script down to the path of its interpreter.
static const char *interpreter_of(char *line) {
    char *start = line + 2;
    while (*start == ' ' || *start == '\t')
        start++;
    char *end = start;
    while (*end && *end != ' ' && *end != '\t' && *end != '\n')
        end++;
    *end = '\0';
    return start;
}

WireObstacle program_inspect(int directory, const char *path) {
    char text[FIRST_BYTES];
    for (int depth = 0; depth < MOST_INTERPRETERS; depth++, directory = AT_FDCWD) {
        struct stat status = {0};
        if (RAW(SYS_newfstatat, directory, path, &status, AT_EMPTY_PATH) != 0 ||
            !S_ISREG(status.st_mode))
            break;
        bool borrowed = *path == '\0';
        long file = borrowed ? directory : RAW(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC);
        read_text(file, 0, text);
        bool script = begins(text, "#!");
        WireObstacle obstacle = WIRE_OBSTACLE_NONE;
        if (begins(text, ELFMAG))
            obstacle = inspect_elf(file, text);
        if (!script && obstacle == WIRE_OBSTACLE_NONE && gains_privileges(file, &status))
            obstacle = WIRE_OBSTACLE_PRIVILEGED;
        if (!borrowed && file >= 0)
            RAW(SYS_close, file);
        if (!script)
            return obstacle;
        path = interpreter_of(text);
    }
    return WIRE_OBSTACLE_NONE;
}
