#include "resolve/session.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/string_pool.h"
#include "image/image_family.h"
#include "image/jit_pool.h"
#include "resolve/pipeline.h"
#include "trace/metadata.h"

enum { LINGER_NANOSECONDS = SECOND }; /* for which a thread may be sampled after its exit */

/* One recording. Once it has been read, only its description and its images stay. */
struct part {
    struct reader *reader;
    struct image_set *images;
    struct aux_trace *trace; /* NULL unless there is one to decode */
    struct resolver_context context;
};

/* What the samples left unknown. */
struct gaps {
    struct unnamed_tally unnamed;
    struct truncation_tally truncated;
    struct class_tally classified;
};

struct session {
    struct session_options options;
    struct notices *notices;
    struct part *parts;
    size_t part_count;
    struct string_pool comms;
    ARRAY(struct frames *) frames; /* one for each worker */

    /* Only for several recordings. */
    struct joint_description joint;
    struct namesakes *namesakes;
    const struct image *jit_pool;

    /* For session_follow(). */
    struct scan *scan;
    struct resolver *follower;
    uint64_t window_count;
};

static bool open_part(struct session *session, const char *path, struct error *error)
{
    const struct session_options *options = &session->options;
    struct part *part = &session->parts[session->part_count++];
    const struct reader_options reading = {options->images.force, options->wants_only_header};
    part->reader = reader_open(path, reading, session->notices, error);
    if (!part->reader)
        return false;
    const struct recording *recording = reader_recording(part->reader);
    part->images = image_set_create(recording, &options->images, session->notices, error);
    if (!part->images)
        return false;
    part->context.machine = machine_create(part->images, &session->comms);
    part->context.arch = arch_from_machine_name(recording->architecture);
    truncation_map(part->images, &part->context.truncation);
    if (options->itrace && recording_has_coresight(recording)) {
        part->trace = aux_trace_create(part->reader, part->context.machine, options->itrace, error);
        if (!part->trace)
            return fail_in_context(error, "%s: cannot decode its trace, which --no-itrace skips", path);
    }
    if (options->more_input_count) {
        part->context.joint = joint_description_add(&session->joint, recording);
        reader_pause(part->reader);
    }
    return true;
}

struct session *session_open(const struct session_options *options, struct notices *notices,
                             struct error *error)
{
    struct session *session = NEW(struct session);
    session->options = *options;
    session->options.images.family = options->more_input_count ? image_family_create() : NULL;
    session->notices = notices;
    session->parts = NEW_ARRAY(struct part, 1 + options->more_input_count);
    bool opened = open_part(session, options->input, error);
    for (size_t at = 0; opened && at < options->more_input_count; at++)
        opened = open_part(session, options->more_inputs[at], error);
    if (opened)
        return session;
    session_close(session);
    return NULL;
}

static void forget_processes(struct part *part)
{
    aux_trace_destroy(part->trace);
    if (part->context.machine)
        machine_destroy(part->context.machine);
    part->trace = NULL;
    part->context.machine = NULL;
}

static void end_pass(struct session *session)
{
    if (session->follower)
        resolver_destroy(session->follower);
    session->follower = NULL;
    ARRAY_FOR_EACH (frames, &session->frames)
        frames_destroy(*frames);
    ARRAY_FREE(&session->frames);
}

void session_close(struct session *session)
{
    end_pass(session);
    if (session->scan)
        scan_destroy(session->scan);
    for (struct part *part = session->parts; part < session->parts + session->part_count; part++) {
        forget_processes(part);
        if (part->images)
            image_set_destroy(part->images);
        if (part->reader)
            reader_close(part->reader);
    }
    if (session->namesakes)
        namesakes_destroy(session->namesakes);
    if (session->options.images.family)
        image_family_destroy(session->options.images.family);
    joint_description_deinit(&session->joint);
    string_pool_deinit(&session->comms);
    free(session->parts);
    free(session);
}

struct reader *session_reader(const struct session *session)
{
    return session->parts->reader;
}

struct image_set *session_images(const struct session *session)
{
    return session->parts->images;
}

const struct recording *session_recording(const struct session *session)
{
    return session->part_count > 1 ? &session->joint.recording : reader_recording(session->parts->reader);
}

uint64_t session_lost_samples(const struct session *session)
{
    uint64_t lost = 0;
    for (size_t at = 0; at < session->part_count; at++)
        lost += reader_lost_samples(session->parts[at].reader, NULL);
    return lost;
}

static void explain_trace(const struct session *session, const struct part *part)
{
    if (part->trace)
        aux_trace_explain(part->trace, session->notices);
    else if (session->options.itrace && reader_record_count(part->reader, RECORD_AUXTRACE))
        notice(session->notices,
               "%s holds a hardware trace, which this version does not decode: it is not CoreSight",
               reader_recording(part->reader)->path);
}

