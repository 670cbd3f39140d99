/*
 * A recording, opened for reading, and the pass that turns its records into samples. Several recordings are
 * read one after another, and look like one: see docs/comparing.md.
 */
#pragma once

#include "base/text.h"
#include "image/image_set.h"
#include "perfdata/reader.h"
#include "resolve/filter.h"
#include "resolve/sample.h"
#include "trace/itrace.h"

struct session_options {
    const char *input;
    const char *const *more_inputs; /* to merge with it */
    size_t more_input_count;
    bool wants_only_header; /* see `struct reader_options` */
    bool inlines;
    const struct itrace *itrace;            /* the samples to make from a trace; NULL leaves it alone */
    struct image_options images;            /* `force` also covers the recording */
    void (*show_progress)(double fraction); /* optional; negative for a pipe, and 1 at the end */
};

struct session;

struct session *session_open(const struct session_options *options, struct notices *notices,
                             struct error *error);
void session_close(struct session *session);

/* Those of the first recording. */
struct reader *session_reader(const struct session *session);
struct image_set *session_images(const struct session *session);

const struct recording *session_recording(const struct session *session);

/* How many samples the kernel dropped, in all that has been read. */
uint64_t session_lost_samples(const struct session *session);

/* What one worker hands its samples to. Embed it in the worker's state, and reach that with CONTAINER_OF. */
struct sink {
    /* What it appends to `output` is written in time order, if the pass is ordered. */
    void (*take_sample)(struct sink *sink, const struct sample *sample, struct text *output);

    /* Optional. Takes the samples that the filter rejects by comm, binary or symbol: they count in perf's
     * totals. */
    void (*take_rejected)(struct sink *sink, const struct sample *sample);

    /* Optional, for ordered passes. Takes the kernel's other records, with the name that their thread had. */
    void (*take_record)(struct sink *sink, const struct record *record, const char *comm,
                        struct text *output);

    /* Optional. Takes the places where trace was lost, if --itrace has `e`. */
    void (*take_trace_error)(struct sink *sink, const struct traced_sample *error, struct text *output);
};

/* Takes the output of an ordered pass, from one thread at a time. Embed it, and use CONTAINER_OF. */
struct outlet {
    bool (*write)(struct outlet *outlet, const struct text *output, struct error *error);
};

struct pass {
    struct sink *const *sinks; /* one for each worker: see workers_count() */
    size_t sink_count;
    const struct filter *filter; /* may be NULL */
    bool stacks;                 /* resolve call stacks */
    bool branches;               /* decode and filter branch stacks */
    bool history;                /* stacks start with the latest branches; needs `stacks` and `branches` */
    bool nameless;               /* the view shows no symbols, so none are loaded for it */
    bool inlines;     /* stacks get frames for inlined functions, unless the session's options say not to */
    bool lines;       /* frames get source lines */
    bool exact;       /* addresses within functions matter, so merged builds are not matched by name */
    bool coarse;      /* the view never asks where in its function a frame is; if `nameless`, in its image */
    bool chains_only; /* stacks are the recorded chains: copies of the stack are not unwound */
    bool sparse;      /* stacks may lack each caller that is in the same map as its callee */
    bool ordered;     /* write the sinks' text to `output`, in time order */
    int output;
    struct outlet *outlet;       /* if set, it takes the place of `output` */
    struct notices *about_names; /* if set, it takes the session's notices of missing symbols */
};

/* Reads the recording to its end, once. Adds notices about lost samples and missing symbols. */
bool session_run(struct session *session, const struct pass *pass, struct error *error);

/* In place of session_run(), for a live stream: hands the samples of the next round to the pass's one sink.
 */
enum read_result session_follow(struct session *session, const struct pass *pass, struct error *error);

/* Lets session_follow() take another pass, and forgets what has ended. Frames and thread names become void,
 * and so do the images that are neither mapped nor held. */
void session_end_pass(struct session *session);
