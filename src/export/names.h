// The names that several formats share. Each result is a new string that is safe on one line.
#pragma once

#include "query/query.h"
#include "query/stack_walk.h"

// The function, or else `module+0xoffset`.
char *names_call(const StackCall *call);
// What stands in for a frame below TAPE_FIRST_FRAME. This one is a constant.
const char *names_ending(uint32_t frame);
// The command of the first process that the query selects.
char *names_command(const QueryResult *result);
// In hexadecimal; empty if the module has none.
void names_build_id(const TapeModule *module, char text[2 * TAPE_MAX_BUILD_ID + 1]);

#define NAMES_NO_STACK "[no stack]"
