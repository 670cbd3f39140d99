#include "base/json.h"

#include "base/decimal.h"
#include "base/utf8.h"

static bool is_plain(char character)
{
    return character >= ' ' && character < '\x7f' && character != '<' && character != '"' &&
           character != '\\';
}

static void append_ascii(struct text *text, char character)
{
    if (character < ' ' || character == '<' || character == '\x7f') {
        text_string(text, "\\u");
        text_hexadecimal(text, (uint64_t)character, 4, '0');
        return;
    }
    if (character == '"' || character == '\\')
        text_character(text, '\\');
    text_character(text, character);
}

void json_string(struct text *text, const char *string)
{
    if (!string) {
        text_string(text, "null");
        return;
    }
    text_character(text, '"');
    size_t plain = 0;
    while (is_plain(string[plain]))
        plain++;
    text_append(text, string, plain);
    for (string += plain; *string;) {
        const size_t size = utf8_character_size(string);
        if (size == 1)
            append_ascii(text, *string);
        else if (size)
            text_append(text, string, size);
        else
            text_string(text, UTF8_REPLACEMENT);
        string += MAX(size, 1);
    }
    text_character(text, '"');
}

/* Appends numbers and their commas up to the first that is long. Returns how many. */
static size_t append_short_numbers(struct text *text, const uint32_t *numbers, size_t count)
{
    ARRAY_RESERVE(text, count * (DECIMAL_DIGITS + 1));
    char *end = text->items + text->count;
    size_t at = 0;
    for (; at < count && numbers[at] < DECIMAL_LIMIT; at++) {
        const uint64_t digits = decimal_digits(numbers[at]);
        end = decimal_put(end, digits, decimal_digit_count(digits));
        *end++ = ',';
    }
    text->count = (size_t)(end - text->items);
    return at;
}

void json_numbers(struct text *text, const uint32_t *numbers, size_t count, const char *none)
{
    text_character(text, '[');
    for (size_t at = 0; at < count && (at += append_short_numbers(text, numbers + at, count - at)) < count;
         at++) {
        if (numbers[at] == JSON_NONE)
            text_string(text, none);
        else
            text_unsigned(text, numbers[at], 0, ' ');
        text_character(text, ',');
    }
    text->count -= count > 0;
    text_character(text, ']');
}
