/* When the tracer can record, and when it should. */
#pragma once

#include "record/source.h"

bool perf_events_are_denied(void);
