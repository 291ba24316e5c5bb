// Brings the kernel's samples, waits and disk requests to the collector's tape. Those that take a
// feed accept NULL, which stands for a recording that asks the kernel for nothing.
#pragma once

#include "record/collector.h"

typedef struct Feed Feed;

// Asking the kernel what it has can take a tenth of a second, so this comes before the tape's clock
// starts. Borrows the options.
Feed *feed_open(const RecordOptions *options, Error *error);
// Follows the process `launched` from its exec. With 0, it follows each process whose agent
// reports, or `without_agents` those of --pid. Says at once what the kernel does not allow.
bool feed_start(Feed *feed, Collector *collector, const RecordObserver *observer, uint32_t launched,
                bool without_agents, Error *error);
// Call these before and after each of the collector's rounds.
void feed_gather(Feed *feed);
void feed_apply(Feed *feed);
// Whether it follows a process that has no agent.
bool feed_has_processes(const Feed *feed);
// Writes the rest, up to the end of the last round, and frees the feed.
void feed_close(Feed *feed);
