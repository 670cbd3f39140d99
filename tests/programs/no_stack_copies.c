/* A library to preload. It stands in for a machine that has no unwinder, or else for a kernel without stack
 * copies. */
#include "mock_events.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#ifdef UNKNOWN_MACHINE
int uname(struct utsname *names)
{
    const int result = REAL(uname)(names);
    strcpy(names->machine, "m68k");
    return result;
}
#endif

static long open_mock_event(struct event_request request)
{
#ifndef UNKNOWN_MACHINE
    if (request.attr.sample_type & PERF_SAMPLE_STACK_USER) {
        errno = ENOSYS;
        return -1;
    }
#endif
    return open_real_event(request);
}
