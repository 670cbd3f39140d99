/* Takes apart the 16-byte frames in which a trace sink mixes the bytes of several sources. */
#pragma once

#include "base/text.h"

enum { TRACE_FRAME_SIZE = 16, TRACE_ID_COUNT = 128 };

/* A zeroed deformatter is at the start of a fragment. */
struct deformatter {
    /* Each trace ID's bytes. The caller may take bytes away between calls. IDs that name no source, 0 and
     * those from 0x70, stay empty. */
    struct text streams[TRACE_ID_COUNT];
    bool seen[TRACE_ID_COUNT]; /* since the last loss */
    uint8_t current_id;
};

void deformatter_deinit(struct deformatter *deformatter);

/* Starts another fragment: empties the streams and keeps their memory. */
void deformatter_reset(struct deformatter *deformatter);

/* Appends to the streams. A long fragment can be fed in parts of whole frames. A part of a frame at the end
 * is ignored. */
void deformatter_feed(struct deformatter *deformatter, struct bytes frames);

/* Moves the bytes before the first loss mark from `stream` to `part`, and drops the mark. Without a mark it
 * moves them all, and returns false. */
bool trace_take_until_loss(struct bytes *stream, struct bytes *part);

/* The inverse of a deformatter: appends whole frames that hold these bytes of one source. */
void trace_format(struct text *frames, uint8_t id, struct bytes stream);
