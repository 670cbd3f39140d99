#include "profile/count_summary.h"

#include <math.h>

#include "base/clock.h"
#include "perfdata/event_names.h"

static void average_add(struct average *average, double value)
{
    const double deviation = value - average->mean;
    average->mean += deviation / (double)++average->count;
    average->squares += deviation * (value - average->mean);
}

double average_error(const struct average *average)
{
    const double count = (double)average->count;
    return average->count < 2 ? 0 : sqrt(average->squares / (count - 1) / count);
}

void count_summary_deinit(struct count_summary *summary)
{
    ARRAY_FREE(summary);
    arena_deinit(&summary->names);
}

void count_summary_add(struct count_summary *summary, const struct counts *run)
{
    for (size_t at = summary->count; at < run->count; at++) {
        struct event_count event = run->items[at];
        event.name = arena_copy_string(&summary->names, event.name);
        event.reading = (struct counter_reading){0};
        ARRAY_PUSH(summary, (struct event_summary){.event = event});
    }
    for (size_t at = 0; at < run->count; at++) {
        const struct counter_reading *reading = &run->items[at].reading;
        struct event_summary *sum = &summary->items[at];
        sum->event.reading.enabled += reading->enabled;
        sum->event.reading.running += reading->running;
        if (reading->running)
            average_add(&sum->value,
                        (double)reading->value * ((double)reading->enabled / (double)reading->running));
        else if (run->items[at].ran_elsewhere)
            average_add(&sum->value, 0);
    }
    for (size_t tool = 0; tool < TOOL_EVENT_COUNT; tool++)
        average_add(&summary->times[tool], (double)run->times[tool]);
}

static const struct ratio {
    const char *event;
    const char *divisor;
    enum figure_style style;
    const char *unit;
} ratios[] = {
    {"instructions", "cycles", FIGURE_RATIO, "insn per cycle"},
    {"branch-misses", "branches", FIGURE_PERCENT, "of all branches"},
    {"cache-misses", "cache-references", FIGURE_PERCENT, "of all cache refs"},
    {"stalled-cycles-frontend", "cycles", FIGURE_PERCENT, "frontend cycles idle"},
    {"stalled-cycles-backend", "cycles", FIGURE_PERCENT, "backend cycles idle"},
    {"L1-dcache-load-misses", "L1-dcache-loads", FIGURE_PERCENT, "of all L1-dcache accesses"},
    {"L1-icache-load-misses", "L1-icache-loads", FIGURE_PERCENT, "of all L1-icache accesses"},
    {"LLC-load-misses", "LLC-loads", FIGURE_PERCENT, "of all LL-cache accesses"},
    {"dTLB-load-misses", "dTLB-loads", FIGURE_PERCENT, "of all dTLB cache accesses"},
    {"iTLB-load-misses", "iTLB-loads", FIGURE_PERCENT, "of all iTLB cache accesses"},
};

static bool is_generic(const struct event_summary *summary, const char *name)
{
    const struct generic_event *generic = generic_event_find(name);
    const struct perf_event_attr *attr = &summary->event.attr;
    return attr->type == generic->type && (attr->config & PERF_HW_EVENT_MASK) == generic->config;
}

/* Whether two events count at the same privilege, and on the same kind of core. */
static bool count_alike(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           a->exclude_hv == b->exclude_hv && a->exclude_host == b->exclude_host &&
           a->exclude_idle == b->exclude_idle &&
           a->config >> PERF_PMU_TYPE_SHIFT == b->config >> PERF_PMU_TYPE_SHIFT;
}

/* Prefers a divisor from the event's group, which was counted at the same moments. */
static struct derived_figure derive_ratio(const struct count_summary *summary,
                                          const struct event_summary *event, const struct ratio *ratio)
{
    const struct event_summary *divisor = NULL;
    ARRAY_FOR_EACH (other, summary)
        if (other->value.mean > 0 && is_generic(other, ratio->divisor) &&
            count_alike(&event->event.attr, &other->event.attr) &&
            (!divisor || other->event.leader == event->event.leader))
            divisor = other;
    if (!divisor)
        return (struct derived_figure){0};
    const double factor = ratio->style == FIGURE_PERCENT ? 100 : 1;
    return (struct derived_figure){ratio->style, factor * event->value.mean / divisor->value.mean,
                                   ratio->unit};
}

static struct derived_figure derive_rate(const struct event_summary *event, double nanoseconds)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    if (is_generic(event, "cycles"))
        return (struct derived_figure){FIGURE_RATE, event->value.mean / nanoseconds, "GHz"};
    double rate = SECOND * event->value.mean * event->event.scale / nanoseconds;
    size_t unit = 0;
    for (; rate >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        rate /= 1000;
    return (struct derived_figure){FIGURE_RATE, rate, units[unit]};
}

struct derived_figure count_summary_derive(const struct count_summary *summary,
                                           const struct event_summary *event)
{
    if (!event->event.reading.running || event->event.attr.type == TYPE_TOOL)
        return (struct derived_figure){0};
    if (event_is_clock(&event->event.attr))
        return (struct derived_figure){FIGURE_RATE, event->value.mean / summary->times[TOOL_DURATION].mean,
                                       "CPUs utilized"};
    for (size_t at = 0; at < COUNT_OF(ratios); at++)
        if (is_generic(event, ratios[at].event))
            return derive_ratio(summary, event, &ratios[at]);
    ARRAY_FOR_EACH (clock, summary)
        if (event_is_clock(&clock->event.attr) && clock->value.mean > 0)
            return derive_rate(event, event->event.is_of_core_kind
                                          ? (double)event->event.reading.enabled / (double)clock->value.count
                                          : clock->value.mean);
    return (struct derived_figure){0};
}