static void explain_gaps(const struct session *session, const struct pass *pass, struct gaps *gaps)
{
    const uint64_t lost = session_lost_samples(session);
    if (lost)
        notice(session->notices,
               "%" PRIu64 " samples were lost while recording; a larger -m or a lower -F loses fewer", lost);
    unnamed_tally_explain(&gaps->unnamed, pass->about_names ? pass->about_names : session->notices);
    truncation_tally_explain(&gaps->truncated, session_recording(session), session->notices);
    class_tally_explain(&gaps->classified, session->notices);
}

static bool run_part(const struct session *session, struct part *part, const struct pass *pass,
                     struct gaps *gaps, struct error *error)
{
    part->context.matches_names = session->namesakes;
    AUTO_FREE struct resolver **resolvers = NEW_ARRAY(struct resolver *, pass->sink_count);
    for (size_t at = 0; at < pass->sink_count; at++)
        resolvers[at] = resolver_create(&part->context, pass, pass->sinks[at], session->frames.items[at]);
    const struct scan_options scan_options = {.ordered = pass->ordered,
                                              .records = pass->sinks[0]->take_record,
                                              .trace = part->trace,
                                              .finds_start = session->part_count > 1};
    const struct pipeline_options options = {
        .scan = scan_create(part->reader, part->images, part->context.machine, scan_options),
        .trace = part->trace,
        .resolvers = resolvers,
        .worker_count = pass->sink_count,
        .ordered = pass->ordered,
        .output = pass->output,
        .outlet = pass->outlet,
        .reader = part->reader,
        /* Text that streams to a terminal shows progress by itself. */
        .show_progress =
            pass->ordered && !pass->outlet && isatty(pass->output) ? NULL : session->options.show_progress,
    };
    const bool succeeded = pipeline_run(&options, error);
    scan_destroy(options.scan);
    for (size_t at = 0; at < pass->sink_count; at++) {
        unnamed_tally_merge(&gaps->unnamed, resolver_unnamed(resolvers[at]));
        truncation_tally_merge(&gaps->truncated, resolver_truncated(resolvers[at]));
        class_tally_merge(&gaps->classified, resolver_classified(resolvers[at]));
        resolver_destroy(resolvers[at]);
    }
    if (succeeded)
        explain_trace(session, part);
    return succeeded;
}

static void make_way_for_next(const struct session *session, struct part *part)
{
    ARRAY_FOR_EACH (frames, &session->frames)
        frames_end_recording(*frames, session->namesakes, (size_t)(part - session->parts));
    if (session->jit_pool)
        jit_pool_release_maps(part->images);
    forget_processes(part);
    reader_retire(part->reader);
}

static void begin_pass(struct session *session, const struct pass *pass)
{
    if (session->part_count > 1 && !pass->exact)
        session->namesakes = namesakes_create();
    /* A pool has no addresses within functions, and branches need those. */
    const bool has_branches = recording_sample_fields(session_recording(session)) & PERF_SAMPLE_BRANCH_STACK;
    if (session->namesakes && !(pass->branches && has_branches))
        session->jit_pool = jit_pool_create(session_images(session));
    const struct frame_options frame_options = {.symbols = !pass->nameless || session->namesakes,
                                                .inlines = pass->inlines && session->options.inlines,
                                                .lines = pass->lines,
                                                .coarse = pass->coarse,
                                                .namesakes = session->namesakes,
                                                .jit_pool = session->jit_pool};
    for (size_t at = 0; at < pass->sink_count; at++)
        ARRAY_PUSH(&session->frames, frames_create(frame_options));
}

bool session_run(struct session *session, const struct pass *pass, struct error *error)
{
    begin_pass(session, pass);
    struct gaps gaps = {0};
    bool succeeded = true;
    for (size_t at = 0; succeeded && at < session->part_count; at++) {
        if (at)
            make_way_for_next(session, &session->parts[at - 1]);
        succeeded = run_part(session, &session->parts[at], pass, &gaps, error);
    }
    if (succeeded)
        explain_gaps(session, pass, &gaps);
    unnamed_tally_deinit(&gaps.unnamed);
    return succeeded;
}

enum read_result session_follow(struct session *session, const struct pass *pass, struct error *error)
{
    const struct part *part = session->parts;
    if (!session->scan)
        session->scan = scan_create(part->reader, part->images, part->context.machine,
                                    (struct scan_options){.live = true});
    if (!session->follower) {
        begin_pass(session, pass);
        session->follower = resolver_create(&part->context, pass, pass->sinks[0], session->frames.items[0]);
    }
    struct window *window;
    enum read_result result = scan_advance(session->scan, session->window_count, &window, error);
    for (struct window *next; window; window = next) {
        resolver_run(session->follower, window);
        if (window->damaged && !scan_fail_at(session->scan, window->damaged, error))
            result = READ_FAILED;
        session->window_count++;
        next = window->next;
        free(window);
    }
    return result;
}

void session_end_pass(struct session *session)
{
    end_pass(session);
    const uint64_t earliest = scan_earliest(session->scan);
    const struct resolver_context *context = &session->parts->context;
    machine_forget(context->machine, earliest - MIN(earliest, LINGER_NANOSECONDS));
    image_spare(context->truncation.range.image);
    machine_sweep_images(context->machine);
}
