#include "record/emulator/events.h"

#include <inttypes.h>
#include <time.h>

#include "branch/filter.h"
#include "perfdata/event_names.h"
#include "record/describe.h"

enum { DEFAULT_CHAIN_DEPTH = 1024, DEFAULT_FREQUENCY = 10000 };

#define LONGEST_PERIOD ((uint64_t)1 << 60) /* leaves room for jitter in a signed count */

static const struct {
    const char *name;
    uint64_t config;
    uint64_t per_second; /* a round figure for the emulator's speed, which turns -F into a period */
} kinds[] = {
    [EMULATED_INSTRUCTIONS] = {"instructions", PERF_COUNT_HW_INSTRUCTIONS, 1000000000},
    [EMULATED_BRANCHES] = {"branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 200000000},
    [EMULATED_TAKEN_BRANCHES] = {"taken-branches", HARDWARE_TAKEN_BRANCHES, 100000000},
};

/* Returns EMULATED_EVENT_COUNT for any other. */
static enum emulated_event kind_of(const struct perf_event_attr *attr)
{
    enum emulated_event kind = 0;
    while (kind < EMULATED_EVENT_COUNT &&
           (attr->type != PERF_TYPE_HARDWARE || (uint32_t)attr->config != kinds[kind].config))
        kind++;
    return kind;
}

static const char *unsupported_option(const struct record_options *options)
{
    const uint64_t levels = options->branch_filter & BRANCH_PRIVILEGE_BITS;
    const struct {
        bool is_given;
        const char *name;
    } unsupported[] = {
        {options->kernel_only, "--all-kernel"},
        {options->sample_addresses, "-d"},
        {options->sample_cpu, "--sample-cpu"},
        {options->sample_raw, "-R"},
        {options->context_switches, "--switch-events"},
        {levels && !(levels & PERF_SAMPLE_BRANCH_USER), "-j k or hv without u"},
        {options->branch_filter & BRANCH_SAMPLE_COUNTERS, "-j counter"},
    };
    for (size_t at = 0; at < COUNT_OF(unsupported); at++)
        if (unsupported[at].is_given)
            return unsupported[at].name;
    return NULL;
}

static uint64_t choose_period(enum emulated_event kind, uint64_t period, uint64_t frequency,
                              struct notices *notices)
{
    if (period)
        return MIN(period, LONGEST_PERIOD);
    const bool is_given = frequency && frequency != FREQUENCY_HIGHEST;
    period = MAX(kinds[kind].per_second / (is_given ? frequency : DEFAULT_FREQUENCY), 1);
    if (frequency)
        notice(notices,
               "emulated time means little, so the frequency is taken as one sample in %" PRIu64 " %s",
               period, kinds[kind].name);
    return period;
}

static bool plan_event(const struct requested_event *request, const struct record_options *options,
                       struct emulator_settings *settings, struct notices *notices, struct error *error)
{
    const struct perf_event_attr *attr = &request->attr;
    const enum emulated_event kind = kind_of(attr);
    if (kind == EMULATED_EVENT_COUNT || attr->exclude_user || request->sample_read || request->call_graph)
        return fail(
            error,
            "cannot record %s in the emulator: it samples instructions, branches and taken-branches, in "
            "user space, and takes no terms but period, freq and name",
            request->name);
    if (settings->periods[kind] && !request->core_kind)
        return fail(error, "the emulator can sample %s only once", kinds[kind].name);
    settings->periods[kind] = request->period_given
                                  ? choose_period(kind, attr->freq ? 0 : attr->sample_period,
                                                  attr->freq ? attr->sample_freq : 0, notices)
                                  : choose_period(kind, options->period, options->frequency, notices);
    return true;
}

bool emulated_events_plan(const struct record_options *options, struct emulator_settings *settings,
                          struct notices *notices, struct error *error)
{
    if (!options_follow_command(options))
        return fail(error, "the emulator records only a command that it starts, with no -p, -t, -a or -C");
    const char *unsupported = unsupported_option(options);
    if (unsupported)
        return fail(error, "%s is not possible in the emulator, which has no kernel or hardware",
                    unsupported);
    ARRAY_FOR_EACH (request, &options->events)
        if (!plan_event(request, options, settings, notices, error))
            return false;
    if (!options->events.count)
        settings->periods[EMULATED_INSTRUCTIONS] =
            choose_period(EMULATED_INSTRUCTIONS, options->period, options->frequency, notices);
    settings->branch_filter = options->branch_filter;
    settings->branch_depth = options->branch_depth ? (uint32_t)options->branch_depth : DEFAULT_BRANCH_DEPTH;
    if (options->call_graph.method != CALL_GRAPH_NONE)
        settings->chain_depth =
            options->call_graph.depth ? MIN(options->call_graph.depth, LONGEST_CHAIN) : DEFAULT_CHAIN_DEPTH;
    settings->clock = options->has_clock ? options->clock : CLOCK_MONOTONIC;
    settings->clock_offset = options->clock_offset;
    settings->inherit = !options->no_inherit;
    return true;
}

static struct perf_event_attr attribute(enum emulated_event kind, const struct record_options *options,
                                        const struct emulator_settings *settings)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof attr,
        .config = kinds[kind].config,
        .sample_period = settings->periods[kind],
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .read_format = PERF_FORMAT_ID,
        .inherit = settings->inherit,
        .exclude_kernel = true,
        .exclude_hv = true,
        .exclude_callchain_user =
            settings->chain_depth > 0, /* the chains need none of the repairs of a kernel's */
        .precise_ip = 3,               /* no skid */
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = settings->clock,
        .sample_max_stack = (uint16_t)settings->chain_depth,
    };
    attr.sample_type |= options->events.count > 1 ? PERF_SAMPLE_IDENTIFIER : 0;
    attr.sample_type |= options->sample_period ? PERF_SAMPLE_PERIOD : 0;
    attr.sample_type |= settings->chain_depth ? PERF_SAMPLE_CALLCHAIN : 0;
    if (settings->branch_filter) {
        attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr.branch_sample_type = (settings->branch_filter & ~(uint64_t)BRANCH_PRIVILEGE_BITS) |
                                  PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_NO_FLAGS |
                                  PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE;
    }
    return attr;
}

static const struct event *add_event(struct recording *description, struct perf_event_attr attr,
                                     const char *name)
{
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.build_id =
        !description->events.count;
    return describe_event(description, &attr, name);
}

void emulated_events_describe(const struct record_options *options, const struct emulator_settings *settings,
                              struct recording *description, const struct event *events[EMULATED_EVENT_COUNT])
{
    ARRAY_FOR_EACH (request, &options->events) {
        const enum emulated_event kind = kind_of(&request->attr);
        if (!events[kind]) /* on a hybrid host, one name makes a request for each kind of core */
            events[kind] = add_event(description, attribute(kind, options, settings),
                                     request->core_kind ? kinds[kind].name : request->name);
    }
    if (!options->events.count)
        events[EMULATED_INSTRUCTIONS] =
            add_event(description, attribute(EMULATED_INSTRUCTIONS, options, settings),
                      kinds[EMULATED_INSTRUCTIONS].name);
}
