/*
 * A file is laid out as: header, ids, attributes, the features that are known at the start, data, feature
 * table, the features that are known at the end. The format wants only the table behind the data, and the
 * table is small, so it moves along with every write.
 */
#include "perfdata/writer.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "library/zstd.h"
#include "perfdata/writer_features.h"
#include "perfdata/writer_target.h"

enum { PENDING_LIMIT = 1 << 20, BITS_IN_WORD = 64 };

static const uint64_t magic = 0x32454c4946524550; /* "PERFILE2" in little-endian order */

struct header {
    uint64_t magic;
    uint64_t size;
    uint64_t attr_entry_size;
    struct file_section attrs;
    struct file_section data;
    struct file_section event_types;
    uint64_t feature_bits[FEATURE_LIMIT / BITS_IN_WORD];
};

struct writer {
    char *name;
    struct writer_target target;
    struct header header; /* as it is in the file */
    struct feature_set features;
    struct file_section sections[FEATURE_LIMIT]; /* the offset is 0 for a feature that is not in the file */
    size_t table_size;                           /* of the feature table that is in the file */
    uint64_t size;

    struct text pending; /* the next bytes of the data */
    struct text frame;   /* records that wait to be compressed */
    ZSTD_CCtx *compressor;
    int compression_level;
    uint64_t round_size;
    struct {
        uint64_t in_frame, pending, written;
    } sample_counts;
    uint64_t first_sample_time;
    uint64_t last_sample_time;
};

static bool write_at(struct writer *writer, uint64_t offset, const void *data, size_t size,
                     struct error *error)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written =
            pwrite(writer->target.descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return fail_with_errno(error, "cannot write %s", writer->name);
    }
    return true;
}

/* Appends the table of the features that have a place, and marks them in `header`. */
static void put_feature_table(struct writer *writer, struct header *header)
{
    for (size_t feature = 0; feature < FEATURE_LIMIT; feature++) {
        if (!writer->sections[feature].offset)
            continue;
        header->feature_bits[feature / BITS_IN_WORD] |= (uint64_t)1 << feature % BITS_IN_WORD;
        text_append(&writer->pending, &writer->sections[feature], sizeof(struct file_section));
    }
}

/*
 * Adds the pending bytes to the data, followed by a new feature table and by `late_features`. All that lies
 * past the old table is written first: if that fails, the file is as valid as before. While the old table is
 * overwritten, the header claims none.
 */
static bool extend_file(struct writer *writer, const struct text *late_features, struct error *error)
{
    struct text *bytes = &writer->pending;
    const uint64_t end = writer->header.data.offset + writer->header.data.size;
    struct header without_table = writer->header;
    memset(without_table.feature_bits, 0, sizeof without_table.feature_bits);
    struct header extended = without_table;
    extended.data.size += bytes->count;
    put_feature_table(writer, &extended);
    const size_t table_size = bytes->count - (size_t)(extended.data.size - writer->header.data.size);
    text_append(bytes, late_features->items, late_features->count);

    const size_t overlap = writer->table_size;
    if (!write_at(writer, end + overlap, bytes->items + overlap, bytes->count - overlap, error)) {
        const int ignored = ftruncate(writer->target.descriptor, (off_t)writer->size);
        (void)ignored;
        const size_t length = strlen(error->message);
        if (writer->header.data.size)
            snprintf(error->message + length, sizeof error->message - length,
                     "; it holds what was recorded until then");
        return false;
    }
    writer->header = extended;
    writer->table_size = table_size;
    writer->size = end + bytes->count;
    return write_at(writer, 0, &without_table, sizeof without_table, error) &&
           write_at(writer, end, bytes->items, overlap, error) &&
           write_at(writer, 0, &extended, sizeof extended, error);
}

static bool extend_stream(struct writer *writer, struct error *error)
{
    writer->size += writer->pending.count;
    return file_write_all(writer->target.descriptor, writer->pending.items, writer->pending.count, error) ||
           fail_in_context(error, "%s", writer->name);
}

