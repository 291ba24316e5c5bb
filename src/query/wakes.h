// Chains of wakers: who ended a wait, who had ended that thread's last wait, and so on. A chain
// stops at a thread that it has already met, and at a wait that no recorded thread ended.
#pragma once

#include "query/query.h"

enum {
    WAKES_MOST_LINKS = 5
};

typedef struct {
    uint32_t thread;
    uint32_t
        stack; // where the first thread waited, and where each of the others woke the one before
} WakeLink;

typedef struct {
    WakeLink links[WAKES_MOST_LINKS];
    size_t length;        // 2 or more
    uint64_t count, size; // of the first thread's waits
} WakeChain;

typedef ARRAY_OF(WakeChain) WakeChains;

// Sums the waits that `result` has selected by chain, longest in total first. Stacks with one site
// count as one. The other links need not be selected.
WakeChains wakes_find(Tape *tape, const QueryResult *result);
