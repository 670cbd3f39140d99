#include "perfdata/reader.h"

#include <inttypes.h>

#include "perfdata/bundle.h"
#include "perfdata/description.h"
#include "perfdata/dialects.h"
#include "perfdata/format.h"
#include "perfdata/losses.h"
#include "perfdata/sources.h"
#include "perfdata/survey.h"

enum { WORD = sizeof(uint64_t) };

enum { SMALLEST_SURVEYED = 1 << 20 }; /* in bytes: a smaller recording may as well wait in memory */

struct held_batch {
    struct batch batch;
    struct record_run run;
    struct input *input;
    size_t source;
};

struct reader {
    struct recording recording;
    struct notices *notices;
    enum file_condition condition;

    struct sources sources;
    size_t current_source;
    uint64_t read_bytes;
    struct survey survey;

    /* The description is complete at the first sample, so that much is read on opening. */
    bool describing;
    struct simpleperf_state simpleperf;
    ARRAY(struct held_batch *) ahead;
    size_t next_ahead;
    bool failed; /* for good, with `failure` */
    struct error failure;

    ARRAY(struct held_batch *) spare;
    struct event_id known_ids[KNOWN_IDS]; /* the kernel gives them out in a row */
    struct losses losses;
    uint64_t counts[COUNTED_TYPES]; /* higher types count as 0, which no record has */
    struct skim skim;               /* in use once it has its `counts` */
    uint64_t unknown_records;
    uint64_t orphans; /* samples of no known event */
};

static const struct event *event_with_id(struct reader *reader, uint64_t id)
{
    struct event_id *known = &reader->known_ids[id % KNOWN_IDS];
    if (UNLIKELY(id != known->key || !known->event))
        *known = (struct event_id){id, recording_find_event(&reader->recording, id)};
    return known->event;
}

/* All events keep their id in the same place. Records that a tool made up have an id of 0. */
static bool complete_sample(struct reader *reader, struct record *record)
{
    const struct event *event = reader->recording.events.items[0];
    const size_t id_place = event->layout.sample_id;
    if (reader->recording.events.count > 1 && id_place && id_place + WORD <= record->size) {
        const uint64_t id = load_u64(record->data + id_place, event->order);
        if (id && !(event = event_with_id(reader, id))) {
            reader->orphans++;
            return false;
        }
    }
    const size_t time_place = event->layout.sample_time;
    record->event = event;
    if (time_place && time_place + WORD <= record->size)
        record->time = load_u64(record->data + time_place, event->order);
    return true;
}

static uint64_t word_from_end(const struct record *record, size_t place, enum byte_order order)
{
    return place && place + RECORD_HEADER_SIZE <= record->size
               ? load_u64(record->data + record->size - place, order)
               : 0;
}

static void complete_kernel_record(struct reader *reader, struct record *record)
{
    const struct event *first = reader->recording.events.items[0];
    const struct event *owner =
        event_with_id(reader, word_from_end(record, first->layout.trailer_id, first->order));
    record->event = owner ? owner : first;
    record->time = word_from_end(record, record->event->layout.trailer_time, first->order);
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        losses_add(&reader->losses, &reader->recording, record);
}

static bool is_known(uint32_t type)
{
    return (type >= PERF_RECORD_MMAP && type <= RECORD_CALLCHAIN_DEFERRED) ||
           (type >= RECORD_HEADER_ATTR && type <= RECORD_SCHEDSTAT_DOMAIN);
}

static void fail_at(struct reader *reader, const struct held_batch *held, const struct record *record,
                    const char *cause)
{
    batch_fail_at(&held->batch, record, cause, &reader->failure);
    reader->failed = true;
}

