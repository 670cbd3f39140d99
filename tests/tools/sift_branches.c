/* sift_branches INPUT OUTPUT ROOT FILTER: sends a recording of all branches through the recorder's software
 * filter, as if the hardware had just made it. The binaries lie under ROOT. */
#include <stdio.h>
#include <sys/stat.h>

#include "branch/filter.h"
#include "perfdata/encode.h"
#include "perfdata/reader.h"
#include "record/branch_sieve.h"
#include "record/output.h"

static struct error error;

static void require(bool succeeded)
{
    if (succeeded)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

static void feed(struct sink *sink, const struct record *record, const char *root)
{
    struct mmap_record map;
    if (record->type == RECORD_FINISHED_ROUND) {
        require(sink->end_pass(sink, &error));
    } else if (record->type == PERF_RECORD_MMAP2 && record_parse_mmap(record, &map)) {
        AUTO_FREE char *path = string_format("%s%s", root, map.path);
        struct stat status;
        if (stat(path, &status) == 0) {
            map.path = path;
            map.inode = status.st_ino;
        }
        AUTO_ENCODER struct encoder encoder = {.event = record->event, .time = record->time};
        require(sink_take(sink, encode_mmap(&encoder, &map), &error));
    } else if (record->type < RECORD_HEADER_ATTR) {
        require(sink_take(sink, *record, &error));
    }
}

int main(int count, char **arguments)
{
    uint64_t filter;
    require(count == 5 && branch_filter_parse(arguments[4], &filter, &error));
    struct notices *notices = notices_create();
    struct reader *reader =
        reader_open(arguments[1], (struct reader_options){.force = true}, notices, &error);
    require(reader);
    const struct recording *description = reader_recording(reader);
    struct output output;
    output_init(&output, writer_create(arguments[2], description, 0, &error));
    require(output.writer);
    struct branch_sieve *sieve = branch_sieve_create(&output.sink, description, NULL, 0);
    for (size_t at = 0; at < description->events.count; at++)
        branch_sieve_set(sieve, at, filter);

    for (struct batch *batch; reader_read(reader, &batch, &error) == READ_BATCH;
         reader_release(reader, batch))
        for (size_t at = 0; at < batch->count; at++)
            feed(branch_sieve_sink(sieve), &batch->records[at], arguments[3]);
    require(branch_sieve_finish(sieve, notices, &error) && writer_finish(output.writer, &error));

    for (const char *message; (message = notices_take(notices));)
        fprintf(stderr, "%s\n", message);
    branch_sieve_destroy(sieve);
    writer_destroy(output.writer);
    reader_close(reader);
    notices_destroy(notices);
    return EXIT_SUCCESS;
}
