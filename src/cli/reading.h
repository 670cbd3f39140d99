/* What the commands that read a recording share. */
#pragma once

#include "cli/command.h"
#include "resolve/session.h"

/* -i and -f. */
extern const struct option reading_file_options[];

/* Those, --symfs, --kallsyms, --vmlinux, --inline, --demangle and --itrace. */
extern const struct option reading_options[];

/* The same without -i, which comes first. */
#define READING_OPTIONS_BUT_INPUT (reading_options + 1)

/* --comms, --dsos, --symbols, --pid, --tid, --cpu, --time and --branch-filter. */
extern const struct option reading_filter_options[];

/* The path that -i gave, or its default. */
const char *reading_input(void);

/* Whether -i was given. */
bool reading_input_was_given(void);

/* Whether -f was given. */
bool reading_is_forced(void);

/* Stands in for -i. */
void reading_supply_input(const char *path);

/* Counts as one more -i. */
void reading_add_input(const char *path);

/* Says that the recording is made while it is read. */
void reading_expect_live_input(void);

/* See `struct reader_options`. */
void reading_want_only_header(void);

/* Lets -i be given many times. Otherwise reading_run() refuses that. */
void reading_allow_merging(void);

/* Whether a file is one of the recordings. */
bool reading_has_input(const char *path);

/* Names a file to prefer for the images that it is the binary of. Takes NULL. */
void reading_supply_binary(const char *path);

/* Sets the letters that hold where --itrace gives none. NULL leaves a trace alone. */
void reading_default_itrace(const char *letters);

/* For a command that takes its recordings as operands. It shows no progress, so several may be read at once.
 */
struct session *reading_open(const char *path, struct notices *notices, struct error *error);

/* For a command that resolves samples, once its options are known: see base/huge_heap.h. */
void reading_prepare_heap(void);

/* Opens the recording that the options name, runs `use` on it with their filter, and closes it. */
bool reading_run(bool (*use)(struct session *session, const struct filter *filter, struct outcome *outcome),
                 struct outcome *outcome);

/* The filter options as they were given. */
const struct filter_options *reading_filters(void);
