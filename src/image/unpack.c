#include "image/unpack.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"
#include "library/isal.h"
#include "library/lzma.h"
#include "library/zstd.h"

enum { STEP = 64 << 10, SIZE_LIMIT = 512 << 20 };

/* Makes room for STEP more bytes. */
static uint8_t *room_in(struct text *unpacked)
{
    ARRAY_RESERVE(unpacked, STEP);
    return (uint8_t *)unpacked->items + unpacked->count;
}

static bool unpack_xz(struct bytes packed, struct text *unpacked)
{
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret status = lzma_stream_decoder(&stream, SIZE_LIMIT, 0);
    while (status == LZMA_OK && unpacked->count < SIZE_LIMIT) {
        stream.next_out = room_in(unpacked);
        stream.avail_out = STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        unpacked->count += STEP - stream.avail_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

static bool unpack_zstd(struct bytes packed, struct text *unpacked)
{
    ZSTD_DStream *stream = memory_check(ZSTD_createDStream());
    ZSTD_inBuffer input = {packed.data, packed.size, 0};
    size_t status = 1; /* 0 at the end of the frame */
    while (status && !ZSTD_isError(status) && unpacked->count < SIZE_LIMIT) {
        ZSTD_outBuffer output = {room_in(unpacked), STEP, 0};
        status = ZSTD_decompressStream(stream, &output, &input);
        unpacked->count += output.pos;
        if (output.pos < STEP && input.pos == input.size)
            break;
    }
    ZSTD_freeDStream(stream);
    return !status;
}

static bool unpack_gzip(struct bytes packed, struct text *unpacked)
{
    AUTO_FREE struct inflate_state *state = inflate_state_create(packed, ISAL_GZIP);
    int status = ISAL_DECOMP_OK;
    while (status == ISAL_DECOMP_OK && !state->avail_out && unpacked->count < SIZE_LIMIT) {
        state->next_out = room_in(unpacked);
        state->avail_out = STEP;
        status = isal_inflate(state);
        unpacked->count += STEP - state->avail_out;
    }
    return status == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH;
}

struct elf_file *elf_file_unpack(struct bytes packed, struct error *error)
{
    static const struct {
        const char *magic;
        bool (*unpack)(struct bytes packed, struct text *unpacked);
    } formats[] = {{"\3757zXZ", unpack_xz}, {"\x28\xb5\x2f\xfd", unpack_zstd}, {"\x1f\x8b", unpack_gzip}};
    for (size_t at = 0; at < COUNT_OF(formats); at++) {
        const size_t length = strlen(formats[at].magic);
        if (packed.size < length || memcmp(packed.data, formats[at].magic, length) != 0)
            continue;
        AUTO_TEXT struct text unpacked = {0};
        if (formats[at].unpack(packed, &unpacked))
            return elf_file_from_memory((struct bytes){(const uint8_t *)unpacked.items, unpacked.count},
                                        error);
        fail(error, "its compression is damaged, or it expands to more than 512 MiB");
        return NULL;
    }
    fail(error, "not an ELF file, or its header is damaged");
    return NULL;
}

struct elf_file *elf_file_from_packed_descriptor(int descriptor, struct error *error)
{
    struct elf_file *file = elf_file_from_descriptor(descriptor, error);
    size_t size;
    uint8_t *packed = file ? NULL : file_map(descriptor, &size);
    if (!packed)
        return file;
    file = elf_file_unpack((struct bytes){packed, size}, error);
    munmap(packed, size);
    return file;
}
