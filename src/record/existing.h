/* Records for what was there before the recording began, which the kernel does not report. */
#pragma once

#include "record/options.h"
#include "record/sink.h"

/* The maps of the kernel and its modules, unless the kernel hides its addresses. `event` owns the records. */
bool existing_kernel(const struct event *event, struct sink *sink, bool *is_hidden, struct error *error);

/* The maps of the modules in `listing`, a copy of /proc/modules that this takes apart. */
bool existing_modules(const struct event *event, char *listing, struct sink *sink, struct error *error);

/* The threads and maps of the target of `options`. Data maps are included if `event` asks for them. */
bool existing_tasks(const struct event *event, const struct record_options *options, struct sink *sink,
                    struct error *error);
