#include "perfdata/description.h"

#include "perfdata/dialects.h"
#include "perfdata/event_names.h"
#include "perfdata/format.h"
#include "perfdata/tracing_data.h"

enum { OLDEST_TRACING_RECORD_SIZE = 12 };

static struct cursor feature_cursor(const struct recording *recording, enum feature feature)
{
    return cursor_over(recording->features[feature], recording->order);
}

static const char *string_feature(const struct recording *recording, enum feature feature)
{
    struct cursor cursor = feature_cursor(recording, feature);
    const char *string = feature_string(&cursor);
    return *string ? string : NULL;
}

static void name_event(struct recording *recording, struct event *event, const char *name)
{
    if (event && *name)
        event->name = arena_copy_string(&recording->arena, name);
}

void description_identify_writer(struct recording *recording)
{
    const char *version = string_feature(recording, FEATURE_VERSION);
    if (version && starts_with(version, "bough")) {
        recording->writer = WRITER_BOUGH;
        ARRAY_FOR_EACH (event, &recording->events)
            (*event)->looks_ahead = strstr(version, ORIGIN_LOOKAHEAD);
    } else if (hiperf_wrote(recording)) {
        recording->writer = WRITER_HIPERF;
    } else if (simpleperf_wrote(recording)) {
        recording->writer = WRITER_SIMPLEPERF;
    } else if (version) {
        char *end;
        const unsigned long major = strtoul(version, &end, 10);
        if (*end == '.')
            recording->perf_release = (unsigned)PERF_RELEASE(major, strtoul(end + 1, NULL, 10));
    }
}

void description_name_event_type(struct recording *recording, struct cursor entry)
{
    const uint64_t config = cursor_u64(&entry);
    const char *name = cursor_string(&entry);
    ARRAY_FOR_EACH (event, &recording->events)
        if (!(*event)->name && (*event)->attr.type == PERF_TYPE_TRACEPOINT && (*event)->attr.config == config)
            name_event(recording, *event, name);
}

static bool take_attr(struct recording *recording, struct cursor cursor)
{
    struct cursor ahead = cursor;
    cursor_u32(&ahead); /* its type */
    const uint32_t size = cursor_u32(&ahead);
    const struct bytes attr = cursor_bytes(&cursor, MAX(size, PERF_ATTR_SIZE_VER0));
    if (!cursor.overrun)
        recording_add_event(recording, attr, cursor_bytes(&cursor, cursor.remaining));
    return !cursor.overrun;
}

/* A feature in the stream gives way to the same one at the end of a file, which was written later. */
static void keep_feature(struct recording *recording, uint64_t feature, struct bytes bytes)
{
    if (feature < FEATURE_LIMIT && bytes.data && (recording->is_pipe || !recording->features[feature].data))
        recording->features[feature] =
            (struct bytes){arena_copy(&recording->arena, bytes.data, bytes.size), bytes.size};
}

static void take_tracing_data(struct recording *recording, const struct record *record, struct cursor *cursor)
{
    /* perf puts the data after the record, and simpleperf inside it. */
    const size_t own_size = load_u16(record->data + offsetof(struct perf_event_header, size), cursor->order);
    const uint32_t size = cursor_u32(cursor);
    if (recording->writer != WRITER_SIMPLEPERF)
        cursor_bytes(cursor, own_size - OLDEST_TRACING_RECORD_SIZE);
    keep_feature(recording, FEATURE_TRACING_DATA, cursor_bytes(cursor, size));
}

static bool take_build_id(struct recording *recording, const struct record *record)
{
    struct recorded_file described;
    if (!record_parse_build_id(record, recording->order, &described))
        return false;
    struct recorded_file *file = recording_intern_file(recording, described.path);
    if (file->build_id.size && !build_id_equal(&file->build_id, &described.build_id)) {
        /* Two builds under one path: each gets an entry. */
        described.path = file->path;
        ARRAY_PUSH(&recording->files, described);
        return true;
    }
    file->mode = described.mode;
    file->build_id = described.build_id;
    return true;
}

bool description_take_record(struct recording *recording, const struct record *record)
{
    struct cursor cursor = record_body(record, recording->order);
    if (record->type == RECORD_HEADER_ATTR)
        return take_attr(recording, cursor);
    if (record->type == RECORD_HEADER_BUILD_ID)
        return take_build_id(recording, record);

    if (record->type == RECORD_HEADER_EVENT_TYPE) {
        description_name_event_type(recording, cursor);
    } else if (record->type == RECORD_HEADER_TRACING_DATA) {
        take_tracing_data(recording, record, &cursor);
    } else if (record->type == RECORD_AUXTRACE_INFO) {
        recording->trace_info = (struct bytes){
            arena_copy(&recording->arena, cursor.position, cursor.remaining), cursor.remaining};
    } else if (record->type == RECORD_HEADER_FEATURE) {
        const uint64_t feature = cursor_u64(&cursor);
        if (cursor.remaining) /* an empty one marks the end of the features */
            keep_feature(recording, feature, cursor_bytes(&cursor, cursor.remaining));
    } else if (record->type == RECORD_EVENT_UPDATE && cursor_u64(&cursor) == EVENT_UPDATE_NAME) {
        struct event *event = recording_find_event(recording, cursor_u64(&cursor));
        name_event(recording, event, cursor_string(&cursor));
    }
    return !cursor.overrun;
}

