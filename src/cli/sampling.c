#include "cli/sampling.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "branch/filter.h"
#include "image/host.h"
#include "library/lazy.h"
#include "record/cs_etm.h"
#include "record/plan.h"
#include "record/source.h"

enum { LARGEST_RING_SIZE = 1 << 30 };

static bool wants_call_graph;
static bool wants_any_branch;
static bool uses_kernel_clock;

static bool parse_events(const char *value, struct error *error)
{
    return event_list_parse(&measurement.events, value, error);
}

static bool parse_frequency(const char *value, struct error *error)
{
    measurement.frequency = FREQUENCY_HIGHEST;
    return strcasecmp(value, "max") == 0 ||
           options_parse_number(value, 1, INT32_MAX, &measurement.frequency, error);
}

static bool parse_period(const char *value, struct error *error)
{
    return options_parse_number(value, 1, INT64_MAX, &measurement.period, error);
}

static bool parse_call_graph(const char *value, struct error *error)
{
    return call_graph_parse(&measurement.call_graph, value, error);
}

static bool parse_branch_filter(const char *value, struct error *error)
{
    return branch_filter_parse(value, &measurement.branch_filter, error);
}

static bool parse_branch_depth(const char *value, struct error *error)
{
    uint64_t depth;
    const bool parsed = options_parse_number(value, 1, LARGEST_BRANCH_DEPTH, &depth, error);
    measurement.branch_depth = (size_t)depth;
    return parsed;
}

static bool parse_branch_source(const char *value, struct error *error)
{
    return branch_source_parse(value, &measurement.branch_source, error);
}