static bool flush(struct writer *writer, struct error *error)
{
    const bool written = writer->target.is_stream ? extend_stream(writer, error)
                                                  : extend_file(writer, &(struct text){0}, error);
    writer->pending.count = 0;
    writer->sample_counts.written += written ? writer->sample_counts.pending : 0;
    writer->sample_counts.pending = 0;
    return written;
}

/* Appends the body of `feature` to `output`, which begins at `offset` in the file. */
static void place_feature(struct writer *writer, enum feature feature, struct text *output, uint64_t offset)
{
    const struct text *body = &writer->features.bodies[feature];
    if (!writer->features.present[feature])
        return;
    writer->sections[feature] = (struct file_section){offset + output->count, body->count};
    text_append(output, body->items, body->count);
}

static bool start_file(struct writer *writer, const struct recording *description, struct error *error)
{
    const uint32_t attr_size = smallest_attr_size(description);
    struct header *header = &writer->header;
    *header =
        (struct header){magic, sizeof *header, .attr_entry_size = attr_size + sizeof(struct file_section)};
    AUTO_TEXT struct text front = {0};
    text_repeat(&front, '\0', sizeof *header);

    struct file_section ids = {.offset = front.count};
    ARRAY_FOR_EACH (event, &description->events)
        put_ids(&front, *event);
    header->attrs = (struct file_section){front.count, description->events.count * header->attr_entry_size};
    ARRAY_FOR_EACH (event, &description->events) {
        ids = (struct file_section){ids.offset + ids.size, (*event)->ids.count * sizeof(uint64_t)};
        put_attr(&front, *event, attr_size);
        text_append(&front, &ids, sizeof ids);
    }
    for (enum feature feature = 1; feature < FEATURE_LIMIT; feature++)
        place_feature(writer, feature, &front, 0);
    text_repeat(&front, '\0', -front.count % sizeof(uint64_t));
    header->data.offset = writer->size = front.count;

    put_file_preamble(&writer->pending, description, &writer->features);
    return write_at(writer, 0, front.items, front.count, error) && flush(writer, error);
}

/* Nothing is written before the first round, so that writer_discard() leaves no trace. */
static bool start_stream(struct writer *writer, const struct recording *description, struct error *error)
{
    put_u64(&writer->pending, magic);
    put_u64(&writer->pending, 2 * sizeof(uint64_t));
    return put_pipe_preamble(&writer->pending, description, &writer->features, error);
}

struct writer *writer_create(const char *path, const struct recording *description, int compression_level,
                             struct error *error)
{
    struct writer *writer = NEW(struct writer);
    writer->name = string_copy(strcmp(path, "-") == 0 ? "standard output" : path);
    writer->compression_level = compression_level;
    writer->compressor = compression_level ? memory_check(ZSTD_createCCtx()) : NULL;
    feature_set_describe(&writer->features, description, compression_level);
    if (!writer_target_open(&writer->target, path, error)) {
        writer_destroy(writer);
        return NULL;
    }
    if (writer->target.is_stream ? start_stream(writer, description, error)
                                 : start_file(writer, description, error))
        return writer;
    writer_discard(writer);
    return NULL;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    writer_target_close(&writer->target);
    feature_set_deinit(&writer->features);
    text_deinit(&writer->pending);
    text_deinit(&writer->frame);
    ZSTD_freeCCtx(writer->compressor);
    free(writer->name);
    free(writer);
}

void writer_discard(struct writer *writer)
{
    writer_target_undo(&writer->target);
    writer_destroy(writer);
}

/* Makes the waiting records one zstd frame in one record. Those that would not fit in one stay as they are.
 */
