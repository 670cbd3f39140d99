/*
 * The Firefox Profiler's processed profile, in version 56, which it upgrades on loading. Tables are objects
 * of columns. Each thread has tables of its own, in which a frame and its function have one number.
 *
 * The shared strings are the names of the frames, and then those of the binaries.
 */
#include "base/clock.h"
#include "base/json.h"
#include "base/workers.h"
#include "profile/rows/tally.h"
#include "view/export/stacks.h"

enum { COST_OF_STACK = 4, COST_OF_THREAD = 32, COST_OF_STINT = 32768 }; /* a sample costs 1 */

/* Numbers some of the recording's frames or binaries from 0, in the order in which one thread uses them. */
struct numbering {
    ARRAY(uint32_t) used; /* the recording's numbers */
    uint32_t *numbers;    /* the other way, plus one; 0 for one that is not used */
};

/* A thread has one track for each event and each name. */
struct track_count {
    uint64_t key; /* its tid */
    unsigned count;
};

DEFINE_TABLE(track_table, struct track_count, word_key_hash, word_keys_equal);

/* Where a thread's stacks and samples start. */
struct track {
    size_t stack;
    size_t sample;
    unsigned earlier; /* tracks with its tid */
};

/* A node of the tree, and its row. */
struct crumb {
    uint32_t node;
    uint32_t row;
};

struct writer {
    const struct export_request *request;
    const struct call_tree *tree;
    struct export_binaries binaries;
    struct text *output;
    uint64_t start_time;
    struct task_name_table process_names;

    /* Of the thread that is being written. */
    size_t first_stack;
    ARRAY(uint32_t) row_frames; /* the two columns of its table of stacks */
    ARRAY(uint32_t) row_prefixes;
    ARRAY(uint32_t) stack_rows; /* from `first_stack` on */
    ARRAY(struct crumb) path;   /* to the newest row, by depth */
    size_t first_sample;
    size_t end_sample;
    ARRAY(uint32_t) column; /* scratch space */
    struct numbering frames;
    struct numbering resources;
};

static void write_milliseconds(struct text *output, uint64_t nanoseconds)
{
    json_add_unsigned(output, nanoseconds / MILLISECOND);
    text_character(output, '.');
    text_unsigned(output, nanoseconds % MILLISECOND, 6, '0');
}

/* These write dozens of keys for each thread, and are inlined so that each is copied as a constant. */

__attribute__((always_inline)) static inline struct text *next_key(struct text *output, const char *name)
{
    text_string(output, ",\"");
    text_string(output, name);
    text_string(output, "\":");
    return output;
}

__attribute__((always_inline)) static inline void open_table(struct text *output, const char *name,
                                                             size_t length)
{
    text_string(next_key(output, name), "{\"length\":");
    text_unsigned(output, length, 0, ' ');
}

/* Writes the scratch column, and empties it. */
__attribute__((always_inline)) static inline void write_column(struct writer *writer, const char *name)
{
    json_numbers(next_key(writer->output, name), writer->column.items, writer->column.count, "-1");
    writer->column.count = 0;
}

__attribute__((always_inline)) static inline void write_constant_column(struct text *output, const char *name,
                                                                        const char *value, size_t length)
{
    text_character(next_key(output, name), '[');
    const size_t size = strlen(value);
    ARRAY_RESERVE(output, (size + 1) * length);
    char *end = output->items + output->count;
    for (size_t at = 0; at < length; at++, end += size + 1)
        *(char *)mempcpy(end, value, size) = ',';
    output->count += (size + 1) * length - (length > 0);
    text_character(output, ']');
}

/* How long one sample lasts in the charts. */
static uint64_t interval_of(const struct call_tree *tree)
{
    const struct event *event = tree->threads.count ? tree->threads.items[0].event : NULL;
    if (event && event->attr.freq && event->attr.sample_freq)
        return MAX(1, SECOND / event->attr.sample_freq);
    if (event && event_is_clock(&event->attr) && event->attr.sample_period)
        return event->attr.sample_period;
    return MILLISECOND;
}

/* The categories are in the order of enum code_kind. */
static void write_meta(const struct writer *writer)
{
    struct text *output = writer->output;
    const struct recording *recording = session_recording(writer->request->session);
    text_string(
        output,
        "\"meta\":{\"version\":24,\"preprocessedProfileVersion\":56,\"processType\":0,\"startTime\":0,"
        "\"stackwalk\":1,\"symbolicated\":true,\"usesOnlyOneStackType\":true,"
        "\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],\"categories\":["
        "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
        "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
        "{\"name\":\"JIT\",\"color\":\"green\",\"subcategories\":[\"Other\"]},"
        "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]}]");
    write_milliseconds(json_key(output, "interval"), interval_of(writer->tree));
    json_add_string(json_key(output, "product"), source_file_name(recording->path));
    text_character(output, '}');
}

