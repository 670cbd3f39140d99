/*
 * Most rows of a large profile are single unnamed addresses, or pairs of them, that tie in weight. Comparing
 * their keys would take longer than summing the samples. So rows that differ only in such addresses form one
 * kind, the few kinds are ordered by their keys, and the rows by numbers alone.
 */
#include "profile/rows/ranking.h"

#include "base/sort.h"
#include "base/workers.h"
#include "profile/rows/text_sort.h"

enum { LEAST_FOR_WORKERS = 4096, KINDS_IN_CACHE = 2048 }; /* with the names that they are compared by */

struct kind {
    struct subject key;
    const struct row *specimen;
    uint32_t rank;
};

DEFINE_TABLE(kind_table, struct kind, subject_hash, subjects_equal);

struct ranked_kind {
    struct kind *kind;
    const struct sort_order *order;
};

struct contender {
    uint64_t weight; /* of the leading member */
    uint64_t source; /* the offset that a branch comes from */
    uint64_t offset;
    uint32_t kind; /* its index at first, and then its rank */
    uint32_t row;
    const struct contest *tie_breaker; /* NULL where the weight is all that is measured */
};

/* What tells rows of equal weight apart, gathered so that a comparison need not visit them. */
struct tie_facts {
    const struct context *context;
    uint64_t self; /* of the first member */
    uint16_t height;
};

struct contest {
    struct job job;
    const struct section *section;
    const struct profile_options *options;
    struct kind_table kinds;
    struct branch_facts_table sources; /* of the kinds */
    struct arena arena;
    struct ranked_kind *ranked_kinds;
    struct contender *contenders;
    struct tie_facts *ties; /* by row */
    size_t part_count;
};

static inline bool kind_ranks_before(const struct ranked_kind *a, const struct ranked_kind *b)
{
    return sort_order_compare(a->order, &a->kind->key, &b->kind->key) < 0;
}

DEFINE_SORT(sort_kinds, struct ranked_kind, kind_ranks_before);

/* Rows of equal Children are often one chain of calls. They stay together, in the order of the graphs. */
static int compare_in_chain(const struct profile_options *options, const struct tie_facts *a,
                            const struct tie_facts *b)
{
    if (a->context != b->context)
        return sort_order_compare(&options->sort, &(struct subject){.context = a->context},
                                  &(struct subject){.context = b->context});
    const int difference = COMPARE(a->height, b->height);
    return options->order == CALLER_FIRST ? -difference : difference;
}

/* For rows of equal weight. */
static int compare_measures(const struct contest *contest, uint32_t first, uint32_t second)
{
    const struct profile_options *options = contest->options;
    const struct row *rows = contest->section->rows.items;
    const struct tie_facts *a = &contest->ties[first];
    const struct tie_facts *b = &contest->ties[second];
    const size_t member_count = contest->section->members.count;
    int difference = options->children && options->graphs ? compare_in_chain(options, a, b) : 0;
    difference = difference ? difference : COMPARE(b->self, a->self);
    for (size_t at = 1; at < member_count && !difference; at++)
        difference = COMPARE(rows[second].shares[at].self.period, rows[first].shares[at].self.period);
    return difference;
}

static inline bool ranks_before(const struct contender *a, const struct contender *b)
{
    if (a->weight != b->weight)
        return a->weight > b->weight;
    const int difference = a->tie_breaker ? compare_measures(a->tie_breaker, a->row, b->row) : 0;
    if (difference)
        return difference < 0;
    if (a->kind != b->kind)
        return a->kind < b->kind;
    return a->source != b->source ? a->source < b->source : a->offset < b->offset;
}

DEFINE_SORT(sort_contenders, struct contender, ranks_before);

static struct subject kind_of(struct contest *contest, struct subject subject)
{
    if (!subject.place.symbol)
        subject.place.offset = subject.place.offset != 0; /* 0 has a shorter label */
    if (subject.branch && !subject.branch->from.symbol) {
        struct branch_facts source = *subject.branch;
        source.from.offset = source.from.offset != 0;
        subject.branch = branch_facts_intern(&contest->sources, &contest->arena, &source);
    }
    return subject;
}

