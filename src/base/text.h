/* A growable output buffer. The number formatters are for hot paths, where printf costs too much. */
#pragma once

#include <string.h>

#include "base/array.h"

/* A zeroed text is empty. It holds any bytes and is not NUL-terminated. Setting `count` to 0 clears it. */
struct text {
    char *items;
    size_t count;
    size_t capacity;
};

static inline void text_deinit(struct text *text)
{
    ARRAY_FREE(text);
}

#define AUTO_TEXT __attribute__((cleanup(text_deinit)))

static inline void text_append(struct text *text, const void *data, size_t size)
{
    if (!size)
        return;
    ARRAY_RESERVE(text, size);
    memcpy(text->items + text->count, data, size);
    text->count += size;
}

enum { TEXT_BLOCK = 128 };

/* The same for hot loops over lines of varying length, where memcpy() guesses wrong. It copies whole blocks,
 * so TEXT_BLOCK more bytes after the data must be readable. */
static inline void text_append_blocks(struct text *text, const char *data, size_t size)
{
    ARRAY_RESERVE(text, size + TEXT_BLOCK);
    char *end = text->items + text->count;
    for (size_t at = 0; at < size; at += TEXT_BLOCK)
        memcpy(end + at, data + at, TEXT_BLOCK);
    text->count += size;
}

static inline void text_character(struct text *text, char character)
{
    ARRAY_PUSH(text, character);
}

/* For the program's own strings. What comes from a recording or a binary goes through text_name(). */
static inline void text_string(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

/* Appends an outside string with each control character replaced by '?', so that it can neither break a line
 * nor drive a terminal. The length in bytes is kept. */
void text_name(struct text *text, const char *name);

/* As text_name(), padded with spaces: on the left to `width`, or on the right to `-width`, as printf does. */
void text_padded_name(struct text *text, const char *name, int width);

void text_repeat(struct text *text, char character, size_t count);
void text_format(struct text *text, const char *format, ...) PRINTF_LIKE(2);

/* These pad on the left to `width`: with `padding`, or else with spaces. */
void text_unsigned(struct text *text, uint64_t value, size_t width, char padding);
void text_signed(struct text *text, int64_t value, size_t width);
void text_hexadecimal(struct text *text, uint64_t value, size_t width, char padding);

/* Returns the contents as a string, which is valid until the next change. */
const char *text_terminate(struct text *text);

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}
