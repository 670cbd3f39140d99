#include "base/string_pool.h"

void string_pool_deinit(struct string_pool *pool)
{
    string_table_deinit(&pool->table);
    arena_deinit(&pool->arena);
}

size_t string_pool_number(struct string_pool *pool, const char *string)
{
    bool added;
    struct pooled_string *entry = string_table_intern(&pool->table, &string, &added);
    if (added)
        entry->key = arena_copy_string(&pool->arena, string);
    return (size_t)(entry - pool->table.items);
}

const char *string_pool_intern(struct string_pool *pool, const char *string)
{
    const size_t number = string_pool_number(pool, string); /* this may move the items */
    return pool->table.items[number].key;
}
