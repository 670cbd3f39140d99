#include "view/describe/stats.h"

#include <inttypes.h>

#include "resolve/counters.h"
#include "view/layout.h"

/* clang-format off */
static const char *const record_names[] = {
    [PERF_RECORD_MMAP] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE",
    "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL",
    "BPF_EVENT", "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",

    [RECORD_HEADER_ATTR] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
    "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT", "STAT_ROUND",
    "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA",
    "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN",
};
/* clang-format on */

struct tally {
    const struct recording *recording;
    uint64_t *samples; /* by the event's index */
    struct counter_table counters;
};

/* As in the other views, each counter that moved is a sample of its own event. */
static bool count_readings(struct tally *tally, const struct record *record)
{
    struct sample_fields fields;
    if (!sample_parse(record, &fields))
        return false;
    for (struct sample_counter counter; sample_next_counter(record->event, &fields.counters, &counter);) {
        const struct event *member = recording_find_event(tally->recording, counter.id);
        if (member && counters_advance(&tally->counters, record->event, fields.tid, counter))
            tally->samples[member->index]++;
    }
    return true;
}

static bool count_batch(struct tally *tally, const struct batch *batch, struct error *error)
{
    for (const struct record *record = batch->records; record != batch->records + batch->count; record++) {
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        if (!event_reads_counters(record->event))
            tally->samples[record->event->index]++;
        else if (!count_readings(tally, record))
            return batch_fail_at(batch, record, "a sample is too short for its fields", error);
    }
    return true;
}

static bool count_samples(struct tally *tally, struct reader *reader, struct error *error)
{
    for (;;) {
        struct batch *batch;
        const enum read_result result = reader_read(reader, &batch, error);
        if (result != READ_BATCH)
            return result == READ_END;
        const bool counted = count_batch(tally, batch, error);
        reader_release(reader, batch);
        if (!counted)
            return false;
    }
}

/* Prints nothing for a count of zero, and no share for a `total` of zero. */
static void print_count(const char *name, int width, uint64_t count, uint64_t total, struct text *output)
{
    if (!count)
        return;
    text_format(output, "%*s events: %10" PRIu64, width, name, count);
    if (total)
        text_format(output, "  (%4.1f%%)", 100.0 * (double)count / (double)total);
    text_character(output, '\n');
}

static void print_records(const struct reader *reader, int width, struct text *output)
{
    const uint64_t total = reader_record_total(reader);
    uint64_t unknown = total;
    text_string(output, "\nAggregated stats:");
    if (reader_recording(reader)->features[FEATURE_AUXTRACE].data)
        text_string(output, " (excludes AUX area (e.g. instruction trace) decoded / synthesized events)");
    text_format(output, "\n%*s events: %10" PRIu64 "\n", width, "TOTAL", total);
    for (uint32_t type = 0; type < COUNT_OF(record_names); type++) {
        if (record_names[type]) {
            print_count(record_names[type], width, reader_record_count(reader, type), total, output);
            unknown -= reader_record_count(reader, type);
        }
    }
    print_count("UNKNOWN", width, unknown, total, output);
}

static void print_events(const struct tally *tally, const struct reader *reader, int width,
                         struct text *output)
{
    ARRAY_FOR_EACH (event, &tally->recording->events) {
        const uint64_t samples = tally->samples[(*event)->index];
        const uint64_t lost = reader_lost_samples(reader, *event);
        if (!samples && !lost)
            continue;
        text_name(output, (*event)->name);
        text_string(output, " stats:\n");
        print_count("SAMPLE", width, samples, 0, output);
        print_count("LOST_SAMPLES", width, lost, 0, output);
    }
}

bool stats_print(struct reader *reader, struct text *output, struct error *error)
{
    const struct recording *recording = reader_recording(reader);
    struct tally tally = {.recording = recording, .samples = NEW_ARRAY(uint64_t, recording->events.count)};
    bool reads_counters = false;
    ARRAY_FOR_EACH (event, &recording->events)
        reads_counters |= event_reads_counters(*event);
    reader_skim(reader, reads_counters ? NULL : tally.samples);
    const bool succeeded = count_samples(&tally, reader, error);
    if (succeeded) {
        const int width = layout_release(recording) >= PERF_RELEASE(6, 12) ? 20 : 16;
        print_records(reader, width, output);
        print_events(&tally, reader, width, output);
    }
    free(tally.samples);
    counter_table_deinit(&tally.counters);
    return succeeded;
}
