/*
 * The code that a process's jitdump places over its maps. There can be millions of placements, of which few
 * are sampled, so they are not applied one by one. They are indexed once, and any thread asks with no lock.
 */
#pragma once

#include "image/jit_dump.h"
#include "process/address_space.h"

struct jit_index;

/* Takes over `placements`. `undecided` is that of jit_dump_undecided_image(). */
struct jit_index *jit_index_create(struct jit_placements *placements, const struct image *undecided);
void jit_index_destroy(struct jit_index *index);
void jit_index_spare_images(const struct jit_index *index);

/* One reading of a dump, as one process sees it. */
struct jit_layer {
    const struct jit_index *index;
    uint64_t from;   /* the moment at which it became known */
    uint64_t latest; /* later placements are not this process's, but its parent's */
    const struct jit_layer *earlier;
};

/* Lays an index over a space. */
void jit_code_add(struct address_space *space, const struct jit_index *index, uint64_t moment,
                  struct arena *arena);

/* Gives a new process the code that its parent has now. */
void jit_code_inherit(struct address_space *space, const struct address_space *parent, uint64_t moment,
                      struct arena *arena);

/* Gives an empty space the code that `original` has from `moment` on, in layers of its own. If some were
 * joined, it returns their new index, which is the caller's. */
struct jit_index *jit_code_copy(struct address_space *space, const struct address_space *original,
                                uint64_t moment, struct arena *arena);

/* Returns the code that was at `address`, or else `below`: the map there, which may be NULL. The code's
 * lifetime covers no moment, since it is not known when it ends. */
const struct mapping *jit_code_find(const struct jit_layer *layer, const struct mapping *below,
                                    uint64_t address, uint64_t moment);
