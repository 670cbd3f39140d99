/* The gzipped protocol buffer of pprof's profile.proto. A location is one frame, and has no address. */
#include "base/string_pool.h"
#include "view/export/stacks.h"

/* The numbers of the fields, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING };
enum {
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, COMPRESSION_LEVEL = 3 };

/* The format gives every stack a value for every event, even where that is 0. */
enum { MOST_VALUES = 1 << 26 };

struct writer {
    const struct call_tree *tree;
    struct text profile;
    struct text message; /* a field of the profile, while it is made */
    struct text inner;   /* a field of that */
    struct text scratch;
    struct text digits;
    struct string_pool strings;         /* a string's number is its position */
    ARRAY(const struct event *) events; /* those with samples: each has two values */
};

static inline void put_varint(struct text *text, uint64_t value)
{
    enum { MOST_BYTES = 10 };
    ARRAY_RESERVE(text, MOST_BYTES);
    char *end = text->items + text->count;
    for (; value >= 0x80; value >>= 7)
        *end++ = (char)(value | 0x80);
    *end++ = (char)value;
    text->count = (size_t)(end - text->items);
}

static void put_number(struct text *text, unsigned field, uint64_t value)
{
    put_varint(text, field << 3 | WIRE_NUMBER);
    put_varint(text, value);
}

static void put_bytes(struct text *text, unsigned field, const char *data, size_t size)
{
    put_varint(text, field << 3 | WIRE_BYTES);
    put_varint(text, size);
    text_append(text, data, size);
}

/* Empties `part`. */
static void put_part(struct text *text, unsigned field, struct text *part)
{
    put_bytes(text, field, part->items, part->count);
    part->count = 0;
}

static uint64_t number_string(struct writer *writer, const char *string)
{
    writer->scratch.count = 0;
    export_valid_text(&writer->scratch, string ? string : "");
    return string_pool_number(&writer->strings, text_terminate(&writer->scratch));
}

static void put_sample_type(struct writer *writer, const char *name, const char *unit)
{
    put_number(&writer->message, VALUE_TYPE, number_string(writer, name));
    put_number(&writer->message, VALUE_UNIT, number_string(writer, unit));
    put_part(&writer->profile, PROFILE_SAMPLE_TYPE, &writer->message);
}

/* pprof refuses a profile without a type, so an empty one gets that of its first event. */
static void list_events(struct writer *writer, const struct recording *recording)
{
    ARRAY_FOR_EACH (thread, &writer->tree->threads)
        if (!writer->events.count || ARRAY_LAST(&writer->events) != thread->event)
            ARRAY_PUSH(&writer->events, thread->event);
    if (!writer->events.count && recording->events.count)
        ARRAY_PUSH(&writer->events, recording->events.items[0]);
}

static void put_sample_types(struct writer *writer)
{
    ARRAY_FOR_EACH (event, &writer->events) {
        AUTO_FREE char *count_name = string_format("%s_samples", (*event)->name);
        put_sample_type(writer, writer->events.count > 1 ? count_name : "samples", "count");
        put_sample_type(writer, (*event)->name, export_period_unit(*event));
        if (event == writer->events.items)
            put_number(&writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE, number_string(writer, (*event)->name));
    }
}

static void put_label(struct writer *writer, struct text *labels, const char *key, const char *value)
{
    put_number(&writer->inner, LABEL_KEY, number_string(writer, key));
    put_number(&writer->inner, LABEL_STRING, number_string(writer, value));
    put_part(labels, SAMPLE_LABEL, &writer->inner);
}

/* Ids are strings, because pprof takes a number for an amount, and scales it. */
static void put_id_label(struct writer *writer, struct text *labels, const char *key, int32_t id)
{
    writer->digits.count = 0;
    text_signed(&writer->digits, id, 0);
    put_label(writer, labels, key, text_terminate(&writer->digits));
}

static void make_labels(struct writer *writer, const struct tree_thread *thread, struct text *labels)
{
    labels->count = 0;
    put_label(writer, labels, "comm", thread->name);
    put_id_label(writer, labels, "pid", thread->pid);
    put_id_label(writer, labels, "tid", thread->tid);
}

