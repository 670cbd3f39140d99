#include "view/report/rows.h"

#include <pthread.h>

#include "base/file.h"
#include "base/workers.h"
#include "view/report/graph_limit.h"

/* A batch ends when its rows and their graphs add up to this, so batches take about equal time. */
enum { BATCH_COST = 2048, FRAMES_PER_COST = 16 };

struct writer {
    struct job job;
    const struct profile *profile;
    const struct section *section;
    const struct columns *columns;
    struct graph_style style;
    uint64_t whole; /* of the leading member */
    size_t row_count;
    int output;

    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t claimed; /* rows */
    size_t written;
    bool failed; /* this and what follows belong to the worker whose turn it is */
    size_t room; /* for more text */
    struct error *error;
};

struct row_range {
    size_t start;
    size_t end;
};

static struct row_range claim_batch(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct row_range batch = {writer->claimed, writer->claimed};
    for (size_t cost = 0; cost < BATCH_COST && batch.end < writer->row_count; batch.end++) {
        const struct row_stacks *stacks = writer->section->ranking[batch.end]->stacks;
        cost += 1 + (stacks ? stacks->visits.count + stacks->height / FRAMES_PER_COST : 0);
    }
    writer->claimed = batch.end;
    pthread_mutex_unlock(&writer->lock);
    return batch;
}

static bool write_text(struct writer *writer, const struct text *text)
{
    if (text->count > writer->room)
        return graph_limit_fail(writer->error);
    writer->room -= text->count;
    return file_write_all(writer->output, text->items, text->count, writer->error);
}

/* Returns false once any write has failed. */
static bool write_in_turn(struct writer *writer, struct row_range batch, const struct text *text)
{
    pthread_mutex_lock(&writer->lock);
    while (writer->written != batch.start)
        pthread_cond_wait(&writer->turn_passed, &writer->lock);
    pthread_mutex_unlock(&writer->lock);

    const bool succeeded = !writer->failed && write_text(writer, text);
    writer->failed = !succeeded;

    pthread_mutex_lock(&writer->lock);
    writer->written = batch.end;
    pthread_cond_broadcast(&writer->turn_passed);
    pthread_mutex_unlock(&writer->lock);
    return succeeded;
}

static void write_batches(struct job *job, size_t index)
{
    (void)index;
    struct writer *writer = CONTAINER_OF(job, struct writer, job);
    struct graph_printer *graphs = graph_printer_create(writer->profile, &writer->style);
    AUTO_TEXT struct text text = {0};
    for (struct row_range batch; batch = claim_batch(writer), batch.start < batch.end;) {
        text.count = 0;
        for (size_t at = batch.start; at < batch.end && text.count <= writer->style.most_text; at++) {
            const struct row *row = writer->section->ranking[at];
            section_prefetch_ranks(writer->section, at);
            columns_print_row(writer->columns, row, &text);
            if (row->stacks)
                graph_print(graphs, row, writer->whole, &text);
        }
        if (!write_in_turn(writer, batch, &text))
            break;
    }
    graph_printer_destroy(graphs);
}

bool report_rows_write(const struct profile *profile, const struct section *section,
                       const struct columns *columns, const struct report_options *options, int output,
                       struct error *error)
{
    const size_t lead = section_lead(section);
    struct writer writer = {
        .job.run = write_batches,
        .profile = profile,
        .section = section,
        .columns = columns,
        .style = options->graph,
        .whole = member_whole(&section->members.items[lead], options).period,
        .output = output,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
        .error = error,
    };
    writer.row_count =
        rows_within_limits(section->ranking, section->rows.count, lead, writer.whole, profile, options);
    const uint64_t allowance = graph_limit_bytes(section->members.items[lead].kept.samples);
    const bool is_limited = profile->options.graphs && !options->takes_any_length;
    writer.room = writer.style.most_text = is_limited ? (size_t)MIN(allowance, SIZE_MAX) : SIZE_MAX;
    const bool is_small = !profile->options.graphs && writer.row_count <= BATCH_COST;
    workers_run(&writer.job, is_small ? 1 : workers_count());
    return !writer.failed;
}
