/* One worker's interned frames. */
#pragma once

#include <stdalign.h>

#include "resolve/locator.h"
#include "resolve/namesakes.h"

/* How an address got into a stack. */
enum address_role {
    ADDRESS_EXACT,  /* the next instruction to run */
    ADDRESS_RETURN, /* the instruction after a call, which may already belong to other code */
};

/* What frames are to know. With none of these, no binary is opened. */
struct frame_options {
    bool symbols;
    bool inlines;
    bool lines;
    bool coarse; /* one frame, at its start, may stand for a whole function, or without `symbols` an image */
    const struct namesakes *namesakes; /* may be NULL; needs `symbols` */
    const struct image *jit_pool;      /* may be NULL; needs `symbols`. See jit_pool.h */
};

/* A position in an image, with its mode and role. All processes that run the code there share it. */
struct site {
    uint64_t offset;
    uintptr_t context; /* the image, with the rest in the low bits; never 0 */
};

/* Leads from the two latest sites with one hash straight to their frames. */
struct shortcut_pair {
    alignas(64) struct site sites[2];
    const struct frame *frames[2];
};

/* The part that is used for each address. The rest is private to frames.c. */
struct frames {
    struct shortcut_pair *shortcuts;
    size_t last_shortcut; /* one less than a power of two */
    uint64_t detail;      /* a mask for offsets and roles: 0 where an image is one frame */
};

struct frames *frames_create(struct frame_options options);
void frames_destroy(struct frames *frames);

/* Ends a recording: forgets its addresses, and offers its functions to `namesakes`, which may be NULL. */
void frames_end_recording(struct frames *frames, struct namesakes *namesakes, size_t recording);

enum { SITE_MODE_SHIFT = 1, SITE_MARK = 1 << 4, SITE_IMAGE_SHIFT = 5 };

/* `mapping` may be NULL. */
static inline struct site frames_site(const struct frames *frames, const struct mapping *mapping,
                                      enum cpu_mode mode, uint64_t address, enum address_role role)
{
    const struct location location = location_in(mapping, mode, address);
    return (struct site){location.offset & frames->detail,
                         (uintptr_t)location.image << SITE_IMAGE_SHIFT | SITE_MARK |
                             (uintptr_t)mode << SITE_MODE_SHIFT | (role & frames->detail)};
}

static inline struct shortcut_pair *frames_shortcuts_for(const struct frames *frames, struct site site)
{
    return &frames->shortcuts[hash_word(site.context << 12, site.offset) & frames->last_shortcut];
}

const struct frame *frames_intern(struct frames *frames, struct site site);

static inline bool sites_equal(struct site a, struct site b)
{
    return !((a.offset ^ b.offset) | (a.context ^ b.context));
}

/* Returns the innermost frame. The frame after an inlined one, in memory, is its caller. */
static inline const struct frame *frames_at(struct frames *frames, struct site site)
{
    const struct shortcut_pair *pair = frames_shortcuts_for(frames, site);
    const size_t way = sites_equal(pair->sites[1], site);
    return UNLIKELY(!sites_equal(pair->sites[way], site)) ? frames_intern(frames, site) : pair->frames[way];
}

/* The same, for an address of the locator's sample. */
const struct frame *frames_find(struct frames *frames, struct locator *locator, enum cpu_mode mode,
                                uint64_t address, enum address_role role);

/* A number above 0 for the locator's sample. Samples that share one give every address the same frame. */
uint64_t frames_epoch(struct frames *frames, const struct locator *locator);

/* The frame of an address that no map of any mode covers. */
const struct frame *frames_find_unmapped(struct frames *frames, uint64_t address);
