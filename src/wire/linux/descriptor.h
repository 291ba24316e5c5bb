// Finds out what a descriptor leads to, by system calls that change nothing and leave errno alone.
#pragma once

#include "wire/io.h"

#include <stdbool.h>
#include <stddef.h>

// Fills in all of a zeroed object but its key and inode. Returns whether the description will
// last: a socket may be yet to get its addresses.
bool descriptor_describe_socket(int descriptor, WireObject *object);

// Reads a link in /proc/PID/fd, and returns the length of the name, or 0. A file that has been
// deleted keeps the name that it had.
size_t descriptor_read_link(const char *link, bool deleted, char name[WIRE_MAX_PATH]);
