// Does what other commands ask of a recording.
#pragma once

#include "record/control.h"

// A ControlHandler, whose context is the Collector.
void requests_serve(void *context, const ControlRequest *request, int file, int asker);
