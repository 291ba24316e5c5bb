// Makes the command and heaptape look like one job to a shell, which sees only heaptape.
#pragma once

#include <sys/types.h>

typedef struct {
    int terminal; // -1 if there is none, or if heaptape does not lead its process group
    pid_t lent_to;
} Job;

void job_open(Job *job);
// Stops heaptape while the command is stopped from its terminal. If the command has made a process
// group of its own, which bare it would have had already, gives the terminal to that.
void job_follow(Job *job, pid_t command);
// Takes the terminal back. It may be called again.
void job_close(Job *job);
