// Serves the viewer's page and its questions, on loopback, to those who have its token.
//
//     /?token=T               the page
//     /api/TOPIC?token=T&...  a reply of view.h, or a line of text with an error
//     /api/progress?token=T   how far the present question has come, in percent
//     /?ticket=T              leads to the page, once
#pragma once

#include "view/view.h"

typedef struct {
    const char *paths[MERGE_SIDES]; // the old one may be NULL
    const char *port;
    const Query *base;
    ViewFolders sources;
    Progress progress; // of opening the tapes
} ViewerOptions;

typedef struct Viewer Viewer;

// The options must outlive the viewer.
Viewer *viewer_start(const ViewerOptions *options, Error *error);
void viewer_stop(Viewer *viewer);

// Both return new strings. The second works only once, so it may stand in a browser's command
// line, which other users can read.
char *viewer_url(const Viewer *viewer);
char *viewer_ticket_url(const Viewer *viewer);
