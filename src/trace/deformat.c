#include "trace/deformat.h"

#include "base/cursor.h"

enum {
    FRAME_DATA = TRACE_FRAME_SIZE - 1, /* the last byte holds one flag for each even byte */
    FIRST_RESERVED_ID = 0x70,
};

#define EVEN_LOW_BITS UINT64_C(0x0001000100010001)

/* The sync word, twice. Linux fills a frame with it where a sink's buffer has wrapped. */
#define SYNC_WORDS UINT64_C(0x7fffffff7fffffff)

/* A frame of sync words says that trace was lost. The streams get these bytes in its place, and a decoder
 * reports an overflow there and waits for a sync point. */
static const uint8_t trace_loss_mark[32] = "\0\xff Bough: trace lost here \xff\0\xfe\0\xfd";

void deformatter_deinit(struct deformatter *deformatter)
{
    for (size_t id = 0; id < TRACE_ID_COUNT; id++)
        text_deinit(&deformatter->streams[id]);
}

void deformatter_reset(struct deformatter *deformatter)
{
    for (size_t id = 0; id < TRACE_ID_COUNT; id++)
        deformatter->streams[id].count = 0;
    deformatter->current_id = 0;
    memset(deformatter->seen, 0, sizeof deformatter->seen);
}

static bool names_source(uint8_t id)
{
    return id && id < FIRST_RESERVED_ID;
}

static void put_byte(struct deformatter *deformatter, uint8_t id, unsigned byte)
{
    if (names_source(id))
        text_character(&deformatter->streams[id], (char)byte);
}

static void mark_loss(struct deformatter *deformatter)
{
    for (size_t id = 0; id < TRACE_ID_COUNT; id++)
        if (deformatter->seen[id] && names_source((uint8_t)id))
            text_append(&deformatter->streams[id], trace_loss_mark, sizeof trace_loss_mark);
    memset(deformatter->seen, 0, sizeof deformatter->seen);
    deformatter->current_id = 0;
}

static void take_mixed_frame(struct deformatter *deformatter, const uint8_t *frame)
{
    for (size_t at = 0; at < FRAME_DATA; at += 2) {
        const unsigned flag = frame[FRAME_DATA] >> at / 2 & 1;
        uint8_t id = deformatter->current_id;
        if (frame[at] & 1) {
            deformatter->current_id = frame[at] >> 1;
            deformatter->seen[deformatter->current_id] = true;
            id = flag ? id : deformatter->current_id; /* the flag puts the change off by one byte */
        } else {
            put_byte(deformatter, id, frame[at] | flag);
        }
        if (at + 1 < FRAME_DATA)
            put_byte(deformatter, id, frame[at + 1]);
    }
}

/* Stores eight bytes of a frame, with the low four of `flags` as the low bits of the even ones. */
static void store_half(char *to, uint64_t half, unsigned flags)
{
    store_u64(to, half | ((flags & 0xf) * UINT64_C(0x0000200040008001) & EVEN_LOW_BITS), ORDER_LITTLE);
}

void deformatter_feed(struct deformatter *deformatter, struct bytes frames)
{
    for (size_t at = 0; frames.size - at >= TRACE_FRAME_SIZE; at += TRACE_FRAME_SIZE) {
        const uint8_t *frame = frames.data + at;
        const uint64_t low = load_u64(frame, ORDER_LITTLE);
        const uint64_t high = load_u64(frame + sizeof low, ORDER_LITTLE);
        if (UNLIKELY(low == SYNC_WORDS && high == SYNC_WORDS)) {
            mark_loss(deformatter);
        } else if ((low | high) & EVEN_LOW_BITS) {
            take_mixed_frame(deformatter, frame);
        } else if (names_source(deformatter->current_id)) {
            struct text *stream = &deformatter->streams[deformatter->current_id];
            ARRAY_RESERVE(stream, TRACE_FRAME_SIZE);
            store_half(stream->items + stream->count, low, frame[FRAME_DATA]);
            store_half(stream->items + stream->count + sizeof low, high, frame[FRAME_DATA] >> 4);
            stream->count += FRAME_DATA;
        }
    }
}

bool trace_take_until_loss(struct bytes *stream, struct bytes *part)
{
    const uint8_t *mark =
        stream->size ? memmem(stream->data, stream->size, trace_loss_mark, sizeof trace_loss_mark) : NULL;
    *part = (struct bytes){stream->data, mark ? (size_t)(mark - stream->data) : stream->size};
    *stream = mark ? (struct bytes){mark + sizeof trace_loss_mark,
                                    stream->size - part->size - sizeof trace_loss_mark}
                   : (struct bytes){0};
    return mark;
}

/* Gives the rest of a frame, from `at` on, to ID 0. An ID must stand in an even byte. */
static void pad_frame(uint8_t *frame, size_t at)
{
    if (at % 2) {
        at--;
        frame[at + 1] = frame[at] | (frame[FRAME_DATA] >> at / 2 & 1);
        frame[FRAME_DATA] |= (uint8_t)(1 << at / 2);
    }
    frame[at] = 1;
}

void trace_format(struct text *frames, uint8_t id, struct bytes stream)
{
    for (size_t taken = 0; taken < stream.size;) {
        uint8_t frame[TRACE_FRAME_SIZE] = {(uint8_t)(id << 1 | 1)};
        size_t at = taken ? 0 : 1;
        for (; at < FRAME_DATA && taken < stream.size; at++) {
            const uint8_t byte = stream.data[taken++];
            const uint8_t flag = at % 2 ? 0 : byte & 1;
            frame[at] = byte ^ flag;
            frame[FRAME_DATA] |= (uint8_t)(flag << at / 2);
        }
        if (at < FRAME_DATA)
            pad_frame(frame, at);
        text_append(frames, frame, sizeof frame);
    }
}
