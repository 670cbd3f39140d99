/* The rows of one event, or of one group of events side by side. */
#pragma once

#include "base/arena.h"
#include "profile/options.h"
#include "profile/sum.h"

/* One event's part in one row. */
struct share {
    struct sum self;
    uint64_t children; /* the period of the samples in the row or in what it called, each counted once */
};

/* Where a row appears in the stack trees of its profile. */
struct visit {
    uint32_t node;
    uint8_t tree;

    /* If set, `node` is a leaf that was sampled in the row, and `position` counts from the root to the row's
     * first step, or is NO_POSITION. If not, the row first appears at that position within `node`. */
    bool is_sampled;
    uint16_t position;
};

enum { NO_POSITION = UINT16_MAX };

/* What a row's graph is built from. Only a section's first event has graphs. */
struct row_stacks {
    struct {
        struct visit *items; /* `first` alone, or else as many on the heap as the next power of two */
        uint32_t count;
    } visits;
    struct visit first; /* most rows of a large profile have no other */
    uint16_t height;    /* the longest path in the graph */
};

struct row {
    struct subject key;
    struct share *shares;      /* one for each member of the section */
    struct row_stacks *stacks; /* NULL without a graph */
};

static inline uint64_t subject_hash(const struct subject *subject)
{
    return hash_word(place_hash(&subject->place), (uintptr_t)subject->context + (uintptr_t)subject->branch);
}

static inline bool subjects_equal(const struct subject *a, const struct subject *b)
{
    return a->context == b->context && a->branch == b->branch && places_equal(&a->place, &b->place);
}

DEFINE_TABLE(row_table, struct row, subject_hash, subjects_equal);

struct member {
    const struct event *event;
    struct sum kept;
    struct sum rejected;         /* by a filter on the thread or the code */
    uint64_t branch_stack_count; /* where the sums above count branches: the samples that held them */
};

struct section {
    ARRAY(struct member) members;
    struct row_table rows;
    const struct row **ranking; /* the rows, heaviest first */

    /* The rows, but just one of any that differ only in unnamed addresses. */
    ARRAY(const struct row *) specimens;
    struct arena arena;
};

void section_deinit(struct section *section);

/* Adds the row if it is missing, which moves the others. The subject holds only the facts that are sorted by.
 */
struct row *section_row(struct section *section, const struct subject *subject);

/* Starts to fetch what section_row() will read first. */
__attribute__((always_inline)) static inline void section_prefetch(const struct section *section,
                                                                   const struct subject *subject)
{
    const struct table_index *index = &section->rows.index;
    if (index->size)
        __builtin_prefetch(table_index_home(index, subject_hash(subject)));
}

/* For a walk down the ranking, whose rows lie anywhere: starts to fetch those a little after this one. */
__attribute__((always_inline)) static inline void section_prefetch_ranks(const struct section *section,
                                                                         size_t rank)
{
    enum { TRACE_LEAD = 4, PARTS_LEAD = 8, ROW_LEAD = 12, CACHE_LINE = 64 };
    if (rank + ROW_LEAD >= section->rows.count)
        return;
    __builtin_prefetch(&section->ranking[rank + ROW_LEAD]->key);
    __builtin_prefetch(&section->ranking[rank + ROW_LEAD]->shares);
    __builtin_prefetch(section->ranking[rank + PARTS_LEAD]->shares);
    __builtin_prefetch(section->ranking[rank + PARTS_LEAD]->key.branch);
    __builtin_prefetch(section->ranking[rank + PARTS_LEAD]->key.context);
    const char *trace = section->ranking[rank + TRACE_LEAD]->key.context->trace;
    if (trace) {
        __builtin_prefetch(trace);
        __builtin_prefetch((const void *)((uintptr_t)trace + CACHE_LINE));
    }
}

void section_add_visit(struct section *section, struct row *row, struct visit visit, uint16_t height);

/* Whether or not they passed the filter. */
bool section_has_samples(const struct section *section);

/* The member that rows are ranked by: the first that has samples. */
size_t section_lead(const struct section *section);

/* The period by which a row is ranked and limited. */
static inline uint64_t share_weight(const struct share *share, const struct profile_options *options)
{
    return options->children ? share->children : share->self.period;
}
