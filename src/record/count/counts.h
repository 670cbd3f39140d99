/* What counting events gives. */
#pragma once

#include <linux/perf_event.h>

#include "base/array.h"
#include "perfdata/event_names.h"

/* The times that Bough measures itself, as the `config` of an event of the type TYPE_TOOL. */
#define TYPE_TOOL UINT32_MAX
enum tool_event { TOOL_DURATION, TOOL_USER_TIME, TOOL_SYSTEM_TIME, TOOL_EVENT_COUNT };

/* As the kernel gives it for PERF_FORMAT_TOTAL_TIME_ENABLED and _RUNNING. */
struct counter_reading {
    uint64_t value;
    uint64_t enabled; /* nanoseconds for which the event wanted a counter */
    uint64_t running; /* and for which it had one */
};

struct event_count {
    const char *name;
    const char *unit; /* "" if it has none */
    double scale;     /* units for each step of the counter */
    struct perf_event_attr attr;
    size_t leader; /* the index of the first event of its group */
    bool is_supported;
    bool is_of_core_kind; /* of a hybrid processor. It is enabled only for the time spent on that kind */
    bool ran_elsewhere;   /* its tasks ran, but only on other kinds, so it counts 0 */
    struct counter_reading reading; /* summed over threads or CPUs */
};

/* Of one run or interval. Times are nanoseconds. */
struct counts {
    struct event_count *items;
    size_t count;
    uint64_t end;                     /* since counting began */
    uint64_t times[TOOL_EVENT_COUNT]; /* user and system time are known once the command has ended */
};