static void write_libraries(const struct writer *writer)
{
    struct text *output = writer->output;
    json_open(json_key(output, "libs"), '[');
    ARRAY_FOR_EACH (image, &writer->binaries.images) {
        const struct build_id_text id = build_id_format(image_recorded_build_id(*image));
        json_open(output, '{');
        json_add_string(json_key(output, "name"), (*image)->short_name);
        json_add_string(json_key(output, "debugName"), (*image)->short_name);
        json_add_string(json_key(output, "path"), (*image)->path);
        json_add_string(json_key(output, "debugPath"), (*image)->path);
        json_add_string(json_key(output, "codeId"), id.digits[0] ? id.digits : NULL);
        text_string(output, ",\"breakpadId\":\"\",\"arch\":\"\"}");
    }
    text_character(output, ']');
}

static void write_strings(const struct writer *writer)
{
    struct text *output = writer->output;
    json_open(json_key(output, "shared"), '{');
    json_open(json_key(output, "stringArray"), '[');
    ARRAY_FOR_EACH (frame, &writer->tree->frames)
        json_add_string(output, frame->name);
    ARRAY_FOR_EACH (image, &writer->binaries.images)
        json_add_string(output, (*image)->short_name);
    text_string(output, "]}");
}

/* The viewer tells tracks apart by `tid`, so later tracks of one thread get a suffix. */
static void write_identity(const struct writer *writer, const struct tree_thread *thread, unsigned earlier)
{
    struct text *output = writer->output;
    AUTO_FREE char *long_name = call_tree_has_many_events(writer->tree)
                                    ? string_format("%s (%s)", thread->name, thread->event->name)
                                    : NULL;
    json_add_string(json_key(output, "name"), long_name ? long_name : thread->name);
    const uint64_t process = task_name_key(FACT_PROCESS, thread->pid);
    json_add_string(json_key(output, "processName"),
                    task_name_table_find(&writer->process_names, &process)->name);
    const bool is_main = thread->pid == thread->tid && !earlier;
    text_string(json_key(output, "isMainThread"), is_main ? "true" : "false");
    text_string(output, ",\"pid\":\"");
    text_signed(output, thread->pid, 0);
    text_character(output, '"');
    if (earlier)
        text_format(json_key(output, "tid"), "\"%d.%u\"", thread->tid, earlier);
    else
        text_signed(json_key(output, "tid"), thread->tid, 0);
    text_string(output, ",\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
                        "\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[],"
                        "\"markers\":{\"length\":0,\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],"
                        "\"phase\":[],\"category\":[]},"
                        "\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],"
                        "\"functionSize\":[]}");
}

static void write_samples(struct writer *writer)
{
    struct text *output = writer->output;
    const struct call_tree *tree = writer->tree;
    open_table(output, "samples", writer->end_sample - writer->first_sample);
    text_string(output, ",\"weight\":null,\"weightType\":\"samples\"");
    for (size_t at = writer->first_sample; at < writer->end_sample; at++)
        ARRAY_PUSH(&writer->column,
                   writer->stack_rows.items[tree->timeline.items[at].stack - writer->first_stack]);
    write_column(writer, "stack");
    text_string(output, ",\"time\":[");
    for (size_t at = writer->first_sample; at < writer->end_sample; at++)
        write_milliseconds(output, tree->timeline.items[at].time - writer->start_time);
    text_string(output, "]}");
}

static inline uint32_t renumber(struct numbering *numbering, uint32_t number)
{
    if (!numbering->numbers[number]) {
        ARRAY_PUSH(&numbering->used, number);
        numbering->numbers[number] = (uint32_t)numbering->used.count;
    }
    return numbering->numbers[number] - 1;
}

static void numbering_clear(struct numbering *numbering)
{
    ARRAY_FOR_EACH (number, &numbering->used)
        numbering->numbers[*number] = 0;
    numbering->used.count = 0;
}

static void numbering_deinit(struct numbering *numbering)
{
    ARRAY_FREE(&numbering->used);
    free(numbering->numbers);
}

/* Adds rows for the nodes down to `last` that the thread's stack before did not pass. */
static void add_rows(struct writer *writer, uint32_t last)
{
    const struct tree_node *nodes = writer->tree->nodes.items;
    const size_t depth = nodes[last].depth;
    const size_t known = writer->path.count;
    ARRAY_EXTEND(&writer->path, depth + 1);
    writer->path.count = depth + 1;
    struct crumb *path = writer->path.items;
    size_t at = depth;
    for (uint32_t node = last; at && (at >= known || path[at].node != node); node = nodes[node].parent)
        path[at--].node = node;
    for (; at < depth; at++) {
        path[at + 1].row = (uint32_t)writer->row_frames.count;
        const uint32_t frame = renumber(&writer->frames, nodes[path[at + 1].node].label);
        ARRAY_PUSH(&writer->row_frames, frame);
        ARRAY_PUSH(&writer->row_prefixes, at ? path[at].row : JSON_NONE);
    }
    ARRAY_PUSH(&writer->stack_rows, path[depth].row);
}

