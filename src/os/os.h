// What portable code needs from the system. Each system implements it in its own folder.
// A function that returns false or -1 leaves the cause in errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Call it first, with the arguments of main. Returns them in UTF-8, and makes the standard streams
// pass bytes unchanged.
char **os_process_start(int *count, char **arguments);
uint32_t os_process_id(void);

// Both in microseconds: on a clock that never steps, and since 1970.
uint64_t os_monotonic_time(void);
uint64_t os_calendar_time(void);
// A signal may cut it short.
void os_sleep(uint64_t microseconds);
// The microseconds of processor time that the calling thread has had.
uint64_t os_thread_time(void);

// Has the terminal take UTF-8 and escape codes until this process ends. Not for a process that
// shares it with a recorded program, which would notice.
void os_terminal_prepare(void);
// Writes to standard error in one piece. It needs no preparation.
void os_terminal_say(const char *text);
// Whether standard output shows more than ASCII, where no locale is set to tell.
bool os_terminal_has_unicode(void);
// After a failed write to standard output: whether its reader has left, which needs no message.
bool os_terminal_reader_left(void);
// The columns of the terminal behind `descriptor`, or 0 if it is no terminal.
unsigned os_terminal_width(int descriptor);
// Whether `descriptor` is a terminal that takes escape codes, with this process in its foreground.
bool os_terminal_is_ours(int descriptor);

// Opens a regular file without blocking, and gives its size. Fails with EISDIR for a directory
// and with ESPIPE for a pipe or a device.
int os_file_open(const char *path, uint64_t *size);
// Creates a file that only its owner can read. Fails with EEXIST if the name is taken.
int os_file_create(const char *path);
// Reads exactly `size` bytes; errno is 0 if the file is too short.
bool os_file_read(int descriptor, uint64_t offset, void *bytes, size_t size);
bool os_file_write(int descriptor, const void *bytes, size_t size);
bool os_file_close(int descriptor);
bool os_file_size(int descriptor, uint64_t *size);
// Whether both paths exist and lead to one file.
bool os_file_same(const char *path, const char *other);
// Fails with EEXIST if the new name is taken.
bool os_file_rename(const char *path, const char *new_path);
// Tells readers that this process is still writing the file, until it closes any descriptor of it.
// It keeps nobody out, and does nothing where the file system has no locks.
void os_file_claim(int descriptor);
// `pid` is the writer's, or 0 if that is out of sight.
bool os_file_is_claimed(int descriptor, uint32_t *pid);

// The same by a path, with the file's size. False for one that cannot be opened.
static inline bool os_path_is_claimed(const char *path, uint64_t *size, uint32_t *pid) {
    int descriptor = os_file_open(path, size);
    bool is_claimed = descriptor >= 0 && os_file_is_claimed(descriptor, pid);
    if (descriptor >= 0)
        os_file_close(descriptor);
    return is_claimed;
}

// Returns a new string.
char *os_path_absolute(const char *path);

// A file that takes another's place in one step, once it is whole.
typedef struct {
    int descriptor;
    char *target, *temporary;
} OsReplacement;

// With `inherits` it gets the old file's permissions. Otherwise only its owner can read it.
bool os_replacement_begin(OsReplacement *replacement, const char *path, bool inherits);
// The caller has closed `descriptor`. With `keep` false, the old file stays as it was.
bool os_replacement_end(OsReplacement *replacement, bool keep);

// Asks for huge pages under a block from malloc, where the system has them.
void os_prefer_huge_pages(void *block);

// Zeroed memory for a large table with scattered access, on huge pages where there are any.
void *os_table_allocate(size_t size);
void os_table_free(void *table, size_t size);

enum {
    OS_TABLE_STEP = 2 << 20
};

// How many processors this process may use.
unsigned os_processor_count(void);

// Keeps the calling thread from taking processor time that others want, or undoes that if allowed.
void os_thread_set_background(bool background);
