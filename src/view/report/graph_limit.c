#include "view/report/graph_limit.h"

#include "profile/rows/tally.h"

enum { FREE_TEXT = 256 << 20, TEXT_PER_SAMPLE = 64 << 10 };

enum { SHORTEST_LINE = 13 }; /* a tree's margin, and the newline */

uint64_t graph_limit_bytes(uint64_t sample_count)
{
    return FREE_TEXT + sample_count * TEXT_PER_SAMPLE;
}

bool graph_limit_fail(struct error *error)
{
    return fail(error, "the call graphs take more than 256 MiB, and 64 KiB for each sample; "
                       "--no-children or --max-stack shortens them, and -f lifts the limit");
}

/* Whether every place has a row, whose tree shows all that passes the threshold. */
static bool shows_every_caller(const struct profile_options *summing, const struct report_options *printing)
{
    const unsigned finer = FACTS_OF_SOURCE | FACT_DISPLACEMENT;
    return summing->graphs && summing->children && !summing->by_address && !summing->history &&
           (summing->sort.facts & (FACT_SYMBOL | finer)) == FACT_SYMBOL &&
           printing->graph.layout == GRAPH_TREE && !printing->graph.limit && !printing->row_limit &&
           printing->percent_limit <= 0;
}

/* Until a tree is finished, its leaves have the sums. */
static bool is_leaf(const struct stack_node *node)
{
    return node->length && node->steps[node->length - 1] & STEP_SAMPLED;
}

/* A caller's graph has a line for each later caller in a leaf that passes the threshold. */
static uint64_t fewest_lines(const struct tally *tally, uint64_t least_period)
{
    AUTO_FREE bool *is_counted = NEW_ARRAY(bool, tally->places.count);
    uint64_t lines = 0;
    ARRAY_FOR_EACH (node, &tally->stacks.nodes) {
        if (!is_leaf(node) || node->sum.period < least_period)
            continue;
        for (size_t at = 0; at + 2 < node->length; at++) {
            lines += is_counted[node->steps[at]] ? 0 : node->length - at - 2;
            is_counted[node->steps[at]] = true;
        }
    }
    return lines;
}

static bool run_check(const struct tally_check *check, const struct recording *recording,
                      struct tally *const *tallies, size_t count, struct error *error)
{
    const struct report_options *options = ((const struct graph_limit_check *)check)->options;
    if (options->takes_any_length || recording->events.count != 1 ||
        !shows_every_caller(tallies[0]->options, options))
        return true;
    struct sum whole = {0};
    for (size_t at = 0; at < count; at++) {
        sum_add(&whole, tallies[at]->rejected[0]);
        ARRAY_FOR_EACH (node, &tallies[at]->stacks.nodes)
            if (is_leaf(node))
                sum_add(&whole, node->sum);
    }
    const uint64_t least_period = graph_threshold(&options->graph, whole.period).least_period;
    for (size_t at = 0; at < count; at++) /* not their sum, since a caller may be in several */
        if (fewest_lines(tallies[at], least_period) * SHORTEST_LINE > graph_limit_bytes(whole.samples))
            return graph_limit_fail(error);
    return true;
}

struct graph_limit_check graph_limit_check_for(const struct report_options *options)
{
    return (struct graph_limit_check){{run_check}, options};
}
