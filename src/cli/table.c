#include "cli/table.h"

#include <ctype.h>

#include "cli/reading.h"
#include "cli/values.h"
#include "resolve/branches.h"
#include "trace/metadata.h"

static struct profile_options summing = {.children = true, .graphs = true, .max_stack = SIZE_MAX};
static struct report_options printing = {.graph.threshold = 0.5};
static const char *sort_list;
static bool is_order_chosen;
static bool are_graphs_requested;
static bool is_branch_mode_chosen;
static bool is_inverted;

static bool parse_count(const char *value, size_t *count, struct error *error)
{
    uint64_t number;
    const bool parsed = options_parse_number(value, 0, UINT32_MAX, &number, error);
    *count = (size_t)number;
    return parsed;
}

/* The index of the first choice that starts with `word`, or -1. */
static int find_choice(const char *word, const char *const *choices)
{
    for (int at = 0; choices[at]; at++)
        if (starts_with(choices[at], word))
            return at;
    return -1;
}

static bool apply_graph_word(const char *word)
{
    static const char *const LAYOUTS[] = {[GRAPH_TREE] = "graph",
                                          [GRAPH_FRACTAL] = "fractal",
                                          [GRAPH_FLAT] = "flat",
                                          [GRAPH_FOLDED] = "folded",
                                          NULL};
    static const char *const ORDERS[] = {[CALLER_FIRST] = "caller", [CALLEE_FIRST] = "callee", NULL};
    static const char *const KEYS[] = {[false] = "function", [true] = "address", NULL};
    static const char *const VALUES[] = {
        [GRAPH_PERCENT] = "percent", [GRAPH_PERIOD] = "period", [GRAPH_COUNT] = "count", NULL};
    int choice;
    if ((choice = find_choice(word, LAYOUTS)) >= 0) {
        printing.graph.layout = (enum graph_layout)choice;
    } else if ((choice = find_choice(word, ORDERS)) >= 0) {
        summing.order = (enum stack_order)choice;
        is_order_chosen = true;
    } else if ((choice = find_choice(word, KEYS)) >= 0) {
        summing.by_address = choice;
    } else if ((choice = find_choice(word, VALUES)) >= 0) {
        printing.graph.value = (enum graph_value)choice;
    } else if (strcmp(word, "none") == 0) {
        summing.graphs = are_graphs_requested = false;
    } else {
        return false;
    }
    return true;
}

/* The first number is the threshold, and the second the limit. */
static bool parse_call_graph(const char *value, struct error *error)
{
    summing.graphs = are_graphs_requested = true;
    AUTO_FREE char *words = string_copy(value ? value : "");
    char *rest = words;
    size_t numbers = 0;
    for (const char *word; (word = strtok_r(NULL, ",", &rest));) {
        if (apply_graph_word(word))
            continue;
        if (isalpha((unsigned char)*word))
            return fail(
                error,
                "'%s' is none of graph, fractal, flat, folded, none, caller, callee, function, address, "
                "percent, period and count",
                word);
        if (!(numbers++ ? parse_count(word, &printing.graph.limit, error)
                        : value_parse_percent(word, &printing.graph.threshold, error)))
            return false;
    }
    return true;
}

static bool parse_no_call_graph(const char *value, struct error *error)
{
    (void)value;
    return parse_call_graph("none", error);
}

static bool parse_percent_limit(const char *value, struct error *error)
{
    if (!value_parse_percent(value, &printing.percent_limit, error))
        return false;
    printing.graph.threshold = printing.percent_limit;
    return true;
}

static bool parse_percentage(const char *value, struct error *error)
{
    return value_parse_percentage_kind(value, &printing.is_relative, error);
}

static bool parse_max_stack(const char *value, struct error *error)
{
    return parse_count(value, &summing.max_stack, error);
}

static bool parse_separator(const char *value, struct error *error)
{
    return value_parse_separator(value, &printing.separator, error);
}

static bool parse_group(const char *value, struct error *error)
{
    (void)value, (void)error;
    summing.grouping = GROUP_ALWAYS;
    return true;
}

static bool parse_no_group(const char *value, struct error *error)
{
    (void)value, (void)error;
    summing.grouping = GROUP_NEVER;
    return true;
}

static bool parse_branch_stack(const char *value, struct error *error)
{
    (void)value, (void)error;
    summing.branches = is_branch_mode_chosen = true;
    return true;
}

static bool parse_no_branch_stack(const char *value, struct error *error)
{
    (void)value, (void)error;
    summing.branches = false;
    is_branch_mode_chosen = true;
    return true;
}

const struct option table_options[] = {
    {'s', "sort", VALUE_REQUIRED, "KEYS",
     "one row for each value of comm, pid, tid, tgid, dso, sym, srcline, srcfile, cpu or trace (default: "
     "comm,dso,sym); for branches also dso_from, symbol_from, srcline_from, addr_from, the same with _to, "
     "mispredict, cycles, abort and in_tx",
     .string = &sort_list},
    {'n', "show-nr-samples", .help = "add a column of sample counts", .flag = &printing.shows_samples},
    {0, "show-total-period", .help = "add a column of event counts", .flag = &printing.shows_period},
    {'G', "inverted", .help = "start call graphs at the callers", .flag = &is_inverted},
    {0, "children", .help = "count each sample for its callers too; --no-children does not",
     .flag = &summing.children},
    {0, "max-stack", VALUE_REQUIRED, "N", "use the innermost N frames of each stack",
     .parse = parse_max_stack},
    {0, "percent-limit", VALUE_REQUIRED, "PERCENT", "leave out rows and calls below this",
     .parse = parse_percent_limit},
    {0, "group", .help = "show events side by side, even if they were no group", .parse = parse_group},
    {0, "no-group", .help = "show each event of a group by itself", .parse = parse_no_group},
    {0},
};

