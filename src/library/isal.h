/* ISA-L, for inflating. It is as fast as libdeflate, and can stop part way. */
#pragma once

#include <isa-l/igzip_lib.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "library/lazy.h"

#define isal_inflate LAZY(LIBISAL, isal_inflate)
#define isal_inflate_init LAZY(LIBISAL, isal_inflate_init)

/* The start of inflating `packed`, whose `wrapper` is ISAL_ZLIB or ISAL_GZIP. The caller frees it. */
static inline struct inflate_state *inflate_state_create(struct bytes packed, uint32_t wrapper)
{
    const union {
        const uint8_t *constant;
        uint8_t *variable; /* ISA-L only reads it */
    } input = {packed.data};
    struct inflate_state *state = NEW(struct inflate_state);
    isal_inflate_init(state);
    state->crc_flag = wrapper;
    state->next_in = input.variable;
    state->avail_in = (uint32_t)MIN(packed.size, UINT32_MAX);
    return state;
}
