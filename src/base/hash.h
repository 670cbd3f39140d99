/* Fast hashes for tables in memory. They are not stable across hosts and not for storage. */
#pragma once

#include <string.h>

#include "base/macros.h"

/* Folds `word` into `hash`. Start from 0. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    const uint64_t product = (hash ^ word) * 0x9e3779b97f4a7c15;
    return product ^ (product >> 32);
}

uint64_t hash_bytes(const void *data, size_t size);

/* Ready-made helpers for DEFINE_TABLE, for keys that are a uint64_t or a string. */

static inline uint64_t word_key_hash(const uint64_t *key)
{
    return hash_word(0, *key);
}

static inline bool word_keys_equal(const uint64_t *a, const uint64_t *b)
{
    return *a == *b;
}

static inline uint64_t string_key_hash(const char *const *key)
{
    return hash_bytes(*key, strlen(*key));
}

static inline bool string_keys_equal(const char *const *a, const char *const *b)
{
    return strcmp(*a, *b) == 0;
}
