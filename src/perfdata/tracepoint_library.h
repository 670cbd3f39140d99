/* libtraceevent, set up for the fields of one tracepoint and any number of print formats over them. It
 * crashes on some damaged formats and payloads, so it runs under a fault guard. */
#pragma once

#include "base/fault_guard.h"
#include "library/traceevent.h"
#include "perfdata/tracepoint.h"
#include "perfdata/tracing_data.h"

struct tracepoint_library;

/* `fields` is the part of the format between the line of its id and "print fmt:". The arguments must outlive
 * the library. */
struct tracepoint_library *tracepoint_library_create(const struct tracing_data *data,
                                                     const struct tracing_format *format, const char *fields);
void tracepoint_library_destroy(struct tracepoint_library *library);

/* Parses a print format. Returns NULL if the fields are unreadable, or if the format is so long or pads so
 * much that the library would overflow the stack or take minutes. The library owns the result. */
const struct tep_event *tracepoint_library_parse(struct tracepoint_library *library, const char *source);

/* The size of the traced kernel's `long`. */
size_t tracepoint_library_long_size(const struct tracepoint_library *library);

/* Formats a payload whose fields are all in bounds, by way of a copy in `buffer`. The result lasts until the
 * next call. `*used_symbols` tells whether it depends on more than the payload. */
const char *tracepoint_library_print(struct tracepoint_library *library, const struct tep_event *event,
                                     struct bytes payload, struct fenced_buffer *buffer,
                                     struct kernel_symbols *symbols, bool *used_symbols);
