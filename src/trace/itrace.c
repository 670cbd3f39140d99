#include "trace/itrace.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"

enum { DEFAULT_PERIOD = 100000, DEFAULT_BRANCHES = 64, DEFAULT_FRAMES = 16, DEEPEST = 1024 };

/* How far perf sets the ids of such events from the trace event's. */
static const uint64_t ID_DISTANCE = 1000000000;

/* Leaves `number` alone where there are no digits. One that is too large becomes UINT64_MAX. */
static void take_number(const char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return;
    char *end;
    *number = strtoull(*text, &end, 10);
    *text = end;
}

/* CoreSight has no time for each instruction, so a nanosecond or a tick counts as one, as in perf. */
static bool take_period(const char **text, uint64_t *period, struct error *error)
{
    static const struct {
        const char *name;
        uint64_t instructions;
    } units[] = {{"i", 1}, {"t", 1}, {"ns", 1}, {"us", MICROSECOND}, {"ms", MILLISECOND}};
    const char *start = *text;
    *period = DEFAULT_PERIOD;
    take_number(text, period);
    *period = MAX(*period, 1);
    uint64_t scale = 1;
    for (size_t at = 0; at < COUNT_OF(units) && *text != start; at++) {
        if (starts_with(*text, units[at].name)) {
            *text += strlen(units[at].name);
            scale = units[at].instructions;
            break;
        }
    }
    return (!__builtin_mul_overflow(*period, scale, period) && *period <= INT64_MAX) ||
           fail(error, "the period of 'i' is too large");
}

static bool take_depth(const char **text, char letter, uint64_t number, size_t *depth, struct error *error)
{
    take_number(text, &number);
    *depth = (size_t)number;
    return (number && number <= DEEPEST) || fail(error, "'%c' takes a depth from 1 to %d", letter, DEEPEST);
}

static bool take_letter(const char **text, struct itrace *itrace, struct error *error)
{
    const char letter = *(*text)++;
    switch (letter) {
    case 'i':
        return take_period(text, &itrace->period, error);
    case 'l':
        return take_depth(text, letter, DEFAULT_BRANCHES, &itrace->branch_depth, error);
    case 'g':
        return take_depth(text, letter, DEFAULT_FRAMES, &itrace->chain_depth, error);
    case 'b':
        return itrace->branches = true;
    case 'c':
        return itrace->calls = true;
    case 'r':
        return itrace->returns = true;
    case 'e':
        return itrace->errors = true;
    case 'Z':
        return itrace->timeless = true;
    case 'T':
        return itrace->kernel_time = true;
    case ',':
    case ' ':
        return true;
    default:
        return fail(error, "'%c' is not one of i, b, c, r, l, g, e, T and Z", letter);
    }
}

bool itrace_parse(const char *letters, struct itrace *itrace, struct error *error)
{
    *itrace = (struct itrace){0};
    while (*letters)
        if (!take_letter(&letters, itrace, error))
            return false;
    /* Stacks need samples to ride on, and T and Z only say how to decode. */
    const bool has_branches = itrace->branches || itrace->calls || itrace->returns;
    const bool has_stacks = itrace->branch_depth || itrace->chain_depth;
    if (!itrace->period && (has_stacks || (!has_branches && !itrace->errors)))
        itrace->period = DEFAULT_PERIOD;
    return true;
}

static const struct event *add_event(struct reader *reader, const struct event *traced,
                                     struct perf_event_attr attr, const char *name)
{
    const struct perf_event_attr *model = &traced->attr;
    attr.type = PERF_TYPE_HARDWARE;
    attr.size = PERF_ATTR_SIZE_VER5;
    attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_IDENTIFIER |
                        (model->sample_type & (PERF_SAMPLE_TIME | PERF_SAMPLE_CPU));
    attr.exclude_user = model->exclude_user;
    attr.exclude_kernel = model->exclude_kernel;
    attr.exclude_hv = model->exclude_hv;
    attr.sample_id_all = model->sample_id_all;

    uint64_t id = (traced->ids.count ? traced->ids.items[0] : 0) + ID_DISTANCE;
    while (recording_find_event(reader_recording(reader), id))
        id++;
    const char *levels = attr.exclude_kernel == attr.exclude_user ? "" : attr.exclude_kernel ? ":u" : ":k";
    AUTO_FREE char *full_name = string_format("%s%s", name, levels);
    return reader_add_traced_event(reader, &attr, id, full_name);
}

struct itrace_events itrace_add_events(const struct itrace *itrace, struct reader *reader,
                                       const struct event *traced)
{
    struct itrace_events events = {0};
    if (itrace->branches || itrace->calls || itrace->returns) {
        const struct perf_event_attr attr = {
            .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .sample_period = 1, .sample_type = PERF_SAMPLE_ADDR};
        events.branches = add_event(reader, traced, attr, "branches");
    }
    if (itrace->period) {
        const struct perf_event_attr attr = {
            .config = PERF_COUNT_HW_INSTRUCTIONS,
            .sample_period = itrace->period,
            .sample_type = (itrace->chain_depth ? PERF_SAMPLE_CALLCHAIN : 0U) |
                           (itrace->branch_depth ? PERF_SAMPLE_BRANCH_STACK : 0U),
            .branch_sample_type = itrace->branch_depth ? PERF_SAMPLE_BRANCH_ANY : 0,
        };
        events.instructions = add_event(reader, traced, attr, "instructions");
    }
    return events;
}
