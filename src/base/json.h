/* Writing JSON. */
#pragma once

#include "base/text.h"

/* Appends any outside string in quotes, or null for NULL. Each byte that is not valid UTF-8 becomes U+FFFD.
 * '<' is escaped too, so the result may stand in an HTML script element. */
void json_string(struct text *text, const char *string);

/* Appends a comma, unless a list, an object or a member's value starts here. Call it before each item. */
static inline void json_separate(struct text *text)
{
    if (text->count && ARRAY_LAST(text) != '[' && ARRAY_LAST(text) != '{' && ARRAY_LAST(text) != ':')
        text_character(text, ',');
}

/* These put a comma before their item where one is due. */

static inline void json_add_string(struct text *text, const char *string)
{
    json_separate(text);
    json_string(text, string);
}

static inline void json_add_unsigned(struct text *text, uint64_t value)
{
    json_separate(text);
    text_unsigned(text, value, 0, ' ');
}

#define JSON_NONE UINT32_MAX

/* Appends a whole list, with `none` in place of each JSON_NONE. */
void json_numbers(struct text *text, const uint32_t *numbers, size_t count, const char *none);

/* Starts a list or an object, with '[' or '{'. */
static inline void json_open(struct text *text, char bracket)
{
    json_separate(text);
    text_character(text, bracket);
}

/* Starts a member. Returns `text`, for the call that adds the value. */
static inline struct text *json_key(struct text *text, const char *name)
{
    json_add_string(text, name);
    text_character(text, ':');
    return text;
}
