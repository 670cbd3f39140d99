#include <math.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/file_draft.h"
#include "base/huge_heap.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "view/diff/flame.h"
#include "view/diff/table.h"

enum { EXIT_GREW = 2 };

static const char *paths[SIDE_COUNT] = {"perf.data.old", "perf.data"};
static struct comparison comparison;
static struct diff_options printing;
static struct filter_options filters;
static const char *sort_list = "dso,symbol";
static const char *flame_path;
static double growth_limit = INFINITY;

static bool parse_weights(const char *text)
{
    char *comma;
    char *end;
    printing.weights[SIDE_BEFORE] = strtod(text, &comma);
    if (comma == text || *comma != ',')
        return false;
    printing.weights[SIDE_AFTER] = strtod(comma + 1, &end);
    return end != comma + 1 && !*end &&
           isfinite(printing.weights[SIDE_BEFORE] + printing.weights[SIDE_AFTER]);
}

static bool parse_compute(const char *value, struct error *error)
{
    if (strcmp(value, "delta-abs") == 0)
        printing.measure = DIFF_DELTA_ABS;
    else if (strcmp(value, "delta") == 0)
        printing.measure = DIFF_DELTA;
    else if (strcmp(value, "ratio") == 0)
        printing.measure = DIFF_RATIO;
    else if (starts_with(value, "wdiff:") && parse_weights(value + strlen("wdiff:")))
        printing.measure = DIFF_WEIGHTED;
    else
        return fail(error, "'%s' is none of delta-abs, delta, ratio and wdiff:W1,W2", value);
    return true;
}

static bool parse_limit(const char *value, struct error *error)
{
    return value_parse_percent(value, &growth_limit, error);
}

static bool parse_percentage(const char *value, struct error *error)
{
    return value_parse_percentage_kind(value, &comparison.is_relative, error);
}

static bool parse_separator(const char *value, struct error *error)
{
    return value_parse_separator(value, &printing.separator, error);
}

/* The filters have the letters of `perf diff`, which are not those of `perf report`. */
static const struct option options[] = {
    {'s', "sort", VALUE_REQUIRED, "KEYS",
     "one row for each value of comm, dso, sym, srcline, srcfile or cpu (default: dso,sym)",
     .string = &sort_list},
    {'c', "compute", VALUE_REQUIRED, "MEASURE", "delta-abs, delta, ratio or wdiff:W1,W2 (default: delta-abs)",
     .parse = parse_compute},
    {0, "fail-above", VALUE_REQUIRED, "PERCENT",
     "exit with 2 if a share grew by more than this many points, and by more than noise",
     .parse = parse_limit},
    {0, "flame", VALUE_REQUIRED, "FILE", "also draw a differential flame graph, as SVG",
     .string = &flame_path},
    {'p', "period", .help = "add columns of event counts", .flag = &printing.shows_period},
    {'b', "baseline-only", .help = "only the rows that the first recording has",
     .flag = &printing.baseline_only},
    {'t', "field-separator", VALUE_REQUIRED, "TEXT", "put this between columns", .parse = parse_separator},
    {'q', "quiet", .help = "print only the rows", .flag = &printing.quiet},
    {0, "percentage", VALUE_REQUIRED, "KIND",
     "absolute: of all samples; relative: of those that pass the filters", .parse = parse_percentage},
    {'C', "comms", VALUE_REQUIRED, "LIST", "only threads with these names", .string = &filters.comms},
    {'d', "dsos", VALUE_REQUIRED, "LIST", "only samples in these binaries", .string = &filters.dsos},
    {'S', "symbols", VALUE_REQUIRED, "LIST", "only samples in these functions", .string = &filters.symbols},
    {0, "pid", VALUE_REQUIRED, "LIST", "only these processes", .string = &filters.pids},
    {0, "tid", VALUE_REQUIRED, "LIST", "only these threads", .string = &filters.tids},
    {0, "cpu", VALUE_REQUIRED, "LIST", "only these CPUs", .string = &filters.cpus},
    {0, "time", VALUE_REQUIRED, "RANGE", "only this time of each, such as 10%-90%", .string = &filters.time},
    {0},
};

