#include "perfdata/record_source.h"

#include "library/zstd.h"
#include "perfdata/dialects.h"
#include "perfdata/format.h"

enum {
    RUN_BYTES = 128 << 10,
    LARGEST_RECORD = 1 << 30, /* with the data that follows it */
    PREFETCH_DISTANCE = 4096,
    LARGEST_STEP = 1 << 20, /* of expansion, between two looks at its limit */
};

/* A few kilobytes of zstd can ask for minutes and gigabytes. The tightest real data, 64 KB copies of an idle
 * stack, expands about 4,000 times, and each of its records takes several bytes. */
enum { FREE_BYTES = 64 << 20, BYTES_PER_BYTE = 16384, FREE_RECORDS = 1 << 20, RECORDS_PER_BYTE = 16 };

struct record_source {
    struct input *input;
    const struct recording *recording;
    struct stream start; /* of the input */

    /* The compressed records of one input form one zstd stream, and a record may straddle two of them. */
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer compressed; /* in the input's block, which is not left while there is more to expand */
    bool expanding;
    uint64_t compressed_offset;
    struct stream expanded;
    struct expansion *expansion;
};

struct record_source *record_source_create(struct input *input, const struct recording *recording,
                                           struct expansion *expansion)
{
    struct record_source *source = NEW(struct record_source);
    source->input = input;
    source->start = input->stream;
    source->recording = recording;
    source->expansion = expansion;
    return source;
}

void record_source_retire(struct record_source *source)
{
    if (source->decompressor)
        ZSTD_freeDCtx(source->decompressor);
    source->decompressor = NULL;
    stream_deinit(&source->expanded);
    source->expanded = (struct stream){0};
}

void record_source_rewind(struct record_source *source)
{
    record_source_retire(source);
    source->expanding = false;
    source->input->stream = source->start;
    source->input->spent.size = 0;
}

void record_source_destroy(struct record_source *source)
{
    record_source_retire(source);
    input_close(source->input);
    free(source);
}

struct input *record_source_input(const struct record_source *source)
{
    return source->input;
}

/* Field by field: a literal would be built on the stack, and copying it would wait for its narrow stores. */
static inline void take_header(struct record *record, const uint8_t *data, enum byte_order order)
{
    record->data = data;
    record->event = NULL;
    record->time = 0;
    record->type = (uint16_t)MIN(load_u32(data, order), UINT16_MAX);
    record->misc = load_u16(data + offsetof(struct perf_event_header, misc), order);
    record->size = load_u16(data + offsetof(struct perf_event_header, size), order);
}

/* The size of a tool's record, with the data that some have after them. */
static uint64_t full_size(const struct recording *recording, const struct record *record, uint32_t type,
                          size_t available)
{
    if (type > SIMPLEPERF_RECORD_BASE && recording->writer == WRITER_SIMPLEPERF)
        return (uint64_t)record->misc << 16 | record->size;
    if (record->size < RECORD_HEADER_SIZE || record->size > available)
        return record->size;
    struct cursor body = record_body(record, recording->order);
    if (type == RECORD_AUXTRACE) {
        const uint64_t size = cursor_u64(&body);
        return record->size + MIN(size, LARGEST_RECORD);
    }
    if (type == RECORD_HEADER_TRACING_DATA && recording->writer != WRITER_SIMPLEPERF)
        return record->size + ((cursor_u32(&body) + (uint64_t)7) & ~(uint64_t)7);
    return record->size;
}

static bool is_compressed(uint32_t type)
{
    return type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

/* Each header gives the place of the next, so one that is not in the cache stalls the walk. Among small
 * records, any line may hold one. Large ones are mostly of one size. GCC drops a call that only prefetches,
 * unless it is inlined first. */
__attribute__((always_inline)) static inline void prefetch_beyond(const uint8_t *record, size_t size)
{
    enum { CACHE_LINE = 64, LARGEST_SMALL = 1024, LARGE_LEAD = 8 };
    if (size > LARGEST_SMALL) {
        __builtin_prefetch((const void *)((uintptr_t)record + LARGE_LEAD * size));
        return;
    }
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)record + at + PREFETCH_DISTANCE));
}

