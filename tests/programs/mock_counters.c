/*
 * Preloaded, this gives the machine the hardware events in $COUNTERS and no others. Each entry is
 * "TYPE:CONFIG:VALUE:ENABLED:RUNNING ". A group holds two of them. The Nth opening of an event reads N times
 * its value. With $NO_GUESTS, an event must exclude guests, as on Apple's processors.
 *
 * $AT_FIRST_OPENING is a command to run just before the first event is opened.
 *
 * With $HYBRID, a hardware event of the PMU of type 8 + N really counts the page faults on CPU N. On CPU 0 it
 * has a counter for one part in $HYBRID of the time.
 */
#include "mock_events.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DESCRIPTORS = 256, ENTRIES = 32, GROUP_CAPACITY = 2, FIRST_CORE_TYPE = 8 };

static struct counter {
    unsigned long long reading[3];
    int group_size;
    unsigned parts;
} counters[DESCRIPTORS];

static unsigned openings[ENTRIES];

static int look_up(const struct perf_event_attr *attr, unsigned long long *reading)
{
    unsigned type;
    unsigned long long config;
    int length;
    const char *rest = getenv("COUNTERS");
    for (int entry = 0; sscanf(rest, "%u:%llu:%llu:%llu:%llu%n", &type, &config, &reading[0], &reading[1],
                               &reading[2], &length) == 5;
         entry++, rest += length)
        if (type == attr->type && config == attr->config)
            return entry;
    return -1;
}

static long open_on_core(struct event_request request, unsigned parts)
{
    request.cpu = (long)(request.attr.config >> PERF_PMU_TYPE_SHIFT) - FIRST_CORE_TYPE;
    request.attr.type = PERF_TYPE_SOFTWARE;
    request.attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    const long descriptor = open_real_event(request);
    if (descriptor >= 0 && request.cpu == 0)
        counters[descriptor].parts = parts;
    return descriptor;
}

static long open_mock_event(struct event_request request)
{
    static int has_begun;
    if (!has_begun++ && getenv("AT_FIRST_OPENING") && system(getenv("AT_FIRST_OPENING")))
        abort();
    if (request.attr.type == PERF_TYPE_SOFTWARE)
        return open_real_event(request);
    const char *hybrid = getenv("HYBRID");
    if (hybrid)
        return open_on_core(request, (unsigned)atoi(hybrid));

    errno = EOPNOTSUPP;
    if (getenv("NO_GUESTS") && !request.attr.exclude_guest)
        return -1;
    struct counter counter = {.group_size = 1};
    const int entry = look_up(&request.attr, counter.reading);
    const int group = (int)request.group;
    errno = entry < 0 ? ENOENT : EINVAL;
    if (entry < 0 || (group >= 0 && counters[group].group_size++ >= GROUP_CAPACITY))
        return -1;
    request.attr.type = PERF_TYPE_SOFTWARE;
    request.attr.config = PERF_COUNT_SW_DUMMY;
    const long descriptor = open_real_event(request);
    counter.reading[0] *= ++openings[entry];
    if (descriptor >= 0)
        counters[descriptor] = counter;
    return descriptor;
}

ssize_t read(int descriptor, void *buffer, size_t size)
{
    const ssize_t result = REAL(read)(descriptor, buffer, size);
    if (result > 0 && descriptor < DESCRIPTORS && counters[descriptor].group_size)
        memcpy(buffer, counters[descriptor].reading, sizeof counters[descriptor].reading);
    if (result > 0 && descriptor < DESCRIPTORS && counters[descriptor].parts) {
        ((unsigned long long *)buffer)[0] /= counters[descriptor].parts;
        ((unsigned long long *)buffer)[2] /= counters[descriptor].parts;
    }
    return result;
}

int close(int descriptor)
{
    if (descriptor >= 0 && descriptor < DESCRIPTORS)
        counters[descriptor] = (struct counter){0};
    return REAL(close)(descriptor);
}