static void read_build_ids(struct recording *recording)
{
    for (struct cursor cursor = feature_cursor(recording, FEATURE_BUILD_ID); cursor.remaining;) {
        struct record record = {.data = cursor.position};
        cursor_u32(&cursor);
        record.misc = cursor_u16(&cursor);
        record.size = cursor_u16(&cursor);
        cursor_bytes(&cursor, (uint64_t)record.size - RECORD_HEADER_SIZE);
        if (cursor.overrun || !take_build_id(recording, &record))
            return;
    }
}

static void read_event_names(struct recording *recording)
{
    struct cursor cursor = feature_cursor(recording, FEATURE_EVENT_DESC);
    const uint32_t count = cursor_u32(&cursor);
    const uint32_t attr_size = cursor_u32(&cursor);
    for (size_t at = 0; at < count && !cursor.overrun; at++) {
        cursor_bytes(&cursor, attr_size);
        const uint32_t id_count = cursor_u32(&cursor);
        const char *name = feature_string(&cursor);
        const struct bytes ids = cursor_items(&cursor, id_count, sizeof(uint64_t));
        struct event *event =
            ids.size ? recording_find_event(recording, load_u64(ids.data, cursor.order)) : NULL;
        if (!event && count == recording->events.count)
            event = recording->events.items[at];
        if (event && !event->name)
            name_event(recording, event, name);
    }
}

static void join_group(struct event **members, size_t count, const char *name)
{
    bool branch_counters = false;
    for (size_t at = 0; at < count; at++)
        branch_counters |= members[at]->layout.branch_counters;
    for (size_t at = 0; at < count; at++) {
        members[at]->leader = members[0];
        members[at]->layout.branch_counters = branch_counters;
    }
    members[0]->group_name = name;
}

static void read_groups(struct recording *recording)
{
    struct cursor cursor = feature_cursor(recording, FEATURE_GROUP_DESC);
    size_t first_free = 0;
    for (uint32_t left = cursor_u32(&cursor); left; left--) {
        const char *name = feature_string(&cursor);
        const size_t leader = cursor_u32(&cursor);
        const size_t count = cursor_u32(&cursor);
        if (cursor.overrun || leader < first_free || leader + count > recording->events.count)
            return;
        if (count > 1)
            join_group(&recording->events.items[leader], count, name);
        first_free = leader + count;
    }
}

static void name_remaining_events(struct recording *recording)
{
    ARRAY_FOR_EACH (event, &recording->events) {
        if ((*event)->name)
            continue;
        const struct perf_event_attr *attr = &(*event)->attr;
        AUTO_FREE char *name = NULL;
        if (attr->type == PERF_TYPE_TRACEPOINT)
            name = tracing_data_event_name(recording->features[FEATURE_TRACING_DATA], attr->config);
        if (!name)
            name = event_name_from_attr(attr);
        (*event)->name = arena_copy_string(&recording->arena, name);
    }
}

static void notice_unknown_parts(const struct recording *recording, const char *name, struct notices *notices)
{
    size_t features = 0;
    const bool has_own_features =
        recording->writer == WRITER_SIMPLEPERF || recording->writer == WRITER_HIPERF;
    for (size_t feature = FEATURE_CLN_SIZE + 1; feature < FEATURE_LIMIT; feature++)
        features += recording->features[feature].data && feature != FEATURE_DUMP_SYMBOLS &&
                    !(has_own_features && feature >= FIRST_DIALECT_FEATURE);
    if (features)
        notice(notices, "%s: skipped %zu header feature%s that this version does not know", name, features,
               features == 1 ? "" : "s");

    uint64_t fields = 0;
    ARRAY_FOR_EACH (event, &recording->events)
        fields |= (*event)->attr.sample_type & ~(2 * (uint64_t)PERF_SAMPLE_WEIGHT_STRUCT - 1);
    if (fields)
        notice(notices, "%s: skipped %d sample field%s that this version does not know", name,
               __builtin_popcountll(fields), fields & (fields - 1) ? "s" : "");

    uint64_t flags = 0;
    ARRAY_FOR_EACH (event, &recording->events)
        flags |= event_flags(*event) >> FLAG_COUNT;
    if (flags)
        notice(notices, "%s: skipped %d event flag%s that this version does not know", name,
               __builtin_popcountll(flags), flags & (flags - 1) ? "s" : "");
}

void description_finish(struct recording *recording, const char *input_name, struct notices *notices)
{
    description_identify_writer(recording);
    recording->architecture = string_feature(recording, FEATURE_ARCH);
    recording->os_release = string_feature(recording, FEATURE_OSRELEASE);
    recording->hostname = string_feature(recording, FEATURE_HOSTNAME);
    struct cursor times = feature_cursor(recording, FEATURE_SAMPLE_TIME);
    recording->first_sample_time = cursor_u64(&times);
    recording->last_sample_time = cursor_u64(&times);

    read_build_ids(recording);
    read_event_names(recording);
    read_groups(recording);
    if (recording->writer == WRITER_SIMPLEPERF)
        simpleperf_read_features(recording);
    if (recording->writer == WRITER_HIPERF)
        hiperf_read_features(recording);
    name_remaining_events(recording);
    notice_unknown_parts(recording, input_name, notices);
}