static bool has_overlong_name(const struct record *record)
{
    struct comm_record comm;
    struct mmap_record mmap;
    if (record->type == PERF_RECORD_COMM)
        return record_parse_comm(record, &comm) && strlen(comm.name) > NAME_LIMIT;
    return (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
           record_parse_mmap(record, &mmap) && strlen(mmap.path) > NAME_LIMIT;
}

/* Anything but a sample that can be told from its event. Returns whether to pass it on. */
static bool complete_other(struct reader *reader, const struct held_batch *held, struct record *record)
{
    struct recording *recording = &reader->recording;
    reader->counts[record->type < COUNTED_TYPES ? record->type : 0]++;
    if (record->type > SIMPLEPERF_RECORD_BASE && recording->writer == WRITER_SIMPLEPERF) {
        if (reader->describing)
            simpleperf_take_record(&reader->simpleperf, recording, record);
        reader->unknown_records += !simpleperf_knows(record->type);
        return false;
    }
    if (!is_known(record->type)) {
        reader->unknown_records++;
        return false;
    }
    if (record->type >= RECORD_HEADER_ATTR) {
        if (reader->describing && !description_take_record(recording, record))
            fail_at(reader, held, record, "a record is too short for its fields");
        if (recording->events.count > EVENT_LIMIT)
            fail_at(reader, held, record, TOO_MANY_EVENTS);
        return record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2;
    }
    if (!recording->events.count) {
        fail_at(reader, held, record, "a record of the kernel comes before any event is described");
        return false;
    }
    complete_kernel_record(reader, record);
    if (record->size > NAME_LIMIT && has_overlong_name(record))
        fail_at(reader, held, record, "a thread or a file has a name of more than 4,096 bytes");
    return true;
}

static void complete_batch(struct reader *reader, struct held_batch *held)
{
    struct record *const records = held->run.records.items;
    size_t kept = 0;
    for (size_t at = 0; at < held->run.records.count; at++) {
        bool keep;
        if (records[at].type == PERF_RECORD_SAMPLE && reader->recording.events.count) {
            reader->counts[PERF_RECORD_SAMPLE]++;
            keep = complete_sample(reader, &records[at]);
        } else {
            keep = complete_other(reader, held, &records[at]);
            if (reader->failed)
                break;
        }
        if (UNLIKELY(kept != at))
            records[kept] = records[at];
        kept += keep;
    }
    held->batch = (struct batch){records, kept, survey_horizon(&reader->survey)};
}

static void notice_what_was_skipped(const struct reader *reader)
{
    const uint64_t samples = reader->counts[PERF_RECORD_SAMPLE];
    if (reader->condition != FILE_WHOLE)
        notice(reader->notices, "%s %s; read its %" PRIu64 " whole samples", reader->sources.name,
               reader->condition == FILE_CUT_SHORT ? "is cut short" : "was not finished by its recorder",
               samples);
    if (reader->unknown_records)
        notice(reader->notices, "%s: skipped %" PRIu64 " record%s of types that this version does not know",
               reader->sources.name, reader->unknown_records, reader->unknown_records == 1 ? "" : "s");
    if (reader->orphans)
        notice(reader->notices,
               "%s: skipped %" PRIu64 " of %" PRIu64 " samples, whose event it does not describe",
               reader->sources.name, reader->orphans, samples);
}

/* Moves on to the next source, unless this one failed. */
static void finish_source(struct reader *reader, enum source_result result)
{
    const struct bytes rest =
        record_source_input(reader->sources.items[reader->current_source])->stream.unread;
    /* A system that crashes leaves zeros in place of what it had not written yet. */
    const bool ends_in_zeros = reader->condition != FILE_WHOLE && rest.size >= RECORD_HEADER_SIZE &&
                               load_u64(rest.data, ORDER_HOST) == 0;
    reader->failed = result == SOURCE_FAILED && !ends_in_zeros;
    if (result == SOURCE_CUT_SHORT && reader->condition == FILE_WHOLE)
        reader->condition = FILE_CUT_SHORT;
    reader->current_source++;
}

/* Returns NULL at the end and on failure. */
static struct held_batch *read_batch(struct reader *reader)
{
    struct held_batch *held =
        reader->spare.count ? reader->spare.items[--reader->spare.count] : NEW(struct held_batch);
    while (!reader->failed && reader->current_source < reader->sources.count) {
        if (!survey_take(&reader->survey, &held->source))
            held->source = reader->current_source;
        struct record_source *source = reader->sources.items[held->source];
        const enum source_result result = record_source_read(
            source, reader->skim.counts ? &reader->skim : NULL, &held->run, &reader->failure);
        if (result == SOURCE_RUN) {
            held->input = record_source_input(source);
            reader->read_bytes += held->run.compressed ? 0 : held->run.bytes.size;
            complete_batch(reader, held);
            return held;
        }
        finish_source(reader, result);
    }
    ARRAY_PUSH(&reader->spare, held);
    return NULL;
}

enum read_result reader_read(struct reader *reader, struct batch **batch, struct error *error)
{
    struct held_batch *held = reader->next_ahead < reader->ahead.count
                                  ? reader->ahead.items[reader->next_ahead++]
                                  : read_batch(reader);
    if (held) {
        *batch = &held->batch;
        return READ_BATCH;
    }
    if (reader->failed) {
        *error = reader->failure;
        return READ_FAILED;
    }
    notice_what_was_skipped(reader);
    return READ_END;
}

void reader_skim(struct reader *reader, uint64_t *samples)
{
    uint16_t *largest = reader->skim.largest;
    for (uint32_t type = PERF_RECORD_MMAP; type <= RECORD_CALLCHAIN_DEFERRED; type++)
        largest[type] = NAME_LIMIT; /* a larger one may be refused */
    largest[PERF_RECORD_LOST] = largest[PERF_RECORD_LOST_SAMPLES] = 0;
    largest[PERF_RECORD_SAMPLE] = samples ? UINT16_MAX : 0;
    largest[RECORD_FINISHED_ROUND] = UINT16_MAX;
    const struct recording *recording = &reader->recording;
    reader->skim.counts = reader->counts;
    reader->skim.samples = samples;
    reader->skim.id_place = recording->events.count > 1 ? recording->events.items[0]->layout.sample_id : 0;
    reader->skim.known_ids = reader->known_ids;
}

void reader_release(struct reader *reader, struct batch *batch)
{
    struct held_batch *held = CONTAINER_OF(batch, struct held_batch, batch);
    input_forget(held->input, held->run.bytes);
    block_release(held->run.block);
    held->run = (struct record_run){.records = {held->run.records.items, 0, held->run.records.capacity}};
    ARRAY_PUSH(&reader->spare, held);
}

static void release_ahead(struct reader *reader)
{
    while (reader->next_ahead < reader->ahead.count)
        reader_release(reader, &reader->ahead.items[reader->next_ahead++]->batch);
}

static void start_again(struct reader *reader)
{
    release_ahead(reader);
    sources_rewind(&reader->sources);
    reader->condition = reader->sources.condition;
    reader->failed = false;
    reader->current_source = reader->read_bytes = reader->unknown_records = reader->orphans = 0;
    memset(reader->counts, 0, sizeof reader->counts);
    ARRAY_FREE(&reader->losses);
}

static bool deserves_survey(const struct reader *reader)
{
    return !reader->sources.streams && reader->sources.total_bytes >= SMALLEST_SURVEYED &&
           !reader->survey.files.count && !reader->counts[RECORD_FINISHED_ROUND];
}

void reader_survey(struct reader *reader)
{
    if (!deserves_survey(reader))
        return;
    start_again(reader);
    struct survey survey = {0};
    for (struct held_batch *held; !reader->counts[RECORD_FINISHED_ROUND] && (held = read_batch(reader));) {
        survey_add(&survey, held->source, &held->batch);
        reader_release(reader, &held->batch);
    }
    if (reader->counts[RECORD_FINISHED_ROUND] || reader->failed)
        survey_deinit(&survey);
    survey_finish(&survey);
    start_again(reader);
    reader->survey = survey;
}

/* simpleperf describes things anywhere, so its recording is read to the end, and again if it is large.
 * Bough has described all by its first round, so `top` need not wait for an idle process to be sampled. */
static bool is_described(const struct reader *reader)
{
    const uint64_t *counts = reader->counts;
    return reader->recording.writer != WRITER_SIMPLEPERF && reader->recording.events.count &&
           (counts[PERF_RECORD_SAMPLE] || counts[RECORD_AUXTRACE] || counts[RECORD_STAT] ||
            (reader->recording.writer == WRITER_BOUGH && counts[RECORD_FINISHED_ROUND]));
}

static bool has_full_header(const struct recording *recording)
{
    return !recording->is_pipe && recording->writer != WRITER_SIMPLEPERF &&
           recording->features[FEATURE_EVENT_DESC].size && recording->features[FEATURE_BUILD_ID].size;
}

static bool read_description(struct reader *reader, struct reader_options options, struct error *error)
{
    reader->condition = reader->sources.condition;
    const bool reads_twice = reader->recording.writer == WRITER_SIMPLEPERF && deserves_survey(reader);
    reader->describing = !(options.wants_only_header && has_full_header(&reader->recording));
    for (struct held_batch *held;
         reader->describing && !is_described(reader) && (held = read_batch(reader));) {
        ARRAY_PUSH(&reader->ahead, held);
        if (reads_twice)
            release_ahead(reader);
        if (reader->counts[RECORD_FINISHED_ROUND])
            description_identify_writer(&reader->recording);
    }
    reader->describing = false;
    description_finish(&reader->recording, reader->sources.name, reader->notices);

    const struct recording *recording = &reader->recording;
    if (recording->events.count > 1 && !recording->events.items[0]->layout.sample_id &&
        reader->counts[PERF_RECORD_SAMPLE])
        notice(reader->notices, "%s does not say which of its events each sample is of; all count as %s",
               reader->sources.name, recording->events.items[0]->name);
    ARRAY_FOR_EACH (event, &recording->events)
        if (strlen((*event)->name) > NAME_LIMIT)
            return fail(error, "%s: an event has a name of more than 4,096 bytes", reader->sources.name);
    if (recording->events.count && recording->events.count <= EVENT_LIMIT) {
        if (reads_twice)
            start_again(reader);
        return true;
    }
    if (reader->failed) {
        *error = reader->failure;
        return false;
    }
    const struct input *input = record_source_input(reader->sources.items[0]);
    return input_fail_at(input, input->stream.offset, "the recording ends before it describes any event",
                         error);
}

struct reader *reader_open(const char *path, struct reader_options options, struct notices *notices,
                           struct error *error)
{
    struct reader *reader = NEW(struct reader);
    reader->notices = notices;
    reader->recording.path = arena_copy_string(&reader->recording.arena, path);
    if (sources_open(&reader->sources, &reader->recording, path, options.force, error) &&
        read_description(reader, options, error))
        return reader;
    reader_close(reader);
    return NULL;
}

static void free_batches(struct reader *reader)
{
    release_ahead(reader);
    ARRAY_FOR_EACH (held, &reader->spare) {
        ARRAY_FREE(&(*held)->run.records);
        free(*held);
    }
    ARRAY_FREE(&reader->spare);
}

const struct input *reader_file(const struct reader *reader, size_t number)
{
    number += reader->recording.writer == WRITER_SIMPLEPERF; /* its first source is part of its header */
    return number < reader->sources.count ? record_source_input(reader->sources.items[number]) : NULL;
}

void reader_pause(struct reader *reader)
{
    ARRAY_FOR_EACH (source, &reader->sources)
        input_forget_all(record_source_input(*source));
    if (reader->sources.bundle)
        bundle_forget(reader->sources.bundle);
}

void reader_retire(struct reader *reader)
{
    free_batches(reader);
    ARRAY_FOR_EACH (source, &reader->sources)
        record_source_retire(*source);
    reader_pause(reader);
}

void reader_close(struct reader *reader)
{
    free_batches(reader);
    ARRAY_FREE(&reader->ahead);
    ARRAY_FREE(&reader->losses);
    survey_deinit(&reader->survey);
    simpleperf_state_deinit(&reader->simpleperf);
    recording_deinit(&reader->recording);
    sources_deinit(&reader->sources);
    free(reader);
}

const struct recording *reader_recording(const struct reader *reader)
{
    return &reader->recording;
}

const struct event *reader_add_traced_event(struct reader *reader, const struct perf_event_attr *attr,
                                            uint64_t id, const char *name)
{
    struct recording *recording = &reader->recording;
    struct event *event =
        recording_add_event(recording, (struct bytes){(const uint8_t *)attr, attr->size}, (struct bytes){0});
    event->attr = *attr; /* it is in the host's order, whatever the recording's is */
    event->name = arena_copy_string(&recording->arena, name);
    event->from_trace = true;
    recording_add_event_id(recording, event, id);
    return event;
}

bool reader_keeps(const struct reader *reader, struct bytes bytes)
{
    ARRAY_FOR_EACH (source, &reader->sources)
        if (input_maps(record_source_input(*source), bytes))
            return true;
    return false;
}

void reader_forget(struct reader *reader, struct bytes bytes)
{
    ARRAY_FOR_EACH (source, &reader->sources)
        input_forget(record_source_input(*source), bytes);
}

double reader_progress(const struct reader *reader)
{
    return reader->sources.total_bytes ? (double)reader->read_bytes / (double)reader->sources.total_bytes
                                       : -1;
}

bool batch_fail_at(const struct batch *batch, const struct record *record, const char *cause,
                   struct error *error)
{
    const struct held_batch *held = (const struct held_batch *)batch; /* its first member */
    const uint64_t within = held->run.compressed ? 0 : (uint64_t)(record->data - held->run.bytes.data);
    return input_fail_at(held->input, held->run.offset + within, cause, error);
}

uint64_t reader_lost_samples(const struct reader *reader, const struct event *event)
{
    return losses_of(&reader->losses, &reader->recording, event);
}

uint64_t reader_record_count(const struct reader *reader, uint32_t type)
{
    return type < COUNTED_TYPES ? reader->counts[type] : 0;
}

uint64_t reader_record_total(const struct reader *reader)
{
    uint64_t total = 0;
    for (size_t type = 0; type < COUNTED_TYPES; type++)
        total += reader->counts[type];
    return total;
}
