/* Interned strings: within one pool, equal strings have equal pointers. One thread at a time may use a pool.
 */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/table.h"

struct pooled_string {
    const char *key;
};

DEFINE_TABLE(string_table, struct pooled_string, string_key_hash, string_keys_equal);

/* A zeroed pool is empty. */
struct string_pool {
    struct string_table table;
    struct arena arena;
};

void string_pool_deinit(struct string_pool *pool);

/* Interns the string, and returns its position in `table`. */
size_t string_pool_number(struct string_pool *pool, const char *string);

/* The result lives as long as the pool. */
const char *string_pool_intern(struct string_pool *pool, const char *string);
