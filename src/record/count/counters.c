#include "record/count/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/count/core_times.h"
#include "record/plan.h"
#include "record/plan_fall_back.h"
#include "record/refusal.h"
#include "record/system.h"
#include "record/tasks.h"

enum { ANY = -1, NO_GROUP = -1, MOST_ATTEMPTS = 8 };

/* An event on one thread or CPU. */
struct counter {
    int descriptor;
    size_t event;
    bool leads;
    struct counter_reading last;
};

struct place {
    int32_t thread;
    int32_t cpu;
};

struct event_state {
    bool is_unsupported;
    uint64_t running; /* in all, and the time on its kind of core for which it had no counter */
    uint64_t waiting;
};

struct counters {
    const struct record_options *options;
    struct notices *notices;
    struct plan plan;
    struct event_state *states; /* for each event */
    ARRAY(struct counter) open;
    struct core_times core_times;
};

static bool waits_for_exec(const struct record_options *options, const struct requested_event *request)
{
    return options_follow_command(options) && !request->system_wide && !options->delay;
}

static bool plan_event(struct counters *counters, const struct requested_event *request, struct error *error)
{
    const struct record_options *options = counters->options;
    struct planned_event *planned = &counters->plan.items[counters->plan.count];
    *planned = (struct planned_event){.name = string_copy(request->name), .request = request};
    planned->event = (struct event){.index = counters->plan.count++,
                                    .name = planned->name,
                                    .attr = request->attr,
                                    .leader = &counters->plan.items[request->leader].event};
    struct perf_event_attr *attr = &planned->event.attr;
    attr->size = sizeof *attr;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr->sample_period = 0;
    attr->freq = false;
    attr->precise_ip = 0;
    attr->inherit = request->inherit ? request->inherit == SWITCH_ON : !options->no_inherit;
    if (!request->privilege_given) {
        attr->exclude_kernel |= options->user_only;
        attr->exclude_user |= options->kernel_only;
    }
    return !request->cpus || number_list_parse(&planned->cpus, request->cpus, error);
}

/* A package's counter serves the whole package from one of its CPUs, whatever the target. */
static bool belongs_at(const struct counters *counters, const struct planned_event *planned,
                       struct place place)
{
    const struct requested_event *request = planned->request;
    if (request->attr.type == TYPE_TOOL || counters->states[planned->event.index].is_unsupported)
        return false;
    if (place.cpu == ANY)
        return !request->system_wide;
    if (request->cpus && !number_list_has(&planned->cpus, place.cpu))
        return false;
    const struct number_list *chosen = &counters->options->cpus;
    return chosen->count ? number_list_has(chosen, place.cpu)
                         : request->system_wide || options_cover_system(counters->options);
}

static bool fall_back(struct counters *counters, struct planned_event *planned, int cause)
{
    if (cause == EACCES || cause == EPERM)
        return plan_fall_back(&counters->plan, planned, cause, counters->notices);
    return plan_fall_back_to_host(planned, cause);
}

/* Returns -1 and sets errno on failure. */
static int open_counter(struct counters *counters, struct planned_event *planned, struct place place,
                        int group)
{
    struct perf_event_attr *attr = &planned->event.attr;
    attr->disabled = group == NO_GROUP;
    attr->enable_on_exec = attr->disabled && waits_for_exec(counters->options, planned->request);
    for (;;) {
        const int descriptor = system_open_event(*attr, place.thread, place.cpu, group);
        const int cause = errno;
        if (descriptor >= 0 || planned->event.ids.count || !fall_back(counters, planned, cause)) {
            errno = cause;
            return descriptor;
        }
    }
}

static bool explain_refusal(const struct planned_event *planned, struct place place, struct error *error)
{
    refusal_explain_cause(&planned->event, place.thread, errno, error);
    return fail_in_context(error, "cannot count %s", planned->name);
}

