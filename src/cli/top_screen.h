// The full-screen view of `heaptape top`: what it draws, and what the keys do.
#pragma once

#include "cli/top_frame.h"

// Set the first two members, and leave the rest zero.
typedef struct {
    const Query *query;
    TopColumn sort;

    bool is_paused, is_expanded;
    bool follows;                 // the cursor stays with its row, and not at the top
    uint64_t chosen;              // that row's id
    size_t cursor;                // and its place
    size_t first_row, first_call; // that are in view
    size_t page;                  // how many fit
} TopScreen;

// Sorts a new frame, and finds the cursor's row in it.
void top_screen_adopt(TopScreen *screen, TopFrame *frame);
// In these two, `frame` is NULL until there is one. `status` may be empty.
void top_screen_draw(TopScreen *screen, const TopFrame *frame, const char *status);
// Takes a key of os/screen.h. Returns false for one that quits.
bool top_screen_press(TopScreen *screen, TopFrame *frame, int key);
