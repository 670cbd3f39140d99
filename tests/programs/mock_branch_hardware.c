/*
 * Preloaded, this gives x86-64 a branch buffer that takes only the modes in $BRANCH_MODES, and prints each
 * mode that is tried. A dump of r8 to r13 has the layout of a stack of two branches, since its first word is
 * 2, so the sampled program chooses what the buffer holds: see branches_in_registers.c.
 */
#include "mock_events.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long open_mock_event(struct event_request request)
{
    if (request.attr.sample_type & PERF_SAMPLE_BRANCH_STACK) {
        char mode[32];
        snprintf(mode, sizeof mode, "<%llx>", request.attr.branch_sample_type);
        fprintf(stderr, "%s\n", mode);
        const char *supported = getenv("BRANCH_MODES");
        if (!supported || !strstr(supported, mode)) {
            errno = EOPNOTSUPP;
            return -1;
        }
        request.attr.sample_type ^= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_INTR;
        request.attr.sample_regs_intr = 0x3f0000;
        request.attr.branch_sample_type = 0;
    }
    return open_real_event(request);
}
