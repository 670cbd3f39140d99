/* Bytes that are taken from the front, and stay in place for as long as somebody holds their block. */
#pragma once

#include "base/macros.h"

/* Counted memory. NULL stands for memory that outlives the stream, and may be held and released too. */
struct block;

struct block *block_hold(struct block *block);
void block_release(struct block *block);

/* A zeroed stream is empty. One whose bytes are all there sets `unread` and has no block. */
struct stream {
    struct bytes unread;
    uint64_t offset; /* of the first unread byte */
    struct block *block;
};

void stream_deinit(struct stream *stream);

static inline void stream_skip(struct stream *stream, size_t size)
{
    stream->unread.data += size;
    stream->unread.size -= size;
    stream->offset += size;
}

/* Where more bytes can go. The caller fills some, and adds their number to `unread.size`. */
struct room {
    uint8_t *data;
    size_t size;
};

/* Gives room right after the unread bytes, which it may move. It is never empty. */
struct room stream_make_room(struct stream *stream, size_t wanted);