const struct option table_style_options[] = {
    {'t', "field-separator", VALUE_REQUIRED, "TEXT", "put this between columns", .parse = parse_separator},
    {'g', "call-graph", VALUE_OPTIONAL, "STYLE",
     "a list of graph|fractal|flat|folded|none, THRESHOLD, LIMIT, caller|callee, function|address and "
     "percent|period|count (default: graph,0.5,function,percent)",
     .parse = parse_call_graph},
    {0, "no-call-graph", .help = "the same as -g none", .parse = parse_no_call_graph},
    {0, "percentage", VALUE_REQUIRED, "KIND",
     "absolute: of all samples; relative: of those that pass the filters", .parse = parse_percentage},
    {'b', "branch-stack", .help = "sum branches in place of samples (default, where they were recorded)",
     .parse = parse_branch_stack},
    {0, "no-branch-stack", .help = "sum the samples themselves", .parse = parse_no_branch_stack},
    {0, "branch-history", .help = "show the branches that led to the samples, as call graphs",
     .flag = &summing.history},
    {'q', "quiet", .help = "print only the rows", .flag = &printing.quiet},
    {0},
};

bool table_is_quiet(void)
{
    return printing.quiet;
}

bool table_needs_text(void)
{
    return printing.quiet || printing.separator;
}

const char *table_itrace(void)
{
    if (summing.branches || summing.history || reading_filters()->branches)
        return ITRACE_BRANCH_STACKS;
    return are_graphs_requested ? ITRACE_CALL_STACKS : ITRACE_DEFAULT;
}

static bool settle_branch_mode(const struct recording *recording, struct profile_options *settled,
                               struct outcome *outcome)
{
    bool has_branches = false;
    bool has_history = false;
    ARRAY_FOR_EACH (event, &recording->events) {
        has_branches |= event_has_branch_call_stacks(*event) || event_has_branch_history(*event);
        has_history |= event_has_branch_history(*event);
        if (settled->history && (*event)->looks_ahead)
            return fail(&outcome->error,
                        "%s has the branches after each sample, from look-ahead, and so no history; use -b, "
                        "or record with --branch-source emulator",
                        recording->path);
    }
    if ((settled->branches || settled->history) && !has_branches)
        return fail(&outcome->error, "%s has no branch stacks; %s to get them", recording->path,
                    recording_has_coresight(recording) ? "add l to --itrace" : "record with -b");
    settled->branches = !settled->history && (is_branch_mode_chosen ? settled->branches : has_history);
    settled->by_address |= settled->history;
    if (settled->branches) {
        if (are_graphs_requested)
            notice(outcome->notices,
                   "branches have no call graphs; try --no-branch-stack or --branch-history");
        settled->children = settled->graphs = false;
    }
    return true;
}

static const char *default_sort_list(const struct recording *recording, const struct profile_options *settled)
{
    if (settled->branches)
        return "comm,dso_from,symbol_from,symbol_to,cycles";
    return settled->history ? "srcline,symbol,dso" : sort_order_default(recording);
}

static bool check_sort_keys(const struct profile_options *settled, struct error *error)
{
    for (size_t at = 0; at < settled->sort.count && !settled->branches; at++)
        if (settled->sort.keys[at]->scope != SCOPE_SAMPLE)
            return fail(error, "'%s' is a key of branches, and needs -b", settled->sort.keys[at]->name);
    return true;
}

static bool recording_has_cpus(const struct recording *recording)
{
    ARRAY_FOR_EACH (event, &recording->events)
        if ((*event)->attr.sample_type & PERF_SAMPLE_CPU)
            return true;
    return false;
}

bool table_settle(const struct recording *recording, struct profile_options *settled,
                  struct report_options *style, struct outcome *outcome)
{
    *settled = summing;
    *style = printing;
    if (!settle_branch_mode(recording, settled, outcome))
        return false;
    if (settled->history) {
        settled->children &= recording_has_stacks(recording);
    } else if (!recording_has_stacks(recording)) {
        if (are_graphs_requested && !settled->branches)
            notice(outcome->notices, "%s has no call stacks; %s to get them", recording->path,
                   recording_has_coresight(recording) ? "add g to --itrace" : "record with -g");
        settled->children = settled->graphs = false;
    }
    if (is_inverted || !is_order_chosen)
        settled->order = is_inverted || settled->children ? CALLER_FIRST : CALLEE_FIRST;

    /* As in perf, "+cpu" adds to the default keys. */
    const bool adds = sort_list && *sort_list == '+';
    if ((!sort_list || adds) &&
        !sort_order_parse(&settled->sort, default_sort_list(recording, settled), &outcome->error))
        return false;
    if (sort_list && !(sort_order_parse(&settled->sort, sort_list + adds, &outcome->error) &&
                       check_sort_keys(settled, &outcome->error)))
        return fail_in_context(&outcome->error, "--sort");
    if (settled->sort.facts & FACT_CPU && !recording_has_cpus(recording))
        notice(outcome->notices, "the samples of %s have no CPU; record with --sample-cpu", recording->path);

    style->takes_any_length = reading_is_forced();
    style->filters = reading_filters();
    style->graph.separator = style->separator ? style->separator : ";";
    style->graph.omits_top = settled->sort.keys[0]->fact == FACT_SYMBOL && !settled->history;
    return true;
}