static void close_frame(struct writer *writer)
{
    struct text *frame = &writer->frame;
    struct text *output = &writer->pending;
    if (!frame->count)
        return;
    struct perf_event_header header = {.type = RECORD_COMPRESSED};
    ARRAY_RESERVE(output, UINT16_MAX);
    char *record = output->items + output->count;
    const size_t size =
        ZSTD_compressCCtx(writer->compressor, record + sizeof header, UINT16_MAX - sizeof header,
                          frame->items, frame->count, writer->compression_level);
    if (ZSTD_isError(size)) {
        text_append(output, frame->items, frame->count);
    } else {
        header.size = (uint16_t)(sizeof header + size);
        memcpy(record, &header, sizeof header);
        output->count += header.size;
    }
    frame->count = 0;
    writer->sample_counts.pending += writer->sample_counts.in_frame;
    writer->sample_counts.in_frame = 0;
}

/* The index is a count, and then where each record lies without its trace. */
static void index_trace(struct writer *writer, const struct record *record)
{
    struct text *index = feature_set_add(&writer->features, FEATURE_AUXTRACE);
    if (!index->count)
        put_u64(index, 0);
    put_u64(index, writer->header.data.offset + writer->header.data.size + writer->pending.count);
    put_u64(index, load_u16(record->data + offsetof(struct perf_event_header, size), ORDER_HOST));
    const uint64_t count = index->count / sizeof(struct file_section);
    memcpy(index->items, &count, sizeof count);
}

bool writer_add(struct writer *writer, const struct record *record, struct error *error)
{
    if (record->type == PERF_RECORD_SAMPLE && record->time) {
        if (!writer->first_sample_time || record->time < writer->first_sample_time)
            writer->first_sample_time = record->time;
        writer->last_sample_time = MAX(writer->last_sample_time, record->time);
    }
    const bool is_trace = record->type == RECORD_AUXTRACE; /* perf seeks to it, so it is never compressed */
    if (is_trace || writer->frame.count + record->size > EXPANDED_SIZE_LIMIT)
        close_frame(writer);
    if (is_trace && !writer->target.is_stream)
        index_trace(writer, record);
    text_append(writer->compressor && !is_trace ? &writer->frame : &writer->pending, record->data,
                record->size);
    *(writer->compressor ? &writer->sample_counts.in_frame : &writer->sample_counts.pending) +=
        record->type == PERF_RECORD_SAMPLE;
    writer->round_size += record->size;
    return writer->pending.count < PENDING_LIMIT || flush(writer, error);
}

void writer_add_build_id(struct writer *writer, const struct recorded_file *file)
{
    put_build_id(writer->target.is_stream ? &writer->pending
                                          : feature_set_add(&writer->features, FEATURE_BUILD_ID),
                 file);
}

bool writer_end_round(struct writer *writer, struct error *error)
{
    close_frame(writer);
    if (writer->round_size)
        put_record_end(&writer->pending, put_record_start(&writer->pending, RECORD_FINISHED_ROUND, 0));
    writer->round_size = 0;
    return !writer->pending.count || flush(writer, error);
}

bool writer_finish(struct writer *writer, struct error *error)
{
    if (!writer_end_round(writer, error))
        return false;
    if (writer->target.is_stream)
        return true;
    struct text *times = feature_set_add(&writer->features, FEATURE_SAMPLE_TIME);
    put_u64(times, writer->first_sample_time);
    put_u64(times, writer->last_sample_time);

    uint64_t table_end = writer->header.data.offset + writer->header.data.size;
    for (size_t feature = 0; feature < FEATURE_LIMIT; feature++)
        table_end += writer->features.present[feature] ? sizeof(struct file_section) : 0;
    AUTO_TEXT struct text late_features = {0};
    place_feature(writer, FEATURE_BUILD_ID, &late_features, table_end);
    place_feature(writer, FEATURE_AUXTRACE, &late_features, table_end);
    place_feature(writer, FEATURE_SAMPLE_TIME, &late_features, table_end);
    return extend_file(writer, &late_features, error);
}

uint64_t writer_round_size(const struct writer *writer)
{
    return writer->round_size;
}

uint64_t writer_size(const struct writer *writer)
{
    return writer->size;
}

uint64_t writer_sample_count(const struct writer *writer)
{
    return writer->sample_counts.written;
}
