/* The decimal digits of a number, all at once in one word. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/macros.h"

enum { DECIMAL_DIGITS = 8, DECIMAL_LIMIT = 100000000 };

/* Takes a value below the limit, and puts the first digit in the lowest byte. Each step halves all groups of
 * digits at once, and divides by multiplying. */
static inline uint64_t decimal_digits(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

/* Without leading zeros, but at least 1. */
static inline size_t decimal_digit_count(uint64_t digits)
{
    return DECIMAL_DIGITS - (size_t)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
}

/* Writes the last `count` digits, and returns their end. There must be room for all eight. */
static inline char *decimal_put(char *place, uint64_t digits, size_t count)
{
    const uint64_t characters = htole64((digits + 0x3030303030303030) >> 8 * (DECIMAL_DIGITS - count));
    memcpy(place, &characters, sizeof characters);
    return place + count;
}