static bool parse_pages(const char *value, size_t *pages, struct error *error)
{
    static const char units[] = "BKMG";
    const size_t page_size = (size_t)getpagesize();
    char *end;
    const uint64_t count = strtoull(value, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const uint64_t scale = unit ? (uint64_t)1 << 10 * (unit - units) : page_size;
    if (!count || count > LARGEST_RING_SIZE / scale || end[unit ? 1 : 0])
        return fail(error, "'%s' is neither a number of pages nor a size such as 512K or 8M, up to 1G",
                    value);
    for (*pages = 1; *pages * page_size < count * scale;)
        *pages *= 2;
    return true;
}

/* Takes "SIZE", "SIZE,TRACE_SIZE" or ",TRACE_SIZE". */
static bool parse_ring_size(const char *value, struct error *error)
{
    AUTO_FREE char *first = string_copy(value);
    char *second = first;
    strsep(&second, ",");
    return ((second && !*first) || parse_pages(first, &measurement.ring_pages, error)) &&
           (!second || parse_pages(second, &measurement.trace_pages, error));
}

static bool parse_clock(const char *value, struct error *error)
{
    static const struct {
        const char *name;
        int32_t clock;
    } clocks[] = {
        {"monotonic", CLOCK_MONOTONIC}, {"mono", CLOCK_MONOTONIC},    {"monotonic_raw", CLOCK_MONOTONIC_RAW},
        {"raw", CLOCK_MONOTONIC_RAW},   {"realtime", CLOCK_REALTIME}, {"real", CLOCK_REALTIME},
        {"boottime", CLOCK_BOOTTIME},   {"boot", CLOCK_BOOTTIME},     {"tai", CLOCK_TAI},
    };
    const char *name = strncasecmp(value, "CLOCK_", strlen("CLOCK_")) == 0 ? value + strlen("CLOCK_") : value;
    uint64_t number;
    const bool is_number = options_parse_number(value, 0, INT32_MAX, &number, error);
    for (size_t at = 0; at < COUNT_OF(clocks); at++) {
        if (is_number ? number == (uint64_t)clocks[at].clock : strcasecmp(name, clocks[at].name) == 0) {
            measurement.has_clock = true;
            measurement.clock = clocks[at].clock;
            return true;
        }
    }
    uses_kernel_clock = strcasecmp(name, "perf") == 0;
    measurement.has_clock = false;
    return uses_kernel_clock ||
           fail(error, "'%s' is not a clock; use monotonic, monotonic_raw, realtime, boottime, tai or perf",
                value);
}

const struct option sampling_options[] = {
    {'e', "event", VALUE_REQUIRED, "EVENTS", "what to sample; cycles by default, or else cpu-clock",
     .parse = parse_events},
    {'F', "freq", VALUE_REQUIRED, "HZ", "samples a second, or max; 4000 by default, 1000 with look-ahead",
     .parse = parse_frequency},
    {'c', "count", VALUE_REQUIRED, "N", "take one sample every N events", .parse = parse_period},
    {'g', .help = "record whole call stacks, however the program was built", .flag = &wants_call_graph},
    {0, "call-graph", VALUE_REQUIRED, "METHOD",
     "fp[,DEPTH] follows frame pointers; dwarf[,SIZE] saves the stack; lbr asks Intel's LBR",
     .parse = parse_call_graph},
    {0, "sample-cpu", .help = "record each sample's CPU", .flag = &measurement.sample_cpu},
    {'m', "mmap-pages", VALUE_REQUIRED, "SIZE",
     "each CPU's buffer, in pages or with K, M or G; ,SIZE is a trace's", .parse = parse_ring_size},
    {0},
};

const struct option recording_options[] = {
    {'b', "branch-any", .help = "record the last taken branches", .flag = &wants_any_branch},
    {'j', "branch-filter", VALUE_REQUIRED, "LIST",
     "record branches of any of these kinds, such as cond,any_ret", .parse = parse_branch_filter},
    {0, "branch-depth", VALUE_REQUIRED, "N", "branches in a sample, up to 1024; hardware has its own limit",
     .parse = parse_branch_depth},
    {0, "branch-source", VALUE_REQUIRED, "SOURCE", "one of " SOURCE_CHOICES, .parse = parse_branch_source},
    {0, "sysroot", VALUE_REQUIRED, "FOLDER", "where a foreign program's loader and libraries are",
     .string = &measurement.sysroot},
    {'d', "data", .help = "record data addresses", .flag = &measurement.sample_addresses},
    {'P', "period", .help = "record each sample's period", .flag = &measurement.sample_period},
    {'R', "raw-samples", .help = "record each sample's raw data", .flag = &measurement.sample_raw},
    {0, "switch-events", .help = "record context switches", .flag = &measurement.context_switches},
    {'k', "clockid", VALUE_REQUIRED, "CLOCK", "monotonic by default; perf is the kernel's own clock",
     .parse = parse_clock},
    {'D', "delay", VALUE_REQUIRED, "MS", "start sampling after this time; -1 waits for --control",
     .parse = target_parse_delay},
    {0, "control", VALUE_REQUIRED, "CHANNELS",
     "obey enable, disable and stop on fifo:IN[,ACK] or fd:IN[,ACK]", .string = &measurement.control},
    {0},
};

bool sampling_has_trace(void)
{
    ARRAY_FOR_EACH (event, &measurement.events)
        if (cs_etm_is_event(measurement.events.sysfs, &event->attr))
            return true;
    return false;
}

/* Later, the events may have used up the descriptors. */
static bool load_libraries(struct error *error)
{
    static const char *const files[] = {LIBDW, LIBELF, LIBISAL, LIBLZMA, LIBTRACEEVENT, LIBZSTD, LIBZYDIS};
    for (size_t at = 0; at < COUNT_OF(files); at++)
        if (!library_load(files[at], error))
            return false;
    return true;
}

bool sampling_settle(char **command, struct error *error)
{
    measurement.command = *command ? command : NULL;
    if (wants_call_graph && measurement.call_graph.method == CALL_GRAPH_NONE)
        measurement.call_graph.method = CALL_GRAPH_UNWOUND;
    /* JIT compilers stamp their dumps with this clock, but a trace's timestamps convert only to the kernel's.
     */
    const bool traces = sampling_has_trace();
    if (!measurement.has_clock && !uses_kernel_clock && !traces) {
        measurement.has_clock = true;
        measurement.clock = CLOCK_MONOTONIC;
    }
    measurement.clock_offset = measurement.has_clock ? host_own_clock_offset(measurement.clock) : 0;
    if (wants_any_branch && measurement.branch_filter)
        return fail(error, "-b and -j both choose the branches; give one of them");
    if (wants_any_branch || (measurement.branch_depth && !measurement.branch_filter))
        measurement.branch_filter = PERF_SAMPLE_BRANCH_ANY;
    if (traces && (measurement.branch_filter || measurement.call_graph.method == CALL_GRAPH_UNWOUND))
        return fail(
            error,
            "cs_etm takes neither -g nor -b; when it is read, --itrace=g and l make both from the trace");
    if (measurement.frequency && measurement.period)
        return fail(error, "-F and -c both set the rate; give one of them");
    return options_check(&measurement, error) && load_libraries(error);
}

bool sampling_is_asked_for(void)
{
    static const uint8_t untouched[sizeof measurement];
    return memcmp((const uint8_t *)&measurement, untouched, sizeof untouched) != 0 || wants_any_branch;
}

void sampling_ask_for_stacks(void)
{
    wants_call_graph = true;
}