static void write_stacks(const struct writer *writer)
{
    struct text *output = writer->output;
    const size_t count = writer->row_frames.count;
    open_table(output, "stackTable", count);
    json_numbers(next_key(output, "frame"), writer->row_frames.items, count, "null");
    json_numbers(next_key(output, "prefix"), writer->row_prefixes.items, count, "null");
    text_character(output, '}');
}

static void write_frames(struct writer *writer)
{
    struct text *output = writer->output;
    const size_t count = writer->frames.used.count;
    open_table(output, "frameTable", count);
    for (uint32_t at = 0; at < count; at++)
        ARRAY_PUSH(&writer->column, at);
    write_column(writer, "func");
    ARRAY_FOR_EACH (frame, &writer->frames.used)
        ARRAY_PUSH(&writer->column, writer->tree->frames.items[*frame].kind);
    write_column(writer, "category");
    write_constant_column(output, "subcategory", "0", count);
    write_constant_column(output, "address", "-1", count);
    write_constant_column(output, "inlineDepth", "0", count);
    write_constant_column(output, "innerWindowID", "0", count);
    write_constant_column(output, "nativeSymbol", "null", count);
    write_constant_column(output, "line", "null", count);
    write_constant_column(output, "column", "null", count);
    text_character(output, '}');
}

static void write_resources(struct writer *writer)
{
    struct text *output = writer->output;
    const size_t count = writer->resources.used.count;
    open_table(output, "resourceTable", count);
    json_numbers(next_key(output, "lib"), writer->resources.used.items, count, "null");
    ARRAY_FOR_EACH (binary, &writer->resources.used)
        ARRAY_PUSH(&writer->column, (uint32_t)writer->tree->frames.count + *binary);
    write_column(writer, "name");
    write_constant_column(output, "host", "null", count);
    write_constant_column(output, "type", "1", count); /* a library */
    text_character(output, '}');
}

static void write_functions(struct writer *writer)
{
    struct text *output = writer->output;
    const size_t count = writer->frames.used.count;
    open_table(output, "funcTable", count);
    json_numbers(next_key(output, "name"), writer->frames.used.items, count, "null");
    ARRAY_FOR_EACH (frame, &writer->frames.used) {
        const struct image *image = writer->tree->frames.items[*frame].image;
        ARRAY_PUSH(&writer->column,
                   image ? renumber(&writer->resources, writer->binaries.numbers[image->index]) : JSON_NONE);
    }
    write_column(writer, "resource");
    write_constant_column(output, "isJS", "false", count);
    write_constant_column(output, "relevantForJS", "false", count);
    write_constant_column(output, "fileName", "null", count);
    write_constant_column(output, "lineNumber", "null", count);
    write_constant_column(output, "columnNumber", "null", count);
    text_character(output, '}');
    write_resources(writer);
}

/* Threads have their stacks and their samples in the order of their numbers. One more track marks the end. */
static struct track *list_tracks(const struct call_tree *tree)
{
    struct track *tracks = NEW_ARRAY(struct track, tree->threads.count + 1);
    struct track_table counts = {0};
    for (size_t at = 0, stack = 0, sample = 0; at < tree->threads.count; at++) {
        tracks[at].earlier =
            track_table_intern(&counts, &(uint64_t){(uint32_t)tree->threads.items[at].tid}, NULL)->count++;
        while (stack < tree->stacks.count && tree->stacks.items[stack].thread == at)
            stack++;
        while (sample < tree->timeline.count && tree->timeline.items[sample].thread == at)
            sample++;
        tracks[at + 1] = (struct track){.stack = stack, .sample = sample};
    }
    track_table_deinit(&counts);
    return tracks;
}

static void write_thread(struct writer *writer, const struct track *tracks, size_t number)
{
    writer->first_stack = tracks[number].stack;
    writer->row_frames.count = writer->row_prefixes.count = writer->stack_rows.count = writer->path.count = 0;
    for (size_t at = writer->first_stack; at < tracks[number + 1].stack; at++)
        add_rows(writer, writer->tree->stacks.items[at].node);
    writer->first_sample = tracks[number].sample;
    writer->end_sample = tracks[number + 1].sample;
    text_string(writer->output, number ? ",\n{" : "\n{");
    write_identity(writer, &writer->tree->threads.items[number], tracks[number].earlier);
    write_samples(writer);
    write_stacks(writer);
    write_frames(writer);
    write_functions(writer);
    text_character(writer->output, '}');
    numbering_clear(&writer->frames);
    numbering_clear(&writer->resources);
}

