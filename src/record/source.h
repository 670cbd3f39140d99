/* Where a recorder's samples come from. The recorder looks after the command, signals and --control. */
#pragma once

#include "base/notices.h"
#include "record/options.h"
#include "record/sink.h"

/* Embed this in the source's state, and reach that state with CONTAINER_OF. */
struct source {
    const struct source_operations *operations;
    char **command;      /* what runs in place of the options' command, or NULL */
    const char *program; /* the recorded program's path, or NULL; the recorder fills it in before open() */
};

/* In the order in which they are first called. */
struct source_operations {
    /* Adds the events and the machine to `description`. `command` is the process that waits to run the
     * command, or 0. */
    bool (*open)(struct source *source, int32_t command, struct recording *description, struct error *error);

    /* Gives `sink` what exists already. Unless there is a delay, sampling is on when the command starts. */
    bool (*start)(struct source *source, struct sink *sink, struct error *error);

    /* One pass. After a failure the source takes no more samples, and the command runs on. */
    bool (*drain)(struct source *source, struct sink *sink, struct error *error);

    /* One that is readable when the next pass should not wait, or -1. */
    int (*descriptor)(struct source *source);

    /* Whether any task that -p or -t named still runs. It is called after each wait on the descriptor. */
    bool (*has_targets)(struct source *source);

    void (*switch_sampling)(struct source *source, bool on);

    /* Stops sampling, and makes the last pass. */
    bool (*finish)(struct source *source, struct sink *sink, struct error *error);

    uint64_t (*lost_count)(struct source *source);
    void (*destroy)(struct source *source);
};

/* Defined in the source's own file. */
struct source_kind {
    const char *origin; /* for the header of a recording */
    bool always_named;  /* also in a recording with no branches */

    /* Whether it is the default for `options`. NULL if it is chosen only by name. */
    bool (*is_needed)(const struct record_options *options);

    struct source *(*create)(const struct record_options *options, struct notices *notices,
                             struct error *error);
};

/* By the names that --branch-source takes. The default is the first that is needed, or else the hardware. */
#define SOURCE_KINDS(ROW) \
    ROW(hardware)         \
    ROW(emulator)         \
    ROW(lookahead)

#define DECLARE_SOURCE(name) extern const struct source_kind name##_source;
SOURCE_KINDS(DECLARE_SOURCE)

#define LIST_SOURCE(name) ", " #name
#define SOURCE_CHOICES "auto" SOURCE_KINDS(LIST_SOURCE)

/* Takes the argument of --branch-source. "auto" gives NULL. */
bool branch_source_parse(const char *name, const struct source_kind **kind, struct error *error);

/* Makes the source that suits `options`, which must outlive it, and notes in `description` who makes the
 * branches. */
struct source *source_create(const struct record_options *options, struct recording *description,
                             struct notices *notices, struct error *error);
