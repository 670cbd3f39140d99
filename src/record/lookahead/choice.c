#include "record/lookahead/choice.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "branch/filter.h"
#include "record/lookahead/tracer/source.h"
#include "record/system.h"

enum { PROBE_PERIOD = 1000000 };

typedef struct source *source_maker(const struct record_options *options, struct notices *notices,
                                    struct error *error);

/* The tracer and the interpreter are built only for x86-64. */
#ifdef __x86_64__
static source_maker *const host_tracer = tracer_source_create;
#else
static source_maker *const host_tracer = NULL;
#endif

static bool measures_time(const struct requested_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->exclude_user || event->sample_read)
        return false;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK;
    return attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES;
}

static bool uses_hardware_call_graph(const struct record_options *options)
{
    const char *term = options->events.count ? options->events.items->call_graph : NULL;
    return term ? strcmp(term, "lbr") == 0 : options->call_graph.method == CALL_GRAPH_BRANCHES;
}

/* Whether this host's tracer can record what `options` ask for; if not, the error says why. */
static bool lookahead_supports(const struct record_options *options, struct error *error)
{
    const uint64_t filter = options->branch_filter;
    if (!host_tracer)
        return fail(error, "look-ahead runs only on x86-64; try --branch-source emulator");
    if (options_cover_system(options) || options->cpus.count)
        return fail(error, "look-ahead follows a command, -p or -t, and not whole CPUs");
    if (options->kernel_only || (filter & BRANCH_PRIVILEGE_BITS && !(filter & PERF_SAMPLE_BRANCH_USER)))
        return fail(error, "look-ahead sees only user space");
    if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
        return fail(error,
                    "look-ahead does not see the calls that led to a sample; use -g in place of -j stack");
    if (uses_hardware_call_graph(options))
        return fail(error, "look-ahead has no call stacks from branch hardware; use -g");
    if (options->events.count > 1 || (options->events.count && !measures_time(options->events.items)))
        return fail(error, "look-ahead samples by user time alone; leave out -e, or use -e cpu-clock:u");
    if (options->sample_addresses || options->sample_raw)
        return fail(error, "look-ahead has no data addresses or raw data; leave out -d and -R");
    return options->has_clock ||
           fail(error, "look-ahead cannot read the kernel's own clock; leave out -k perf");
}

/* Returns errno, or 0 if the event opens. */
static int try_event(struct perf_event_attr attr, int32_t thread)
{
    attr.size = sizeof attr;
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = true;
    AUTO_CLOSE const int event = system_open_event(attr, thread, -1, -1);
    return event < 0 ? errno : 0;
}

/* No thread on no CPU is invalid, which the kernel finds after its policies and before any costly work. */
bool perf_events_are_denied(void)
{
    const int cause = try_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1);
    return cause == EPERM || cause == EACCES || cause == ENOSYS;
}

static bool has_branch_hardware(void)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_CPU_CYCLES,
        .sample_period = PROBE_PERIOD,
        .sample_type = PERF_SAMPLE_BRANCH_STACK,
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
    };
    return try_event(attr, 0) == 0;
}

/* Where there is no branch hardware, or the kernel denies its events. */
static bool is_needed(const struct record_options *options)
{
    struct error ignored;
    if (options->branch_filter)
        return host_tracer && !has_branch_hardware();
    return lookahead_supports(options, &ignored) && !options->context_switches && perf_events_are_denied();
}

static struct source *create(const struct record_options *options, struct notices *notices,
                             struct error *error)
{
    if (lookahead_supports(options, error))
        return host_tracer(options, notices, error);
    if (!options->branch_source)
        fail_in_context(error, "this machine has no branch hardware");
    return NULL;
}

const struct source_kind lookahead_source = {
    .origin = ORIGIN_LOOKAHEAD, .is_needed = is_needed, .create = create};
