/* The limit on the text of call graphs. Each caller's row repeats the rest of its stack, so the text of one
 * deep stack can take 500 MB. */
#pragma once

#include "view/report/report.h"

/* In bytes, for the rows of an event with so many samples. */
uint64_t graph_limit_bytes(uint64_t sample_count);

/* Returns false. */
bool graph_limit_fail(struct error *error);

/* Refuses stacks that are sure to pass the limit, before the rows of all their callers are made. What it lets
 * through can still pass the limit as it is written. */
struct graph_limit_check {
    struct tally_check check;
    const struct report_options *options;
};

struct graph_limit_check graph_limit_check_for(const struct report_options *options);
