/*
 * Whether a jitdump's CLOCK_MONOTONIC is the recording's. A process in a time namespace reads that clock with
 * an offset, while the kernel stamps its samples without one, wherever the recorder runs.
 */
#pragma once

#include "image/provenance.h"

struct jit_times {
    uint64_t announced; /* on the recording's clock; 0 if the dump was mapped before the recording */
    uint64_t header;    /* on the dump's clock, but V8 gives the time of day in microseconds */
    uint64_t first;     /* of its entries */
    uint64_t last;
    int original; /* the descriptor of the file that the process wrote, or -1 for a copy */
};

enum jit_clock {
    JIT_CLOCK_FITS,
    JIT_CLOCK_SHIFTED, /* the dump is this process's, but its clock may be off by an unknown time */
    JIT_CLOCK_FOREIGN, /* the same, or else another run wrote it */
};

/* `running` is the process, or 0 if it has ended. If the clock fits, `offset` is by how much it is ahead. */
enum jit_clock jit_clock_compare(const struct provenance *provenance, const struct jit_times *times,
                                 int32_t running, int64_t *offset);
