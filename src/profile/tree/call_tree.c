#include "profile/tree/call_tree.h"

#include "base/bucket_sort.h"
#include "base/sort.h"
#include "base/workers.h"
#include "profile/tree/call_tree_part.h"

struct tree_sink {
    struct sink sink;
    const struct call_tree_options *options;
    struct call_tree_part *part;
    ARRAY(struct tree_sample) timeline; /* `stack` is the part's number, and `thread` is not set */
};

void call_tree_deinit(struct call_tree *tree)
{
    ARRAY_FREE(&tree->frames);
    ARRAY_FREE(&tree->threads);
    ARRAY_FREE(&tree->nodes);
    ARRAY_FREE(&tree->stacks);
    ARRAY_FREE(&tree->timeline);
    arena_deinit(&tree->names);
}

static void take_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    (void)output;
    struct tree_sink *worker = CONTAINER_OF(sink, struct tree_sink, sink);
    const struct call_tree_options *options = worker->options;
    if (options->event && sample->event != options->event)
        return;
    const struct sample_fields *fields = &sample->fields;
    struct tree_thread thread = {.event = sample->event, .name = sample->comm};
    if (options->thread_ids) {
        thread.pid = fields->pid;
        thread.tid = fields->tid;
    }
    const uint32_t leaf = call_tree_part_add(worker->part, &thread, sample);
    if (options->timeline)
        ARRAY_PUSH(&worker->timeline, (struct tree_sample){fields->time, fields->period, .stack = leaf});
}

static bool sample_before(const struct tree_sample *a, const struct tree_sample *b)
{
    if (a->thread != b->thread)
        return a->thread < b->thread;
    if (a->time != b->time)
        return a->time < b->time;
    return a->stack != b->stack ? a->stack < b->stack : a->period < b->period;
}

DEFINE_SORT(sort_samples, struct tree_sample, sample_before);

static inline size_t thread_of(const struct tree_sample *sample)
{
    return sample->thread;
}

DEFINE_GROUPED_SORT(sort_by_thread, struct tree_sample, thread_of, sort_samples);

static void merge_timelines(struct call_tree *tree, struct sink *const *sinks, size_t count)
{
    ARRAY(struct tree_sample) all = {0};
    for (size_t at = 0; at < count; at++) {
        struct tree_sink *worker = CONTAINER_OF(sinks[at], struct tree_sink, sink);
        ARRAY_RESERVE(&all, worker->timeline.count);
        ARRAY_FOR_EACH (sample, &worker->timeline) {
            sample->stack = worker->part->merged[sample->stack];
            sample->thread = tree->stacks.items[sample->stack].thread;
            ARRAY_PUSH(&all, *sample);
        }
        ARRAY_FREE(&worker->timeline);
    }
    ARRAY_RESERVE(&tree->timeline, all.count);
    tree->timeline.count = all.count;
    sort_by_thread(tree->timeline.items, all.items, all.count, tree->threads.count);
    ARRAY_FREE(&all);
}

bool call_tree_read(struct call_tree *tree, struct session *session, const struct filter *filter,
                    const struct call_tree_options *options, struct error *error)
{
    const size_t count = workers_count();
    AUTO_FREE struct sink **sinks = NEW_ARRAY(struct sink *, count);
    AUTO_FREE struct call_tree_part **parts = NEW_ARRAY(struct call_tree_part *, count);
    for (size_t at = 0; at < count; at++) {
        struct tree_sink *worker = NEW(struct tree_sink);
        worker->sink.take_sample = take_sample;
        worker->options = options;
        worker->part = parts[at] = call_tree_part_create(options->detail, options->thread_ids);
        sinks[at] = &worker->sink;
    }
    const struct pass pass = {
        .sinks = sinks,
        .sink_count = count,
        .filter = filter,
        .stacks = true,
        .inlines = true,
        .lines = options->detail == DETAIL_LINES,
        .coarse = true,
    };
    const bool succeeded = session_run(session, &pass, error);
    if (succeeded) {
        call_tree_merge(tree, parts, count);
        merge_timelines(tree, sinks, count);
    }
    for (size_t at = 0; at < count; at++) {
        struct tree_sink *worker = CONTAINER_OF(sinks[at], struct tree_sink, sink);
        call_tree_part_destroy(worker->part);
        ARRAY_FREE(&worker->timeline);
        free(worker);
    }
    return succeeded;
}
