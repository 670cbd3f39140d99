/* What a trace says once it is decoded: ranges of instructions that ran, and what happened between them. */
#pragma once

#include "arch/arm.h"

enum __attribute__((packed)) trace_element_kind {
    ELEMENT_RANGE,
    ELEMENT_EXCEPTION,
    ELEMENT_EXCEPTION_RETURN, /* follows the range that ends with the returning instruction */
    ELEMENT_CONTEXT,          /* holds for the ranges after it, and may repeat the one before */
    ELEMENT_TIMESTAMP,
    ELEMENT_GAP, /* the next range does not follow from the last */
};

enum __attribute__((packed)) trace_gap_cause {
    GAP_TRACE_ON, /* tracing was off or filtered for a while: nothing is wrong */
    GAP_OVERFLOW, /* the trace unit lost trace */
    GAP_DAMAGE,   /* bytes that are no valid trace were skipped, up to the next sync point */
    GAP_NO_CODE,  /* the code at `address` is not at hand. perf sees no discontinuity in this */
    GAP_NO_PATH,  /* instructions ran by a path that the trace does not give: a Q element */
    GAP_CAUSE_COUNT,
};

/* Instructions that ran one after the other. Only the last can be a taken branch. */
struct trace_range {
    uint64_t start;
    uint32_t size;  /* in bytes */
    uint32_t count; /* of instructions, at least 1 */
};

struct trace_context {
    uint32_t context_id;
    uint32_t vmid;
    bool has_context_id;
    bool has_vmid;
    bool has_level; /* ETMv3 and PTM do not trace the exception level */
    uint8_t level;
    bool secure;
    bool is_64_bit;
};

struct trace_exception {
    uint64_t return_address; /* the preferred one, if `has_return_address` */
    uint32_t number;         /* as the unit's protocol numbers them */
    bool has_return_address;
};

struct trace_gap {
    uint64_t address;
    enum trace_gap_cause cause;
};

struct trace_element {
    union {
        struct trace_range range;
        struct trace_exception exception;
        struct trace_context context;
        uint64_t timestamp;
        struct trace_gap gap;
    };
    enum trace_element_kind kind;

    /* Only for a range: its instruction set, and its last instruction as arch/ decodes it. */
    enum arm_set set;
    enum instruction_kind last_kind;
    uint8_t last_length;
    bool conditional;
    bool taken; /* it is a jump, call, return or exception return that was taken. Never a system call */
};

static inline uint64_t trace_range_end(const struct trace_element *element)
{
    return element->range.start + element->range.size;
}

static inline uint64_t trace_range_last(const struct trace_element *element)
{
    return trace_range_end(element) - element->last_length;
}
