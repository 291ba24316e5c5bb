// What the tape cannot show. Each reason goes on the tape once, and is kept to tell the user.
#pragma once

#include "base/string_pool.h"
#include "tape/writer.h"
#include "wire/records.h"

typedef struct {
    TapeWriter *writer;
    StringPool texts;
} Warnings;

void warnings_add(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);
// `losses` holds WIRE_LOSS bits.
void warnings_add_losses(Warnings *warnings, uint32_t losses);
// `cause` is the text of the agent's message.
void warnings_add_blind_spot(Warnings *warnings, const char *process, uint32_t spot,
                             const char *cause);

// Completes "PROGRAM cannot be recorded: ".
const char *warnings_obstacle(uint32_t obstacle);