static void enter_rows(struct contest *contest)
{
    const struct section *section = contest->section;
    const bool has_more_measures = contest->options->children || section->members.count > 1;
    const bool has_addresses = contest->options->branches || contest->options->sort.facts & FACTS_OF_ADDRESS;
    const size_t lead = section_lead(section);
    contest->contenders = NEW_ARRAY(struct contender, section->rows.count);
    contest->ties = has_more_measures ? NEW_ARRAY(struct tie_facts, section->rows.count) : NULL;
    for (uint32_t at = 0; at < section->rows.count; at++) {
        const struct row *row = &section->rows.items[at];
        const struct subject key = kind_of(contest, row->key);
        if (!has_addresses) /* so no two rows are of one kind */
            ARRAY_PUSH(&contest->kinds, (struct kind){.key = key});
        struct kind *kind =
            has_addresses ? kind_table_intern(&contest->kinds, &key, NULL) : &ARRAY_LAST(&contest->kinds);
        kind->specimen = row;
        if (has_more_measures)
            contest->ties[at] = (struct tie_facts){row->key.context, row->shares->self.period,
                                                   row->stacks ? row->stacks->height : 0};
        contest->contenders[at] = (struct contender){
            .weight = share_weight(&row->shares[lead], contest->options),
            .source = row->key.branch ? row->key.branch->from.offset : 0,
            .offset = row->key.place.offset,
            .kind = (uint32_t)(kind - contest->kinds.items),
            .row = at,
            .tie_breaker = has_more_measures ? contest : NULL,
        };
    }
}

static size_t part_start(const struct contest *contest, size_t count, size_t part)
{
    return count * part / contest->part_count;
}

static void sort_part_of_kinds(struct job *job, size_t part)
{
    const struct contest *contest = CONTAINER_OF(job, struct contest, job);
    const size_t count = contest->kinds.count;
    const size_t start = part_start(contest, count, part);
    const size_t end = part_start(contest, count, part + 1);
    for (size_t at = start; at < end; at += KINDS_IN_CACHE)
        sort_kinds(contest->ranked_kinds + at, MIN(KINDS_IN_CACHE, end - at));
    sort_kinds(contest->ranked_kinds + start, end - start);
}

static void sort_part_of_rows(struct job *job, size_t part)
{
    const struct contest *contest = CONTAINER_OF(job, struct contest, job);
    const size_t count = contest->section->rows.count;
    const size_t start = part_start(contest, count, part);
    const size_t end = part_start(contest, count, part + 1);
    for (size_t at = start; at < end; at++)
        contest->contenders[at].kind = contest->kinds.items[contest->contenders[at].kind].rank;
    sort_contenders(contest->contenders + start, end - start);
}

/* Returns false, and sorts nothing, unless the first key is a trace that all the kinds have. */
static bool sort_kinds_by_trace(struct contest *contest)
{
    const struct sort_order *order = &contest->options->sort;
    const size_t count = contest->kinds.count;
    if (!order->count || order->keys[0]->fact != FACT_TRACE)
        return false;
    AUTO_FREE struct sorted_text *traces = NEW_ARRAY(struct sorted_text, count);
    for (size_t at = 0; at < count; at++) {
        traces[at] = (struct sorted_text){.text = contest->kinds.items[at].key.context->trace, .number = at};
        if (!traces[at].text)
            return false;
    }
    text_sort(traces, count, contest->part_count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        for (; end < count && traces[end].text == traces[start].text; end++)
            contest->ranked_kinds[end].kind = &contest->kinds.items[traces[end].number];
        sort_kinds(contest->ranked_kinds + start, end - start);
    }
    return true;
}

static void rank_kinds(struct contest *contest)
{
    const size_t count = contest->kinds.count;
    contest->ranked_kinds = NEW_ARRAY(struct ranked_kind, count);
    for (size_t at = 0; at < count; at++)
        contest->ranked_kinds[at] = (struct ranked_kind){&contest->kinds.items[at], &contest->options->sort};
    if (!sort_kinds_by_trace(contest)) {
        contest->job.run = sort_part_of_kinds;
        workers_run(&contest->job, contest->part_count);
        sort_kinds(contest->ranked_kinds, count);
    }
    for (uint32_t at = 0; at < count; at++)
        contest->ranked_kinds[at].kind->rank = at;
    free(contest->ranked_kinds);
}

void ranking_make(struct section *section, const struct profile_options *options)
{
    const size_t count = section->rows.count;
    struct contest contest = {
        .section = section,
        .options = options,
        .part_count = count < LEAST_FOR_WORKERS ? 1 : workers_count(),
    };
    enter_rows(&contest);
    rank_kinds(&contest);
    contest.job.run = sort_part_of_rows;
    workers_run(&contest.job, contest.part_count);
    sort_contenders(contest.contenders, count);

    section->ranking = NEW_ARRAY(const struct row *, count);
    for (size_t at = 0; at < count; at++)
        section->ranking[at] = &section->rows.items[contest.contenders[at].row];
    ARRAY_FOR_EACH (kind, &contest.kinds)
        ARRAY_PUSH(&section->specimens, kind->specimen);
    free(contest.contenders);
    free(contest.ties);
    kind_table_deinit(&contest.kinds);
    branch_facts_table_deinit(&contest.sources);
    arena_deinit(&contest.arena);
}