/* The threads that one worker writes in a round. */
struct stint {
    size_t start;
    size_t end;
    struct text text;
};

struct round {
    struct job job;
    const struct writer *model;
    const struct track *tracks;
    struct stint *stints;
};

static void write_stint(struct job *job, size_t index)
{
    const struct round *round = CONTAINER_OF(job, struct round, job);
    struct stint stint = round->stints[index]; /* a copy, because its neighbours share its cache line */
    struct writer writer = *round->model;
    writer.output = &stint.text;
    writer.frames.numbers = NEW_ARRAY(uint32_t, writer.tree->frames.count);
    writer.resources.numbers = NEW_ARRAY(uint32_t, writer.binaries.images.count);
    for (size_t at = stint.start; at < stint.end; at++)
        write_thread(&writer, round->tracks, at);
    round->stints[index].text = stint.text;
    ARRAY_FREE(&writer.row_frames);
    ARRAY_FREE(&writer.row_prefixes);
    ARRAY_FREE(&writer.column);
    ARRAY_FREE(&writer.stack_rows);
    ARRAY_FREE(&writer.path);
    numbering_deinit(&writer.frames);
    numbering_deinit(&writer.resources);
}

static size_t cost_before(const struct track *tracks, size_t thread)
{
    return tracks[thread].stack * COST_OF_STACK + tracks[thread].sample + thread * COST_OF_THREAD;
}

static bool write_threads(const struct writer *writer, struct error *error)
{
    const size_t count = writer->tree->threads.count;
    const size_t most_stints = workers_count();
    AUTO_FREE struct track *tracks = list_tracks(writer->tree);
    AUTO_FREE struct stint *stints = NEW_ARRAY(struct stint, most_stints);
    struct round round = {.job.run = write_stint, .model = writer, .tracks = tracks, .stints = stints};
    struct text *output = writer->output;
    bool succeeded = true;
    for (size_t next = 0; succeeded && next < count;) {
        size_t used = 0;
        for (; used < most_stints && next < count; used++) {
            const size_t start = next;
            while (next < count && cost_before(tracks, next) - cost_before(tracks, start) < COST_OF_STINT)
                next++;
            stints[used].start = start;
            stints[used].end = next;
            stints[used].text.count = 0;
        }
        stints[0].text = *output; /* the first writes in place */
        workers_run(&round.job, used);
        *output = stints[0].text;
        for (size_t at = 1; at < used; at++)
            text_append(output, stints[at].text.items, stints[at].text.count);
        succeeded = export_drain(writer->request, output, error);
    }
    for (size_t at = 1; at < most_stints; at++)
        text_deinit(&stints[at].text);
    return succeeded;
}

static void survey_timeline(struct writer *writer)
{
    const struct call_tree *tree = writer->tree;
    writer->start_time = UINT64_MAX;
    ARRAY_FOR_EACH (sample, &tree->timeline) {
        writer->start_time = MIN(writer->start_time, sample->time);
        const struct tree_thread *thread = &tree->threads.items[sample->thread];
        if (sample == &ARRAY_LAST(&tree->timeline) || sample[1].thread != sample->thread)
            task_names_offer(&writer->process_names,
                             &(struct task_name){task_name_key(FACT_PROCESS, thread->pid), thread->name,
                                                 sample->time, thread->pid == thread->tid});
    }
}

static bool write_firefox(const struct export_request *request, struct text *output, struct error *error)
{
    AUTO_CALL_TREE struct call_tree tree = {0};
    const struct call_tree_options options = {
        .detail = DETAIL_BINARIES, .thread_ids = true, .timeline = true};
    if (!export_read_tree(request, options, &tree, error))
        return false;
    struct writer writer = {
        .request = request,
        .tree = &tree,
        .binaries = export_binaries_of(&tree),
        .output = output,
    };
    survey_timeline(&writer);

    text_character(output, '{');
    write_meta(&writer);
    write_libraries(&writer);
    write_strings(&writer);
    json_open(json_key(output, "threads"), '[');
    const bool succeeded = write_threads(&writer, error);
    text_string(output, "]}\n");

    export_binaries_deinit(&writer.binaries);
    task_name_table_deinit(&writer.process_names);
    return succeeded;
}

const struct export_format firefox_format = {
    .name = "firefox",
    .summary = "for the Firefox Profiler",
    .is_text = true,
    .write = write_firefox,
};
