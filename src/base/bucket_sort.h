/* A stable sort in linear time, for items whose keys are small numbers. */
#pragma once

#include "base/memory.h"

/* Defines `void name(type *to, const type *from, size_t count, size_t key_limit)`, given `key_of(const type
 * *)`, which is below the limit. */
#define DEFINE_BUCKET_SORT(name, type, key_of)                                                 \
    typedef type name##_item;                                                                  \
                                                                                               \
    static void name(name##_item *to, const name##_item *from, size_t count, size_t key_limit) \
    {                                                                                          \
        size_t *next = NEW_ARRAY(size_t, key_limit + 1);                                       \
        for (size_t at = 0; at < count; at++)                                                  \
            next[key_of(&from[at]) + 1]++;                                                     \
        for (size_t key = 1; key < key_limit; key++)                                           \
            next[key] += next[key - 1];                                                        \
        for (size_t at = 0; at < count; at++)                                                  \
            to[next[key_of(&from[at])]++] = from[at];                                          \
        free(next);                                                                            \
    }                                                                                          \
    typedef type name##_item

/* The same, but the items of each key are then ordered by `sort(type *, size_t count)`. */
#define DEFINE_GROUPED_SORT(name, type, key_of, sort)                                                    \
    DEFINE_BUCKET_SORT(name##_keys, type, key_of);                                                       \
                                                                                                         \
    static void name(name##_keys_item *to, const name##_keys_item *from, size_t count, size_t key_limit) \
    {                                                                                                    \
        name##_keys(to, from, count, key_limit);                                                         \
        for (size_t start = 0, end = 0; start < count; start = end) {                                    \
            while (end < count && key_of(&to[end]) == key_of(&to[start]))                                \
                end++;                                                                                   \
            sort(to + start, end - start);                                                               \
        }                                                                                                \
    }                                                                                                    \
    typedef type name##_keys_item
