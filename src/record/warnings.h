// What the tape cannot show. Each reason goes on the tape once, and is kept to tell the user.
#pragma once

#include "base/string_pool.h"
#include "tape/writer.h"
#include "wire/records.h"

typedef struct {
    TapeWriter *writer;
    StringPool texts;
    uint32_t tables;     // that warnings_add is about, as in TapeWarning
    bool ignores_agents; // they record no table, so warnings_add does nothing
    bool has_gap;
    size_t said;
} Warnings;

// Says that events of the agents are missing.
void warnings_add(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);
// The same for the tables in a mask of bits 1 << TapeTable.
void warnings_add_for(Warnings *warnings, uint32_t tables, const char *format, ...)
    PRINTF_LIKE(3, 4);
// Says something about those tables that leaves them complete.
void warnings_remark(Warnings *warnings, uint32_t tables, const char *format, ...)
    PRINTF_LIKE(3, 4);
// `losses` holds WIRE_LOSS bits.
void warnings_add_losses(Warnings *warnings, uint32_t losses);

static inline bool warnings_is_about_io(uint32_t spot) {
    return spot >= WIRE_BLIND_IO && spot <= WIRE_BLIND_IO_QUEUES;
}

// `cause` is the text of the agent's message.
void warnings_add_blind_spot(Warnings *warnings, const char *process, uint32_t spot,
                             const char *cause);

// Tells the user those that are new since the last call, or the first few.
void warnings_say(Warnings *warnings, void (*say)(const char *text));

// Completes "PROGRAM cannot be recorded: ".
const char *warnings_obstacle(uint32_t obstacle);
