#include "record/count/core_times.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "record/count/counts.h"
#include "record/system.h"

void core_times_deinit(struct core_times *times)
{
    ARRAY_FOR_EACH (clock, times) {
        ARRAY_FOR_EACH (descriptor, &clock->descriptors)
            close(*descriptor);
        ARRAY_FREE(&clock->descriptors);
    }
    ARRAY_FREE(times);
}

struct core_clock *core_times_find(const struct core_times *times, const struct planned_event *planned)
{
    const char *kind = planned->request->core_kind;
    ARRAY_FOR_EACH (clock, times)
        if (kind && strcmp(clock->kind, kind) == 0 && clock->is_inherited == planned->event.attr.inherit)
            return clock;
    return NULL;
}

bool core_times_follow(struct core_times *times, const struct planned_event *planned, int32_t thread,
                       bool from_exec)
{
    if (!core_times_find(times, planned))
        ARRAY_PUSH(times, (struct core_clock){.kind = planned->request->core_kind,
                                              .is_inherited = planned->event.attr.inherit});
    struct core_clock *clock = core_times_find(times, planned);
    if (clock->latest_thread == thread)
        return true;
    clock->latest_thread = thread;
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = true,
        .inherit = clock->is_inherited,
        .exclude_kernel = true,
        .exclude_hv = true,
        .enable_on_exec = from_exec,
    };
    ARRAY_FOR_EACH (cpu, &planned->cpus) {
        const int descriptor = system_open_event(attr, thread, *cpu, -1);
        if (descriptor < 0)
            return errno == ESRCH; /* the thread has just ended */
        ARRAY_PUSH(&clock->descriptors, descriptor);
    }
    return true;
}

void core_times_switch(const struct core_times *times, bool on)
{
    ARRAY_FOR_EACH (clock, times)
        ARRAY_FOR_EACH (descriptor, &clock->descriptors)
            ioctl(*descriptor, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void core_times_read(struct core_times *times)
{
    ARRAY_FOR_EACH (clock, times) {
        clock->nanoseconds = 0;
        ARRAY_FOR_EACH (descriptor, &clock->descriptors) {
            struct counter_reading reading;
            if (read(*descriptor, &reading, sizeof reading) == sizeof reading)
                clock->nanoseconds += reading.running;
        }
    }
}