/* `*group` is the descriptor of the first event of its group that could be opened here. */
static bool add_counter(struct counters *counters, struct planned_event *planned, struct place place,
                        int *group, struct error *error)
{
    int descriptor = open_counter(counters, planned, place, *group);
    if (descriptor < 0 && errno == EINVAL && *group != NO_GROUP) {
        descriptor = open_counter(counters, planned, place, NO_GROUP);
        if (descriptor >= 0 && !planned->request->weak_group) {
            close(descriptor);
            return fail(error,
                        "cannot count %s together with the rest of its group; make the group smaller, "
                        "or add :W to let it be split",
                        planned->name);
        }
    }
    if (descriptor >= 0) {
        const bool leads = planned->event.attr.disabled;
        *group = leads ? descriptor : *group;
        ARRAY_PUSH(&counters->open, (struct counter){descriptor, planned->event.index, .leads = leads});
        ARRAY_PUSH(&planned->event.ids, (uint64_t)descriptor);
        return place.cpu != ANY || !planned->request->core_kind ||
               core_times_follow(&counters->core_times, planned, place.thread,
                                 waits_for_exec(counters->options, planned->request)) ||
               explain_refusal(planned, place, error);
    }
    if (errno == ESRCH) /* the thread has just ended */
        return true;
    if (refusal_means_unsupported(errno) && !planned->event.ids.count) {
        counters->states[planned->event.index].is_unsupported = true;
        return true;
    }
    return explain_refusal(planned, place, error);
}

static bool open_at(struct counters *counters, struct place place, struct error *error)
{
    int group = NO_GROUP;
    ARRAY_FOR_EACH (planned, &counters->plan) {
        if (planned->event.leader == &planned->event)
            group = NO_GROUP;
        if (belongs_at(counters, planned, place) && !add_counter(counters, planned, place, &group, error))
            return false;
    }
    return true;
}

static bool open_on_cpus(struct counters *counters, struct error *error)
{
    AUTO_NUMBER_LIST struct number_list online = {0};
    if (!system_online_cpus(&online, &counters->options->cpus, error))
        return false;
    ARRAY_FOR_EACH (cpu, &online)
        if (!open_at(counters, (struct place){ANY, *cpu}, error))
            return false;
    return true;
}

static bool open_on_threads(struct counters *counters, const struct number_list *threads, struct error *error)
{
    ARRAY_FOR_EACH (thread, threads)
        if (!open_at(counters, (struct place){*thread, ANY}, error))
            return false;
    return true;
}

static void close_all(struct counters *counters)
{
    ARRAY_FOR_EACH (counter, &counters->open)
        close(counter->descriptor);
    ARRAY_FREE(&counters->open);
    ARRAY_FOR_EACH (planned, &counters->plan)
        planned->event.ids.count = 0;
    core_times_deinit(&counters->core_times);
}

static bool has_new_threads(const struct record_options *options, const struct number_list *known)
{
    AUTO_NUMBER_LIST struct number_list threads = {0};
    tasks_list(options, &threads);
    ARRAY_FOR_EACH (thread, &threads)
        if (!number_list_has(known, *thread))
            return true;
    return false;
}

/* Nothing tells whether a thread that is born meanwhile has inherited its counters, so all are opened anew.
 */
static bool open_on_tasks(struct counters *counters, int32_t command, struct error *error)
{
    if (options_follow_command(counters->options))
        return open_at(counters, (struct place){command, ANY}, error);
    for (int attempt = 1;; attempt++) {
        AUTO_NUMBER_LIST struct number_list threads = {0};
        tasks_list(counters->options, &threads);
        if (!open_on_threads(counters, &threads, error))
            return false;
        if (!has_new_threads(counters->options, &threads))
            return true;
        if (attempt == MOST_ATTEMPTS) {
            notice(counters->notices,
                   "threads were born during every attempt to attach, so some may not be counted");
            return true;
        }
        close_all(counters);
    }
}

