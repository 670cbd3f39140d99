#include "base/text.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_DECIMAL_DIGITS = 20, MOST_HEXADECIMAL_DIGITS = 16, FIRST_GUESS = 128 };

void text_name(struct text *text, const char *name)
{
    const size_t start = text->count;
    text_string(text, name);
    char *const items = text->items;
    const size_t end = text->count;
    for (size_t at = start; at < end; at++) {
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

/* The eight digits of a value below 10^8, with the first in the lowest byte. Each step halves all groups of
 * digits at once, and divides by multiplying. */
static inline uint64_t decimal_digits(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

/* Appends the last `length` of eight digits. The store overshoots into reserved room. */
static inline void append_digits(struct text *text, uint64_t digits, size_t length)
{
    const uint64_t characters = htole64((digits + 0x3030303030303030) >> 8 * (sizeof digits - length));
    ARRAY_RESERVE(text, sizeof characters);
    memcpy(text->items + text->count, &characters, sizeof characters);
    text->count += length;
}

// NOLINTNEXTLINE(misc-no-recursion): twice at most
void text_unsigned(struct text *text, uint64_t value, size_t width, char padding)
{
    enum { GROUP_DIGITS = 8, GROUP = 100000000 };
    if (UNLIKELY(value >= GROUP)) {
        text_unsigned(text, value / GROUP, width - MIN(width, GROUP_DIGITS), padding);
        append_digits(text, decimal_digits((uint32_t)(value % GROUP)), GROUP_DIGITS);
        return;
    }
    const uint64_t digits = decimal_digits((uint32_t)value);
    const size_t length = GROUP_DIGITS - (size_t)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    pad(text, length, width, padding);
    append_digits(text, digits, length);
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
