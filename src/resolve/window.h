/* A run of samples that one worker can resolve alone, because all that happened before them has been applied.
 */
#pragma once

#include "base/text.h"
#include "perfdata/record.h"
#include "trace/synthesis_sample.h"

/* What the scan found out about a record from its neighbours. */
struct amendment {
    const struct event *event; /* of one member of a group read, with its `period`; otherwise NULL */
    uint64_t period;
    uint64_t moment;         /* of a sample that waited for its `user_chain`; otherwise 0 */
    struct bytes user_chain; /* takes the place of the cookie that ends the sample's own chain */
    const char *comm;        /* for a record that is no sample */
};

/* A record's place in the order of events. */
struct turn {
    uint64_t moment;
    const struct record *record;
    struct amendment *amendment; /* may be NULL */
};

struct turns {
    struct turn *items;
    size_t count;
    size_t capacity;
};

struct window {
    struct window *next;
    uint64_t start_time; /* of the recording's first sample, if the scan was asked to find that */
    uint64_t earliest;   /* a turn that came late counts as happening at this moment */
    bool done;
    const struct record *damaged; /* the record at which the worker had to stop, or NULL */
    struct text output;
    struct traced_samples traced; /* they go between the turns, by traced_sample_order() */
    size_t count;
    struct turn turns[];
};