struct counters *counters_open(const struct record_options *options, int32_t command, struct notices *notices,
                               struct error *error)
{
    struct counters *counters = NEW(struct counters);
    *counters = (struct counters){.options = options,
                                  .notices = notices,
                                  .states = NEW_ARRAY(struct event_state, options->events.count)};
    ARRAY_RESERVE(&counters->plan, options->events.count);
    bool succeeded = tasks_exist(options, error);
    ARRAY_FOR_EACH (request, &options->events)
        succeeded = succeeded && plan_event(counters, request, error);
    if (succeeded && open_on_tasks(counters, command, error) && open_on_cpus(counters, error))
        return counters;
    counters_close(counters);
    return NULL;
}

void counters_close(struct counters *counters)
{
    if (!counters)
        return;
    close_all(counters);
    plan_deinit(&counters->plan);
    free(counters->states);
    free(counters);
}

void counters_start(struct counters *counters)
{
    const struct record_options *options = counters->options;
    ARRAY_FOR_EACH (counter, &counters->open)
        if (counter->leads && !options->delay &&
            !waits_for_exec(options, &options->events.items[counter->event]))
            ioctl(counter->descriptor, PERF_EVENT_IOC_ENABLE, 0);
    if (!options->delay && !options_follow_command(options))
        core_times_switch(&counters->core_times, true);
}

/* The cores' times start last, end first and are read first, so that an event which always had a counter
 * never falls short of them. */
void counters_switch(struct counters *counters, bool on)
{
    if (!on)
        core_times_switch(&counters->core_times, false);
    ARRAY_FOR_EACH (counter, &counters->open)
        if (counter->leads)
            ioctl(counter->descriptor, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    if (on)
        core_times_switch(&counters->core_times, true);
}

static struct event_count describe(const struct counters *counters, const struct planned_event *planned)
{
    const struct requested_event *request = planned->request;
    struct event_count count = {.name = planned->name,
                                .unit = request->attr.type == TYPE_TOOL ? "ns" : request->unit.name,
                                .scale = request->unit.scale > 0 ? request->unit.scale : 1,
                                .attr = planned->event.attr,
                                .leader = request->leader,
                                .is_supported = !counters->states[planned->event.index].is_unsupported,
                                .is_of_core_kind = request->core_kind != NULL};
    if (event_is_clock(&count.attr)) {
        count.unit = "msec";
        count.scale = 1.0 / MILLISECOND;
    }
    return count;
}

/* Makes the event count as enabled only while its tasks were on its kind of core. */
static void discount_other_cores(struct event_count *count, struct event_state *state, uint64_t time_there)
{
    struct counter_reading *gain = &count->reading;
    state->running += gain->running;
    const uint64_t waiting = time_there - MIN(time_there, state->running + state->waiting);
    state->waiting += waiting;
    gain->enabled = gain->running + waiting;
    count->ran_elsewhere = !gain->enabled;
}

void counters_read(struct counters *counters, struct event_count *counts)
{
    core_times_read(&counters->core_times);
    ARRAY_FOR_EACH (planned, &counters->plan)
        counts[planned->event.index] = describe(counters, planned);
    ARRAY_FOR_EACH (counter, &counters->open) {
        struct counter_reading now;
        if (read(counter->descriptor, &now, sizeof now) != sizeof now)
            continue; /* a pinned event that found no room */
        struct counter_reading *sum = &counts[counter->event].reading;
        sum->value += now.value - counter->last.value;
        sum->enabled += now.enabled - counter->last.enabled;
        sum->running += now.running - counter->last.running;
        counter->last = now;
    }
    ARRAY_FOR_EACH (planned, &counters->plan) {
        const struct core_clock *clock = core_times_find(&counters->core_times, planned);
        const size_t event = planned->event.index;
        if (clock && counts[event].reading.enabled)
            discount_other_cores(&counts[event], &counters->states[event], clock->nanoseconds);
    }
}
