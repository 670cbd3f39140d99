#include "perfdata/stream.h"

#include <string.h>

#include "base/memory.h"

/* Blocks start small, as some commands read only the beginning. */
enum { FIRST_BLOCK_SIZE = 32 << 10, BLOCK_SIZE = 256 << 10, SMALLEST_ROOM = 4 << 10 };

enum { LARGEST_STRIDE = 16 << 20 }; /* a damaged record may claim any size */

struct block {
    size_t holders;
    size_t size;
    uint8_t data[];
};

struct block *block_hold(struct block *block)
{
    if (block)
        block->holders++;
    return block;
}

void block_release(struct block *block)
{
    if (block && --block->holders == 0)
        free(block);
}

void stream_deinit(struct stream *stream)
{
    block_release(stream->block);
    *stream = (struct stream){0};
}

static struct room room_left(const struct stream *stream)
{
    if (!stream->block)
        return (struct room){0};
    const size_t used = (size_t)(stream->unread.data - stream->block->data) + stream->unread.size;
    return (struct room){stream->block->data + used, stream->block->size - used};
}

struct room stream_make_room(struct stream *stream, size_t wanted)
{
    if (room_left(stream).size < SMALLEST_ROOM) {
        const size_t usual = stream->block ? MIN(2 * stream->block->size, BLOCK_SIZE) : FIRST_BLOCK_SIZE;
        const size_t size = MAX(usual + MIN(wanted, LARGEST_STRIDE), 2 * stream->unread.size);
        struct block *block = memory_resize(NULL, 1, sizeof *block + size);
        *block = (struct block){.holders = 1, .size = size};
        if (stream->unread.size)
            memcpy(block->data, stream->unread.data, stream->unread.size);
        block_release(stream->block);
        stream->block = block;
        stream->unread.data = block->data;
    }
    return room_left(stream);
}
