#include "base/text.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/decimal.h"

enum { MOST_DECIMAL_DIGITS = 20, MOST_HEXADECIMAL_DIGITS = 16, FIRST_GUESS = 128 };

/* How many bytes at the start are whole words of printable ASCII. */
static size_t printable_words(const char *string, size_t size)
{
    const uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, string + at, sizeof word);
        if ((word | (word + ones) | (word - ' ' * ones)) & 0x80 * ones)
            break;
    }
    return at;
}

void text_name(struct text *text, const char *name)
{
    if (!*name)
        return;
    const size_t start = text->count;
    text_string(text, name);
    char *const items = text->items;
    const size_t end = text->count;
    for (size_t at = start + printable_words(items + start, end - start); at < end; at++) {
        const uint8_t byte = (uint8_t)items[at];
        if ((uint8_t)(byte - ' ') < '\x7f' - ' ')
            continue;
        if (byte < 0x80)
            items[at] = '?';
        else if (byte < 0xa0 && at > start && items[at - 1] == '\xc2') /* U+0080 to U+009F are controls too */
            items[at - 1] = items[at] = '?';
    }
}

static void pad(struct text *text, size_t used, size_t width, char padding)
{
    if (used < width)
        text_repeat(text, padding, width - used);
}

void text_padded_name(struct text *text, const char *name, int width)
{
    const size_t length = strlen(name);
    if (width > 0)
        pad(text, length, (size_t)width, ' ');
    text_name(text, name);
    if (width < 0)
        pad(text, length, (size_t)-width, ' ');
}

void text_repeat(struct text *text, char character, size_t count)
{
    if (!count)
        return;
    ARRAY_RESERVE(text, count);
    memset(text->items + text->count, character, count);
    text->count += count;
}

void text_format(struct text *text, const char *format, ...)
{
    for (size_t needed = FIRST_GUESS;;) {
        ARRAY_RESERVE(text, needed);
        const size_t room = text->capacity - text->count;
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(text->items + text->count, room, format, arguments);
        va_end(arguments);
        needed = (size_t)MAX(length, 0) + 1;
        if (needed <= room) {
            text->count += needed - 1;
            return;
        }
    }
}

static size_t decimal_length(uint64_t value)
{
    size_t length = 1;
    for (uint64_t limit = 10; length < MOST_DECIMAL_DIGITS && value >= limit; limit *= 10)
        length++;
    return length;
}

static inline void append_digits(struct text *text, uint64_t digits, size_t count)
{
    ARRAY_RESERVE(text, DECIMAL_DIGITS);
    decimal_put(text->items + text->count, digits, count);
    text->count += count;
}

// NOLINTNEXTLINE(misc-no-recursion): twice at most
void text_unsigned(struct text *text, uint64_t value, size_t width, char padding)
{
    if (UNLIKELY(value >= DECIMAL_LIMIT)) {
        text_unsigned(text, value / DECIMAL_LIMIT, width - MIN(width, DECIMAL_DIGITS), padding);
        append_digits(text, decimal_digits((uint32_t)(value % DECIMAL_LIMIT)), DECIMAL_DIGITS);
        return;
    }
    const uint64_t digits = decimal_digits((uint32_t)value);
    const size_t count = decimal_digit_count(digits);
    pad(text, count, width, padding);
    append_digits(text, digits, count);
}

void text_signed(struct text *text, int64_t value, size_t width)
{
    if (value >= 0) {
        text_unsigned(text, (uint64_t)value, width, ' ');
        return;
    }
    const uint64_t magnitude = -(uint64_t)value;
    pad(text, decimal_length(magnitude) + 1, width, ' ');
    text_character(text, '-');
    text_unsigned(text, magnitude, 0, ' ');
}

/* The eight digits of `value` in memory order: one nibble is spread to each byte, and all are converted at
 * once. */
static uint64_t hexadecimal_digits(uint32_t value)
{
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
    const uint64_t letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
    return htobe64(nibbles + 0x3030303030303030 + letters * ('a' - '9' - 1));
}

void text_hexadecimal(struct text *text, uint64_t value, size_t width, char padding)
{
    const size_t leading_zeros = (size_t)__builtin_clzll(value | 1) / 4;
    const size_t length = MOST_HEXADECIMAL_DIGITS - leading_zeros;
    const size_t gap = MAX(width, length) - length;
    const uint64_t aligned = value << (4 * leading_zeros);
    const uint64_t digits[] = {hexadecimal_digits((uint32_t)(aligned >> 32)),
                               hexadecimal_digits((uint32_t)aligned)};

    /* Stores of a fixed size are the cheapest, so both parts overshoot into reserved room. */
    ARRAY_RESERVE(text, gap + sizeof digits);
    char *const end = text->items + text->count;
    for (size_t filled = 0; filled < gap; filled += sizeof digits)
        memset(end + filled, padding, sizeof digits);
    memcpy(end + gap, digits, sizeof digits);
    text->count += gap + length;
}

const char *text_terminate(struct text *text)
{
    ARRAY_RESERVE(text, 1);
    text->items[text->count] = '\0';
    return text->items;
}
