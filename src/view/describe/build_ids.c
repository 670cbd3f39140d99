#include "view/describe/build_ids.h"

#include "base/sort.h"
#include "base/string_pool.h"
#include "base/workers.h"
#include "perfdata/format.h"
#include "view/layout.h"

enum { STACK_FIELDS = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK };

/* The images that one worker saw, each at its index; NULL for the others. */
struct hits {
    struct sink sink;
    ARRAY(const struct image *) images;
};

static void mark(struct hits *hits, const struct image *image)
{
    if (!image)
        return;
    while (!hits->images.items || hits->images.count <= image->index)
        ARRAY_PUSH(&hits->images, NULL);
    hits->images.items[image->index] = image;
}

static void take_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    (void)output;
    struct hits *hits = CONTAINER_OF(sink, struct hits, sink);
    mark(hits, sample->location.image);
    const struct frame *last = NULL;
    for (size_t at = 0; at < sample->depth; at++) {
        const struct stack_entry *entry = &sample->stack[at];
        if (entry->frame != last && entry->address) /* [truncated] has none */
            mark(hits, (last = entry->frame)->location.image);
    }
}

static bool find_hits(struct session *session, bool unwinds, struct hits *all, struct error *error)
{
    const size_t count = workers_count();
    AUTO_FREE struct hits *workers = NEW_ARRAY(struct hits, count);
    AUTO_FREE struct sink **sinks = NEW_ARRAY(struct sink *, count);
    for (size_t at = 0; at < count; at++) {
        workers[at].sink.take_sample = take_sample;
        sinks[at] = &workers[at].sink;
    }
    const struct pass pass = {.sinks = sinks,
                              .sink_count = count,
                              .stacks = recording_sample_fields(session_recording(session)) & STACK_FIELDS,
                              .chains_only = !unwinds,
                              .sparse = true,
                              .nameless = true,
                              .coarse = true};
    const bool succeeded = session_run(session, &pass, error);
    for (size_t at = 0; at < count; at++) {
        ARRAY_FOR_EACH (image, &workers[at].images)
            mark(all, *image);
        ARRAY_FREE(&workers[at].images);
    }
    return succeeded;
}

/* A trace may pass through any of them, and only decoding all of it would tell. */
static void mark_mapped_files(struct hits *hits, const struct image_set *images)
{
    for (size_t at = 0; at < image_set_count(images); at++) {
        const struct image *image = image_set_image(images, at);
        if (image && image->kind == IMAGE_FILE)
            mark(hits, image);
    }
}

static void print_line(const struct build_id *id, const char *path, struct text *output)
{
    text_format(output, "%-*s ", 2 * BUILD_ID_CAPACITY, build_id_format(id).digits);
    text_name(output, path);
    text_character(output, '\n');
}

static bool path_comes_first(const struct image *const *a, const struct image *const *b)
{
    return *a && (!*b || strcmp(image_recorded_path(*a), image_recorded_path(*b)) < 0);
}

DEFINE_SORT(sort_by_path, const struct image *, path_comes_first);

static bool print_hits(struct session *session, bool unwinds, struct text *output, struct error *error)
{
    struct hits hits = {0};
    const bool succeeded = find_hits(session, unwinds, &hits, error);
    if (reader_record_count(session_reader(session), RECORD_AUXTRACE))
        mark_mapped_files(&hits, session_images(session));
    if (layout_release(session_recording(session)) >= PERF_RELEASE(6, 10))
        sort_by_path(hits.images.items, hits.images.count);

    /* Several images may show one file. */
    struct string_pool lines = {0};
    ARRAY_FOR_EACH (image, &hits.images) {
        if (!*image)
            continue;
        AUTO_TEXT struct text line = {0};
        print_line(image_recorded_build_id(*image), image_recorded_path(*image), &line);
        string_pool_intern(&lines, text_terminate(&line));
    }
    ARRAY_FOR_EACH (line, &lines.table)
        text_string(output, line->key);
    string_pool_deinit(&lines);
    ARRAY_FREE(&hits.images);
    return succeeded;
}

bool build_ids_print(struct session *session, bool only_hit, struct text *output, struct error *error)
{
    const struct recording *recording = session_recording(session);
    const bool is_traced = recording->features[FEATURE_AUXTRACE].data;
    if ((only_hit && !is_traced) || recording->is_pipe || !recording->features[FEATURE_BUILD_ID].size)
        return print_hits(session, !only_hit, output, error);
    ARRAY_FOR_EACH (file, &recording->files)
        if (file->build_id.size)
            print_line(&file->build_id, file->path, output);
    return true;
}
