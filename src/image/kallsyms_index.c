#include "image/kallsyms_index.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/sort.h"
#include "image/kallsyms.h"
#include "image/lines.h"
#include "image/once.h"

enum { PIECE_SIZE = 1 << 12 };

/* The lines from one address up to the next piece's. */
struct piece {
    size_t offset;
    struct once once;
    struct kallsyms *kallsyms; /* NULL if the lines name nothing */
    struct symbol_table *table;
};

struct kallsyms_index {
    char *text; /* mapped */
    size_t size;
    ARRAY(struct piece) pieces;
    ARRAY(uint64_t) addresses; /* at which they start; apart, so that a search stays in the cache */
};

static size_t next_line(const struct kallsyms_index *index, size_t offset)
{
    const char *end = offset < index->size ? memchr(index->text + offset, '\n', index->size - offset) : NULL;
    return end ? (size_t)(end + 1 - index->text) : index->size;
}

static uint64_t address_at(const struct kallsyms_index *index, size_t line)
{
    uint64_t address = 0;
    for (uint64_t rank; line < index->size && (rank = hexadecimal_ranks[(uint8_t)index->text[line]]); line++)
        address = address * 16 + (rank - 1);
    return address;
}

static bool is_in_module(const struct kallsyms_index *index, size_t line)
{
    return memchr(index->text + line, '[', next_line(index, line) - line);
}

/* Aliases stay in one piece. */
static size_t next_piece(const struct kallsyms_index *index, size_t offset)
{
    size_t line = next_line(index, offset + PIECE_SIZE);
    const uint64_t address = address_at(index, line);
    while (line < index->size && address_at(index, line) == address)
        line = next_line(index, line);
    return line;
}

static bool cut_into_pieces(struct kallsyms_index *index)
{
    ARRAY_PUSH(&index->pieces, (struct piece){.once = ONCE_INITIALIZER});
    ARRAY_PUSH(&index->addresses, 0);
    for (size_t line = 0; (line = next_piece(index, line)) < index->size && !is_in_module(index, line);) {
        const uint64_t address = address_at(index, line);
        if (address <= ARRAY_LAST(&index->addresses))
            return false;
        ARRAY_PUSH(&index->pieces, (struct piece){.offset = line, .once = ONCE_INITIALIZER});
        ARRAY_PUSH(&index->addresses, address);
    }
    return true;
}

struct kallsyms_index *kallsyms_index_open(const char *path)
{
    struct error ignored;
    AUTO_CLOSE const int descriptor = file_open_regular(path, &ignored);
    size_t size;
    char *text = (char *)file_map(descriptor, &size);
    if (!text)
        return NULL;
    struct kallsyms_index *index = NEW(struct kallsyms_index);
    *index = (struct kallsyms_index){.text = text, .size = size};
    if (cut_into_pieces(index))
        return index;
    kallsyms_index_close(index);
    return NULL;
}

void kallsyms_index_close(struct kallsyms_index *index)
{
    if (!index)
        return;
    ARRAY_FOR_EACH (piece, &index->pieces) {
        symbol_table_destroy(piece->table);
        kallsyms_destroy(piece->kallsyms);
    }
    ARRAY_FREE(&index->pieces);
    ARRAY_FREE(&index->addresses);
    munmap(index->text, index->size);
    free(index);
}

/* The first line of the next piece is read too, because it ends this one's last symbol. */
static void parse_piece(const struct kallsyms_index *index, struct piece *piece)
{
    const size_t end = next_line(index, next_piece(index, piece->offset));
    struct text contents = {0};
    ARRAY_RESERVE(&contents, end - piece->offset + 1);
    text_append(&contents, index->text + piece->offset, end - piece->offset);
    piece->kallsyms = kallsyms_parse(&contents);
    piece->table = piece->kallsyms ? kallsyms_kernel_table(piece->kallsyms, false) : NULL;
}

static const struct piece *parsed_piece(struct kallsyms_index *index, size_t position)
{
    struct piece *piece = &index->pieces.items[position];
    if (UNLIKELY(once_begin(&piece->once))) {
        parse_piece(index, piece);
        once_finish(&piece->once);
    }
    return piece;
}

uint64_t kallsyms_index_address_of(struct kallsyms_index *index, const char *name)
{
    uint64_t address = 0;
    for (size_t at = 0; !address && at < index->pieces.count; at++) {
        const struct kallsyms *kallsyms = parsed_piece(index, at)->kallsyms;
        address = kallsyms ? kallsyms_address_of(kallsyms, name) : 0;
    }
    return address;
}

const struct symbol_table *kallsyms_index_table(struct kallsyms_index *index, uint64_t address)
{
    /* No step branches on its comparison, which no processor could predict. */
    size_t last = 0;
    for (size_t count = index->addresses.count; count > 1; count -= count / 2)
        last += index->addresses.items[last + count / 2] <= address ? count / 2 : 0;
    return parsed_piece(index, last)->table;
}
