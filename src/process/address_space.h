/* The maps of one process, or of the kernel, at every moment. Changes come in order of their moments. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "image/image_set.h"
#include "process/lifetime.h"

struct mapping {
    struct image_mapping range;
    struct lifetime lifetime;
    uint64_t since; /* when the image came here; the lifetime starts anew whenever the mapping is cut */
};

struct mapping_list {
    struct mapping **items;
    size_t count;
    size_t capacity;
};

/*
 * A zeroed space is empty. All its memory is in the arenas that it is given.
 *
 * A fork copies no maps. The child points to a *bequest*, a space that never changes and that its siblings
 * share, and *adopts* a map from there when it is first found or overwritten. So each mapping that is handed
 * out belongs to one space, which can end its lifetime.
 */
struct address_space {
    struct mapping_list live;              /* disjoint, by address */
    struct mapping_list retired;           /* by the moment at which they ended */
    size_t headroom;                       /* free places before `live.items`, in the same allocation */
    const struct address_space *inherited; /* holds wherever no live mapping is; may be NULL */
    const struct address_space *bequest;   /* for the next child; NULL once the maps change */
    size_t unadopted;                      /* maps of `inherited` */
    uint64_t born;                         /* the moment of the fork */
    const struct address_space *before_exec;
    struct shard *shard;                   /* the machine's: see machine_state.h */
    _Atomic(const struct jit_layer *) jit; /* the newest: see jit_code.h */
    _Atomic uint64_t changed;              /* the moment of the latest change to the maps */
};

static inline const struct jit_layer *address_space_jit(const struct address_space *space)
{
    return atomic_load_explicit(&space->jit, memory_order_acquire);
}

/* Whether every address means the same at `moment` and later, in all samples that have been released. */
static inline bool address_space_is_steady_since(const struct address_space *space, uint64_t moment)
{
    return atomic_load_explicit(&space->changed, memory_order_relaxed) <= moment && !address_space_jit(space);
}

static inline size_t address_space_count(const struct address_space *space)
{
    return space->live.count + space->unadopted;
}

/* Replaces whatever is mapped in `range`. A range with no image only unmaps, which a space that inherited
 * cannot do. `arena` holds the mappings. Returns how many inherited maps lie in the range. */
size_t address_space_map(struct address_space *space, struct image_mapping range, uint64_t moment,
                         struct arena *arena);

/* Replaces every mapping with a copy, so that answers which rest on their lifetimes are asked for again. */
void address_space_renew(struct address_space *space, uint64_t moment, struct arena *arena);

/* Makes an empty space the bequest of the maps that `parent` has now. */
void address_space_bequeath(struct address_space *parent, struct address_space *bequest, struct arena *arena);

/* Gives an empty space the maps of a bequest. */
void address_space_inherit(struct address_space *space, const struct address_space *bequest, uint64_t moment);

/* Gives an empty space copies of all that `original` has held after `moment`, but for what it inherited. */
void address_space_copy_recent(struct address_space *space, const struct address_space *original,
                               uint64_t moment, struct arena *arena);

/* Returns NULL if nothing was mapped there then. */
const struct mapping *address_space_find(struct address_space *space, uint64_t address, uint64_t moment,
                                         struct arena *arena);

/* How many mappings had begun or ended between the fork, if any, and then. */
uint64_t address_space_count_changes(const struct address_space *space, uint64_t moment);

static inline bool mapping_covers(const struct mapping *mapping, uint64_t address, uint64_t moment)
{
    return mapping->range.start <= address && address < mapping->range.end &&
           lifetime_covers(&mapping->lifetime, moment);
}