/* Returns false if the sample's event is not at hand. */
static inline bool skim_sample(const struct skim *skim, struct bytes sample, enum byte_order order)
{
    if (skim->id_place + sizeof(uint64_t) > sample.size)
        return false;
    const uint64_t id = load_u64(sample.data + skim->id_place, order);
    const struct event_id *known = &skim->known_ids[id % KNOWN_IDS];
    if (!id || known->key != id || !known->event)
        return false;
    skim->samples[known->event->index]++;
    return true;
}

/* Counts records from `taken` on, and returns where it stopped: after a run's bytes, or at one that is not
 * skimmed. */
__attribute__((always_inline)) static inline size_t skim_records(const struct skim *skim, struct bytes bytes,
                                                                 size_t taken, enum byte_order order,
                                                                 struct record_run *run)
{
    uint64_t *const counts = skim->counts;
    const uint64_t earlier_samples = counts[PERF_RECORD_SAMPLE];
    size_t skimmed = 0;
    for (; taken < RUN_BYTES && bytes.size - taken >= RECORD_HEADER_SIZE; skimmed++) {
        const uint8_t *data = bytes.data + taken;
        const uint32_t type = load_u32(data, order);
        const size_t size = load_u16(data + offsetof(struct perf_event_header, size), order);
        if (type >= COUNTED_TYPES || size > skim->largest[type] || size < RECORD_HEADER_SIZE ||
            size > bytes.size - taken)
            break;
        if (skim->id_place && type == PERF_RECORD_SAMPLE &&
            !skim_sample(skim, (struct bytes){data, size}, order))
            break;
        counts[type]++;
        prefetch_beyond(data, size);
        taken += size;
    }
    if (!skim->id_place && skim->samples)
        skim->samples[0] += counts[PERF_RECORD_SAMPLE] - earlier_samples;
    run->skimmed += skimmed;
    return taken;
}

/* Takes whole records off the stream. If it takes none, it returns the size that the next one claims. */
static uint64_t cut_run(const struct recording *recording, const struct skim *skim, struct stream *stream,
                        struct record_run *run)
{
    const enum byte_order order = recording->order;
    const struct bytes unread = stream->unread;
    uint64_t size = RECORD_HEADER_SIZE;
    size_t taken = 0;
    for (;;) {
        if (UNLIKELY(skim)) /* with a constant order, each step waits for one load alone */
            taken = order == ORDER_LITTLE ? skim_records(skim, unread, taken, ORDER_LITTLE, run)
                                          : skim_records(skim, unread, taken, ORDER_BIG, run);
        if (taken >= RUN_BYTES || unread.size - taken < RECORD_HEADER_SIZE)
            break;
        const uint8_t *data = unread.data + taken;
        const uint32_t type = load_u32(data, order);
        ARRAY_RESERVE(&run->records, 1);
        struct record *record = &run->records.items[run->records.count];
        take_header(record, data, order);
        const bool from_tool = type >= RECORD_HEADER_ATTR;
        size = UNLIKELY(from_tool) ? full_size(recording, record, type, unread.size - taken) : record->size;
        if (UNLIKELY(size < RECORD_HEADER_SIZE || size > unread.size - taken || size > LARGEST_RECORD))
            break;
        record->size = (uint32_t)size;
        run->records.count++;
        prefetch_beyond(data, size);
        taken += size;
        if (UNLIKELY(from_tool) && (type == RECORD_FINISHED_ROUND || is_compressed(type)))
            break;
    }
    if (taken) {
        run->bytes = (struct bytes){unread.data, taken};
        run->block = block_hold(stream->block);
        stream_skip(stream, taken);
    }
    return size;
}

