/*
 * The time that tasks spend on each kind of core of a hybrid processor.
 *
 * The kernel keeps a task's event enabled wherever the task runs, so time on another kind of core looks like
 * time without a counter. A dummy event needs no counter: bound to one CPU, it runs just while the task is
 * there.
 */
#pragma once

#include "record/plan.h"

struct core_clock {
    const char *kind;
    bool is_inherited;
    ARRAY(int) descriptors; /* for each thread and CPU */
    int32_t latest_thread;
    uint64_t nanoseconds; /* as of core_times_read() */
};

/* Zeroed, it follows no thread. */
struct core_times {
    struct core_clock *items;
    size_t count;
    size_t capacity;
};

void core_times_deinit(struct core_times *times);

/* Follows a thread on the cores where a hybrid processor's event counts, unless that is done already. Give
 * one thread's events together. Sets errno on failure. */
bool core_times_follow(struct core_times *times, const struct planned_event *planned, int32_t thread,
                       bool from_exec);

void core_times_switch(const struct core_times *times, bool on);
void core_times_read(struct core_times *times);

/* NULL if the event follows no thread on a hybrid processor. */
struct core_clock *core_times_find(const struct core_times *times, const struct planned_event *planned);
