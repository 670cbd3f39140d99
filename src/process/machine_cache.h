/* One worker's memory of the machine's answers, which spares it the lock on nearly every lookup. */
#pragma once

#include "base/hash.h"
#include "process/machine.h"

enum { CACHED_THREADS = 1024, CACHED_MAPPINGS = 4096, CACHED_HOLES = 256, MAPPING_GRANULE_BITS = 16 };

/* Zero it and set `machine`. */
struct machine_cache {
    struct machine *machine;
    const struct thread *threads[CACHED_THREADS];
    struct cached_mapping {
        const struct address_space *space;
        const struct mapping *mapping;
    } mappings[CACHED_MAPPINGS];

    /* Chains that lack frame pointers are full of addresses where nothing is mapped. */
    struct cached_hole {
        const struct address_space *space;
        uint64_t address;
        uint64_t moment;
    } holes[CACHED_HOLES];
};

static inline const struct thread *machine_cache_thread(struct machine_cache *cache, int32_t tid,
                                                        uint64_t moment)
{
    const struct thread **slot = &cache->threads[(uint32_t)tid % CACHED_THREADS];
    if (UNLIKELY(!*slot || (*slot)->tid != tid || !lifetime_covers(&(*slot)->lifetime, moment)))
        *slot = machine_find_thread(cache->machine, tid, moment);
    return *slot;
}

/* Returns NULL if nothing was mapped there then. */
static inline const struct mapping *machine_cache_mapping(struct machine_cache *cache,
                                                          const struct address_space *space, uint64_t address,
                                                          uint64_t moment)
{
    /* Two ways, because the end of one library and the start of the next share a granule. */
    const size_t home = hash_word((uintptr_t)space << 16, address >> MAPPING_GRANULE_BITS) % CACHED_MAPPINGS;
    struct cached_mapping *first = &cache->mappings[home];
    struct cached_mapping *second = &cache->mappings[home ^ 1];
    if (first->space == space && mapping_covers(first->mapping, address, moment))
        return first->mapping;
    if (second->space == space && mapping_covers(second->mapping, address, moment))
        return second->mapping;

    struct cached_hole *hole = &cache->holes[home % CACHED_HOLES];
    if (hole->space == space && hole->address == address &&
        address_space_is_steady_since(space, MIN(hole->moment, moment)))
        return NULL;

    const struct mapping *mapping = machine_find_mapping(space, address, moment);
    if (mapping) {
        *second = *first;
        *first = (struct cached_mapping){space, mapping};
    } else {
        *hole = (struct cached_hole){space, address, moment};
    }
    return mapping;
}