static bool check_size(const struct record_source *source, uint64_t size, uint64_t offset,
                       struct error *error)
{
    if (size < RECORD_HEADER_SIZE)
        return input_fail_at(source->input, offset, "a record is smaller than its own header", error);
    return size <= LARGEST_RECORD ||
           input_fail_at(source->input, offset, "a record is larger than 1 GiB", error);
}

static void start_expanding(struct record_source *source, const struct record *record)
{
    struct cursor body = record_body(record, source->recording->order);
    /* The second kind is padded, and says how much of it is data. */
    const uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.remaining;
    source->compressed = (ZSTD_inBuffer){body.position, MIN(size, body.remaining), 0};
    source->compressed_offset = source->input->stream.offset - record->size;
    source->expanding = true;
    if (!source->decompressor)
        source->decompressor = memory_check(ZSTD_createDCtx());
}

static bool is_excessive(const struct expansion *expansion)
{
    return !expansion->unlimited &&
           (expansion->expanded > FREE_BYTES + expansion->compressed * BYTES_PER_BYTE ||
            expansion->records > FREE_RECORDS + expansion->compressed * RECORDS_PER_BYTE);
}

static bool expand_more(struct record_source *source, struct error *error)
{
    struct expansion *expansion = source->expansion;
    if (is_excessive(expansion))
        return input_fail_at(source->input, source->compressed_offset,
                             "each byte of compressed data expands to more than 16 KiB or 16 records; "
                             "-f reads it all the same",
                             error);
    const size_t start = source->compressed.pos;
    const struct room room = stream_make_room(&source->expanded, 0);
    ZSTD_outBuffer output = {room.data, MIN(room.size, LARGEST_STEP), 0};
    const size_t result = ZSTD_decompressStream(source->decompressor, &output, &source->compressed);
    if (ZSTD_isError(result)) {
        AUTO_FREE char *cause = string_format("compressed data is damaged: %s", ZSTD_getErrorName(result));
        return input_fail_at(source->input, source->compressed_offset, cause, error);
    }
    expansion->compressed += source->compressed.pos - start;
    expansion->expanded += output.pos;
    source->expanded.unread.size += output.pos;
    source->expanding = source->compressed.pos < source->compressed.size || output.pos == output.size;
    return true;
}

/* Leaves the run empty once the compressed record in hand is used up. */
static bool read_expanded(struct record_source *source, const struct skim *skim, struct record_run *run,
                          struct error *error)
{
    for (;;) {
        const uint64_t size = cut_run(source->recording, skim, &source->expanded, run);
        if (run->bytes.size) {
            run->offset = source->compressed_offset;
            run->compressed = true;
            source->expansion->records += run->records.count + run->skimmed;
            return true;
        }
        if (!check_size(source, size, source->compressed_offset, error))
            return false;
        if (!source->expanding)
            return true;
        if (!expand_more(source, error))
            return false;
    }
}

enum source_result record_source_read(struct record_source *source, const struct skim *skim,
                                      struct record_run *run, struct error *error)
{
    if (!read_expanded(source, skim, run, error))
        return SOURCE_FAILED;
    struct stream *stream = &source->input->stream;
    while (!run->bytes.size) {
        run->offset = stream->offset;
        const uint64_t size = cut_run(source->recording, skim, stream, run);
        if (run->bytes.size) {
            if (run->records.count && is_compressed(ARRAY_LAST(&run->records).type))
                start_expanding(source, &ARRAY_LAST(&run->records));
        } else if (!check_size(source, size, stream->offset, error) ||
                   !input_fill(source->input, size, error)) {
            return SOURCE_FAILED;
        } else if (stream->unread.size < size) {
            return stream->unread.size || source->expanded.unread.size ? SOURCE_CUT_SHORT : SOURCE_END;
        }
    }
    return SOURCE_RUN;
}
