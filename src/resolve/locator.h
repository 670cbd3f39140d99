/* Finds what an address meant to one sample. */
#pragma once

#include "process/jit_code.h"
#include "process/machine_cache.h"
#include "resolve/sample.h"

struct locator {
    struct machine_cache cache;
    const struct address_space *kernel;
    const struct mapping *truncation; /* see truncation_map(); may be NULL */

    /* Of the sample in hand. */
    const struct address_space *user;
    uint64_t moment;
    bool in_kernel;
};

/* Returns NULL for hypervisors and guests, whose maps are unknown. */
static inline const struct address_space *locator_space(const struct locator *locator, enum cpu_mode mode)
{
    if (mode == MODE_KERNEL)
        return locator->kernel;
    return mode == MODE_USER || mode == MODE_UNKNOWN ? locator->user : NULL;
}

/* Returns NULL where nothing was mapped. Sets `is_plain` if the answer also holds for the rest of the map:
 * JIT code lies over maps, and a new program's maps lie over those from before the exec. */
static inline const struct mapping *locator_search(struct locator *locator, enum cpu_mode mode,
                                                   uint64_t address, bool *is_plain)
{
    *is_plain = false;
    if (UNLIKELY(address == CHAIN_TRUNCATED))
        return locator->truncation;
    const struct address_space *space = locator_space(locator, mode);
    if (UNLIKELY(!space))
        return NULL;
    const struct mapping *mapping = machine_cache_mapping(&locator->cache, space, address, locator->moment);
    const struct jit_layer *jit = address_space_jit(space);
    if (UNLIKELY(jit))
        mapping = jit_code_find(jit, mapping, address, locator->moment);

    /* Until execve() returns, the user registers still point into the program that called it. */
    if (UNLIKELY(!mapping) && locator->in_kernel && space->before_exec)
        return machine_cache_mapping(&locator->cache, space->before_exec, address, locator->moment);
    *is_plain = mapping && !jit;
    return mapping;
}

static inline const struct mapping *locator_find_mapping(struct locator *locator, enum cpu_mode mode,
                                                         uint64_t address)
{
    bool is_plain;
    return locator_search(locator, mode, address, &is_plain);
}

static inline struct location location_in(const struct mapping *mapping, enum cpu_mode mode, uint64_t address)
{
    if (!mapping)
        return (struct location){.offset = address, .mode = mode};
    return (struct location){mapping->range.image, address - mapping->range.bias, mode};
}

static inline struct location locator_find(struct locator *locator, enum cpu_mode mode, uint64_t address)
{
    return location_in(locator_find_mapping(locator, mode, address), mode, address);
}
