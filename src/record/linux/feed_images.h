// Finds the tape's process for each of the kernel's images.
//
// The kernel sees an image before its agent reports, and also sees those that have no agent. So an
// image's events wait until its agent has reported, or it has ended, or that has taken too long.
#pragma once

#include "kernel/kernel.h"
#include "record/state.h"

typedef struct {
    uint32_t number;
    Process *process;
    StackView view; // apart from the agent's, which tells of code at other moments
} FeedImage;

// Set the first two members, and leave the rest zero.
typedef struct {
    Collector *collector;
    bool expects_agents;
    ARRAY_OF(FeedImage *) all;
    Map places;      // by number: the index, plus 1
    Map last_of_pid; // the process of the image that ended last, plus 1
} FeedImages;

// For the event at `index`, which starts an image. Returns false if it must wait, which it never
// does if it is `final`.
bool feed_images_start(FeedImages *images, const KernelBatch *batch, size_t index, bool final);
FeedImage *feed_images_find(const FeedImages *images, uint32_t number);
void feed_images_map(FeedImages *images, FeedImage *image, const KernelEvent *event);
void feed_images_end(FeedImages *images, FeedImage *image, uint32_t pid);
void feed_images_free(FeedImages *images);
