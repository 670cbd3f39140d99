#include "resolve/frames.h"

#include "base/table.h"
#include "image/code.h"
#include "image/jit_pool.h"

enum { FEWEST_SHORTCUTS = 1 << 9, MOST_SHORTCUTS = 1 << 15, EPOCH_COUNT = 64 };

/* An address, or all the addresses of a function. */
struct frame_key {
    const struct image *image;
    uint64_t offset;
    const struct symbol *function; /* NULL for one address; otherwise `offset` is its start */
    enum cpu_mode mode;
    enum address_role role;
};

struct interned_frame {
    struct frame_key key;
    const struct frame *frame; /* NULL for a function whose debug information tells its addresses apart */
};

static inline uint64_t frame_key_hash(const struct frame_key *key)
{
    return hash_word((uintptr_t)key->image << 16, key->offset);
}

static inline bool frame_keys_equal(const struct frame_key *a, const struct frame_key *b)
{
    return a->image == b->image && a->offset == b->offset && a->function == b->function &&
           a->mode == b->mode && a->role == b->role;
}

DEFINE_TABLE(frame_table, struct interned_frame, frame_key_hash, frame_keys_equal);

struct epoch {
    uintptr_t context; /* the user's address space, with whether the sample is in the kernel */
    uint64_t moment;
    uint64_t number;
};

struct store {
    struct frames frames;
    size_t misses; /* of the shortcuts, since they were made */
    struct frame_table table;
    struct arena arena;
    uint32_t count;
    struct epoch epochs[EPOCH_COUNT];
    uint64_t last_epoch;
    size_t offered; /* entries of the table */
    struct frame_options options;
};

static struct store *store_of(struct frames *frames)
{
    return CONTAINER_OF(frames, struct store, frames);
}

static void renew_shortcuts(struct frames *frames, size_t count)
{
    const size_t size = count * sizeof *frames->shortcuts;
    free(frames->shortcuts);
    frames->shortcuts = memset(memory_check(aligned_alloc(alignof(struct shortcut_pair), size)), 0, size);
    frames->last_shortcut = count - 1;
    store_of(frames)->misses = 0;
}

struct frames *frames_create(struct frame_options options)
{
    struct store *store = NEW(struct store);
    store->options = options;
    store->frames.detail = options.coarse && !options.symbols ? 0 : UINT64_MAX;
    renew_shortcuts(&store->frames, 1);
    return &store->frames;
}

void frames_destroy(struct frames *frames)
{
    struct store *store = store_of(frames);
    free(frames->shortcuts);
    frame_table_deinit(&store->table);
    arena_deinit(&store->arena);
    free(store);
}

void frames_end_recording(struct frames *frames, struct namesakes *namesakes, size_t recording)
{
    struct store *store = store_of(frames);
    memset(store->epochs, 0, sizeof store->epochs);
    renew_shortcuts(frames, 1);
    while (namesakes && store->offered < store->table.count) {
        const struct frame *frame = store->table.items[store->offered++].frame;
        for (; frame; frame = frame->inlined ? frame + 1 : NULL)
            namesakes_offer(namesakes, frame, recording);
    }
}

/* After a call that never returns, the return address lies just past the caller's end. The kernel's own
 * chains mix in interrupted addresses unmarked, and a signal handler returns to the very start of a function
 * of the vdso, so those are taken as they are. */
static struct symbol_match find_symbol(const struct frame_key *key)
{
    const struct image *image = key->image;
    if (key->function || !image)
        return (struct symbol_match){key->function, 0};
    const struct symbol_match match = image_find_symbol(image, key->offset);
    if (match.displacement || key->role != ADDRESS_RETURN || image->kind != IMAGE_FILE)
        return match;
    const struct symbol_match caller = image_find_symbol(image, key->offset - 1);
    if (!caller.symbol || !image_follows_call(image, key->offset))
        return match; /* a function pointer that a frame-pointer chain picked up */
    return (struct symbol_match){caller.symbol, caller.displacement + 1};
}

/* A return address is looked up at its call. One that starts its function follows no call: see above. */
static struct source_chain find_source(const struct store *store, const struct frame_key *key,
                                       struct symbol_match match)
{
    const struct frame_options *options = &store->options;
    if (!key->image || (!options->inlines && !options->lines))
        return (struct source_chain){0};
    const bool follows_call = key->role == ADDRESS_RETURN && (!match.symbol || match.displacement);
    return image_find_source(key->image, key->offset - follows_call,
                             options->lines ? SOURCE_LINES : SOURCE_FUNCTIONS);
}