static void put_samples(struct writer *writer)
{
    const struct call_tree *tree = writer->tree;
    const struct tree_node *nodes = tree->nodes.items;
    AUTO_TEXT struct text labels = {0};
    ARRAY_FOR_EACH (stack, &tree->stacks) {
        const struct tree_thread *thread = &tree->threads.items[stack->thread];
        if (stack == tree->stacks.items || stack->thread != stack[-1].thread)
            make_labels(writer, thread, &labels);
        for (const struct tree_node *node = &nodes[stack->node]; node->depth; node = &nodes[node->parent])
            put_varint(&writer->inner, node->label + 1);
        put_part(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
        ARRAY_FOR_EACH (event, &writer->events) {
            put_varint(&writer->inner, *event == thread->event ? stack->sum.samples : 0);
            put_varint(&writer->inner, *event == thread->event ? stack->sum.period : 0);
        }
        put_part(&writer->message, SAMPLE_VALUES, &writer->inner);
        text_append(&writer->message, labels.items, labels.count);
        put_part(&writer->profile, PROFILE_SAMPLE, &writer->message);
    }
}

/* Each claims to be fully named, so that pprof does not look for the binary. */
static void put_mappings(struct writer *writer, const struct export_binaries *binaries, bool of_files)
{
    for (size_t at = 0; at < binaries->images.count; at++) {
        const struct image *image = binaries->images.items[at];
        if ((image->kind == IMAGE_FILE) != of_files)
            continue;
        const struct build_id_text id = build_id_format(image_recorded_build_id(image));
        put_number(&writer->message, MAPPING_ID, at + 1);
        put_number(&writer->message, MAPPING_FILE, number_string(writer, image->path));
        put_number(&writer->message, MAPPING_BUILD_ID, number_string(writer, id.digits));
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
            put_number(&writer->message, field, true);
        put_part(&writer->profile, PROFILE_MAPPING, &writer->message);
    }
}

/* The lines of one function are neighbours among the frames. */
static void put_locations(struct writer *writer, const struct export_binaries *binaries)
{
    uint64_t function = 0;
    uint64_t last_name = 0;
    uint64_t last_file = 0;
    for (size_t at = 0; at < writer->tree->frames.count; at++) {
        const struct tree_frame *frame = &writer->tree->frames.items[at];
        const uint64_t name = number_string(writer, frame->name);
        const uint64_t file = number_string(writer, frame->file);
        if (!function || name != last_name || file != last_file) {
            put_number(&writer->message, FUNCTION_ID, ++function);
            put_number(&writer->message, FUNCTION_NAME, last_name = name);
            put_number(&writer->message, FUNCTION_FILE, last_file = file);
            put_part(&writer->profile, PROFILE_FUNCTION, &writer->message);
        }
        put_number(&writer->message, LOCATION_ID, at + 1);
        if (frame->image)
            put_number(&writer->message, LOCATION_MAPPING, binaries->numbers[frame->image->index] + 1);
        put_number(&writer->inner, LINE_FUNCTION, function);
        put_number(&writer->inner, LINE_NUMBER, frame->line);
        put_part(&writer->message, LOCATION_LINE, &writer->inner);
        put_part(&writer->profile, PROFILE_LOCATION, &writer->message);
    }
}

static bool write_pprof(const struct export_request *request, struct text *output, struct error *error)
{
    AUTO_CALL_TREE struct call_tree tree = {0};
    const struct call_tree_options options = {.detail = DETAIL_LINES, .thread_ids = true};
    if (!export_read_tree(request, options, &tree, error))
        return false;
    AUTO_EXPORT_BINARIES struct export_binaries binaries = export_binaries_of(&tree);
    struct writer writer = {.tree = &tree};
    list_events(&writer, session_recording(request->session));
    const size_t event_count = writer.events.count;
    if (event_count > 1 && event_count * tree.stacks.count > MOST_VALUES) {
        ARRAY_FREE(&writer.events);
        return fail(error,
                    "pprof needs a value for each of %zu events in each of %zu stacks, and the limit is "
                    "67,108,864; --event chooses one event",
                    event_count, tree.stacks.count);
    }
    number_string(&writer, "");
    put_sample_types(&writer);
    put_samples(&writer);
    put_mappings(&writer, &binaries, true); /* pprof takes the first for the program */
    put_mappings(&writer, &binaries, false);
    put_locations(&writer, &binaries);
    ARRAY_FOR_EACH (string, &writer.strings.table)
        put_bytes(&writer.profile, PROFILE_STRING, string->key, strlen(string->key));
    export_append_gzip(output, &writer.profile, COMPRESSION_LEVEL);

    text_deinit(&writer.profile);
    text_deinit(&writer.message);
    text_deinit(&writer.inner);
    text_deinit(&writer.scratch);
    text_deinit(&writer.digits);
    string_pool_deinit(&writer.strings);
    ARRAY_FREE(&writer.events);
    return true;
}

const struct export_format pprof_format = {
    .name = "pprof",
    .summary = "for go tool pprof",
    .write = write_pprof,
};
