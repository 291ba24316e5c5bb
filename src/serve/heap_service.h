// Offers the live heap of a recording as a pprof profile, at the route of Go's net/http/pprof.
//
// Clients that wait at the same time share one request to the collector, and those requests are
// paced by their cost. So no number of clients takes more of the collector's time than one can.
#pragma once

#include "record/control.h"
#include "serve/http.h"

#define HEAP_SERVICE_PATH "/debug/pprof/heap"

typedef struct HeapService HeapService;

HeapService *heap_service_new(const ControlLink *link);
// The server must be closed by then. Accepts NULL.
void heap_service_free(HeapService *service);

// An HttpHandler, whose context is the service.
void heap_service_answer(void *context, HttpRequest *request, const char *path);