static const struct frame *make_frames(struct store *store, const struct frame_key *key)
{
    const struct frame_options *options = &store->options;
    const struct symbol_match match =
        options->symbols || options->inlines || options->lines ? find_symbol(key) : (struct symbol_match){0};
    const struct source_chain chain = find_source(store, key, match);
    const size_t count = options->inlines && chain.count ? chain.count : 1;
    const struct location location = {key->image, key->offset, key->mode};
    struct frame *made = arena_allocate(&store->arena, count * sizeof *made);
    for (size_t at = 0; at < count; at++) {
        struct frame *frame = &made[at];
        *frame = (struct frame){.location = location,
                                .code = location,
                                .match = match,
                                .index = store->count++,
                                .inlined = at + 1 < count};
        if (frame->inlined)
            frame->match.symbol = chain.frames[at].function->symbol;
        if (chain.count && chain.frames[at].line.file)
            frame->line = &chain.frames[at].line;
        if (options->namesakes)
            namesakes_apply(options->namesakes, frame);
    }
    return made;
}

/* Returns NULL where the address needs a frame of its own. Most sampled addresses are rare, and their frames
 * would crowd the frequent ones out of the cache. */
static const struct frame *intern_function(struct store *store, const struct frame_key *address,
                                           bool is_pooled)
{
    const struct symbol_match match = find_symbol(address);
    if (!match.symbol)
        return NULL;
    struct frame_key key = {address->image, address->offset - match.displacement, match.symbol, address->mode,
                            ADDRESS_EXACT};
    if (is_pooled) {
        key.image = store->options.jit_pool;
        key.function = jit_pool_add(key.image, symbol_stored_name(match.symbol), &key.offset);
    }
    bool added;
    struct interned_frame *entry = frame_table_intern(&store->table, &key, &added);
    if (added && !find_source(store, &key, match).count)
        entry->frame = make_frames(store, &key);
    return entry->frame;
}

static inline const struct frame *intern_key(struct store *store, const struct frame_key *key)
{
    struct interned_frame *entry = frame_table_intern(&store->table, key, NULL);
    if (!entry->frame)
        entry->frame = make_frames(store, key);
    return entry->frame;
}

static const struct frame *intern(struct store *store, const struct frame_key *key)
{
    const bool is_pooled = store->options.jit_pool && key->image && jit_pool_takes(key->image);
    const struct frame *whole =
        store->options.coarse || is_pooled ? intern_function(store, key, is_pooled) : NULL;
    return whole ? whole : intern_key(store, key);
}

static struct frame_key key_of(struct site site)
{
    return (struct frame_key){.image = (const struct image *)(site.context >> SITE_IMAGE_SHIFT),
                              .offset = site.offset,
                              .mode = (enum cpu_mode)(site.context % SITE_MARK >> SITE_MODE_SHIFT),
                              .role = (enum address_role)(site.context & ADDRESS_RETURN)};
}

const struct frame *frames_intern(struct frames *frames, struct site site)
{
    struct store *store = store_of(frames);
    const struct frame_key key = key_of(site);
    const struct frame *frame = frames->detail ? intern(store, &key) : intern_key(store, &key);
    const size_t count = frames->last_shortcut + 1;
    if (++store->misses >= count && count < MOST_SHORTCUTS)
        renew_shortcuts(frames, MAX(FEWEST_SHORTCUTS, 8 * count));
    struct shortcut_pair *pair = frames_shortcuts_for(frames, site);
    *pair = (struct shortcut_pair){{site, pair->sites[0]}, {frame, pair->frames[0]}};
    return frame;
}

const struct frame *frames_find(struct frames *frames, struct locator *locator, enum cpu_mode mode,
                                uint64_t address, enum address_role role)
{
    return frames_at(frames,
                     frames_site(frames, locator_find_mapping(locator, mode, address), mode, address, role));
}

uint64_t frames_epoch(struct frames *frames, const struct locator *locator)
{
    const uintptr_t context = (uintptr_t)locator->user << 1 | locator->in_kernel;
    struct store *store = store_of(frames);
    struct epoch *epoch = &store->epochs[hash_word(0, context) % EPOCH_COUNT];
    const uint64_t since = MIN(epoch->moment, locator->moment);
    if (!locator->user || epoch->context != context || !address_space_is_steady_since(locator->user, since) ||
        !address_space_is_steady_since(locator->kernel, since))
        *epoch = (struct epoch){context, locator->moment, ++store->last_epoch};
    return epoch->number;
}

const struct frame *frames_find_unmapped(struct frames *frames, uint64_t address)
{
    return intern(store_of(frames), &(struct frame_key){.offset = address, .mode = MODE_UNKNOWN});
}
