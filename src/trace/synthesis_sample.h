/* The samples that are made from a trace. */
#pragma once

#include "base/text.h"
#include "perfdata/record.h"
#include "trace/range.h"

/* What a branch was. The values are perf's. */
enum flow_flag {
    FLOW_BRANCH = 1 << 0,
    FLOW_CALL = 1 << 1,
    FLOW_RETURN = 1 << 2,
    FLOW_CONDITIONAL = 1 << 3,
    FLOW_SYSTEM_CALL = 1 << 4,
    FLOW_ASYNCHRONOUS = 1 << 5,
    FLOW_INTERRUPT = 1 << 6,
    FLOW_TRACE_BEGIN = 1 << 8,
    FLOW_TRACE_END = 1 << 9,
};

/* A set of `enum flow_flag`. */
typedef uint16_t flow_flags;

struct traced_sample {
    const struct event *event; /* NULL for a report that trace was lost at `ip`, for `cause` */
    uint64_t moment;
    uint64_t time;
    uint64_t ip;
    union {
        uint64_t target; /* of a branch */
        uint64_t period; /* of an instruction */
        enum trace_gap_cause cause;
    };
    struct record_origin origin;
    uint16_t chain_count;  /* of 64-bit words in `stacks` */
    uint16_t branch_count; /* of entries that follow those */
    flow_flags flags;
    enum arm_set set;
    bool in_kernel;
};

/* Consecutive samples. A zeroed list is empty. */
struct traced_samples {
    struct traced_sample *items;
    size_t count;
    size_t capacity;
    struct text stacks; /* each sample's in turn, as a SAMPLE record of its event holds them */
};

static inline void traced_samples_deinit(struct traced_samples *samples)
{
    ARRAY_FREE(samples);
    text_deinit(&samples->stacks);
}

/* Whether that is about enough for one worker's turn. */
static inline bool traced_samples_are_full(const struct traced_samples *samples)
{
    enum { MOST_SAMPLES = 1000, MOST_STACK_BYTES = 120 << 10 };
    return samples->count >= MOST_SAMPLES || samples->stacks.count >= MOST_STACK_BYTES;
}

/* Its place among the recording's other records. */
static inline uint64_t traced_sample_order(const struct traced_sample *sample)
{
    return sample->time ? sample->time : sample->moment;
}