static bool take_operands(char **operands, struct error *error)
{
    size_t count = 0;
    while (operands[count])
        count++;
    if (count > SIDE_COUNT)
        return fail(error, "diff compares two recordings, and '%s' is a third", operands[SIDE_COUNT]);
    for (size_t at = 0; at < count; at++)
        paths[SIDE_COUNT - count + at] = operands[at];
    return true;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool check_options(struct error *error)
{
    if (!sort_order_parse(&comparison.sort, sort_list, error))
        return fail_in_context(error, "--sort");
    for (size_t at = 0; at < comparison.sort.count; at++)
        if (comparison.sort.keys[at]->scope != SCOPE_SAMPLE)
            return fail(error, "--sort: '%s' is a key of branches, and diff compares samples",
                        comparison.sort.keys[at]->name);
    if (strcmp(paths[SIDE_BEFORE], "-") == 0 && strcmp(paths[SIDE_AFTER], "-") == 0)
        return fail(error, "standard input can be read only once");
    for (size_t side = 0; flame_path && side < SIDE_COUNT; side++) {
        if (is_stream(paths[side]))
            return fail(error, "--flame reads each recording twice, so save %s to a file first", paths[side]);
        if (file_is_same(flame_path, paths[side]))
            return fail(error, "%s is an input, and is not overwritten; give --flame another file",
                        flame_path);
    }
    return true;
}

static bool open_sides(struct comparison_input sides[SIDE_COUNT], struct error *error)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        struct comparison_input *input = &sides[side];
        struct stat status;
        input->size =
            stat(paths[side], &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
        input->notices = notices_create();
        input->session = reading_open(paths[side], input->notices, error);
        input->filter =
            input->session ? filter_create(&filters, session_recording(input->session), error) : NULL;
        if (!input->filter)
            return false;
    }
    return true;
}

static void close_sides(const struct comparison_input sides[SIDE_COUNT], struct notices *notices)
{
    for (size_t side = 0; side < SIDE_COUNT && sides[side].notices; side++) {
        const struct comparison_input *input = &sides[side];
        if (input->filter)
            filter_destroy(input->filter);
        if (input->session)
            session_close(input->session);
        for (const char *message; (message = notices_take(input->notices));)
            notice(notices, "%s: %s", side == SIDE_BEFORE ? "before" : "after", message);
        notices_destroy(input->notices);
    }
}

static bool compare(struct outcome *outcome)
{
    struct comparison_input sides[SIDE_COUNT] = {0};
    const bool succeeded =
        open_sides(sides, &outcome->error) && comparison_read(&comparison, sides, &outcome->error);
    close_sides(sides, outcome->notices);
    if (!succeeded)
        return false;
    AUTO_TEXT struct text table = {0};
    diff_print(&comparison, &printing, &table);
    return terminal_write(&table, &outcome->error);
}

static bool read_tree(const struct comparison_input *input, enum side side, struct call_tree *tree,
                      struct outcome *outcome)
{
    const struct recording *recording = session_recording(input->session);
    const size_t index = comparison.events.items->indexes[side];
    if (index >= recording->events.count)
        return fail(&outcome->error, "%s changed while it was being read", paths[side]);
    const struct call_tree_options wanted = {.event = recording->events.items[index], .detail = DETAIL_NAMES};
    return call_tree_read(tree, input->session, input->filter, &wanted, &outcome->error);
}

static bool draw_flame(struct outcome *outcome)
{
    struct comparison_input sides[SIDE_COUNT] = {0};
    struct call_tree trees[SIDE_COUNT] = {0};
    bool succeeded = open_sides(sides, &outcome->error);
    for (enum side side = SIDE_BEFORE; succeeded && side < SIDE_COUNT; side++)
        succeeded = read_tree(&sides[side], side, &trees[side], outcome);
    if (succeeded) {
        AUTO_FREE char *title = string_format("%s against %s: %s", paths[SIDE_AFTER], paths[SIDE_BEFORE],
                                              comparison.events.items->names[SIDE_AFTER]);
        AUTO_TEXT struct text picture = {0};
        diff_flame_write(trees, title, &picture);
        succeeded = file_replace(flame_path, &picture, &outcome->error);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++)
        call_tree_deinit(&trees[side]);
    close_sides(sides, outcome->notices);
    return succeeded;
}

static bool check_growth(struct outcome *outcome)
{
    const struct compared_row *worst = NULL;
    ARRAY_FOR_EACH (event, &comparison.events)
        ARRAY_FOR_EACH (row, &event->rows)
            if (!row->is_noise && row->change > (worst ? worst->change : growth_limit))
                worst = row;
    if (!worst)
        return true;
    AUTO_TEXT struct text name = {0};
    compared_row_describe(worst, &name);
    outcome->exit_status = EXIT_GREW;
    return fail(&outcome->error, "%.2f points of growth, above the limit of %g, in %s", worst->change,
                growth_limit, text_terminate(&name));
}

static bool run(char **operands, struct outcome *outcome)
{
    huge_heap_prepare(HEAP_FOR_MAIN_THREAD);
    const bool succeeded = take_operands(operands, &outcome->error) && check_options(&outcome->error) &&
                           compare(outcome) && (!flame_path || draw_flame(outcome)) && check_growth(outcome);
    comparison_deinit(&comparison);
    return succeeded;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare two recordings, function by function",
    .operands = "[BEFORE] [AFTER]",
    .example = "bough diff --fail-above 5 --flame diff.svg before.data after.data",
    .options = (const struct option *const[]){options, READING_OPTIONS_BUT_INPUT, NULL},
    .run = run,
};
