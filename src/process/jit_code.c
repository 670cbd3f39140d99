#include "process/jit_code.h"

#include "base/sort.h"

enum { PAGE_BITS = 12 };

struct placed_code {
    struct mapping mapping;
    const char *name;
};

/* The placements that touch one page are `count` members of the index, by time. */
struct code_page {
    uint64_t key;
    size_t first;
    size_t count;
};

DEFINE_TABLE(page_table, struct code_page, word_key_hash, word_keys_equal);

struct jit_index {
    struct placed_code *code;
    size_t count;
    const struct placed_code **members;
    struct page_table pages;
    struct mapping undecided; /* has an image if times are of no use */
};

static inline bool placed_before(const struct jit_placement *a, const struct jit_placement *b)
{
    return a->time < b->time;
}

DEFINE_SORT(sort_by_time, struct jit_placement, placed_before);

/* Counts the code in each of its pages, and lists it there once the index has room. */
static void enter(struct jit_index *index, const struct placed_code *code)
{
    const struct image_mapping *range = &code->mapping.range;
    for (uint64_t key = range->start >> PAGE_BITS; key <= (range->end - 1) >> PAGE_BITS; key++) {
        struct code_page *page = page_table_intern(&index->pages, &key, NULL);
        if (index->members)
            index->members[page->first + page->count] = code;
        page->count++;
    }
}

struct jit_index *jit_index_create(struct jit_placements *placements, const struct image *undecided)
{
    struct jit_index *index = NEW(struct jit_index);
    index->undecided.range = (struct image_mapping){.image = undecided, .end = UINT64_MAX};
    sort_by_time(placements->items, placements->count);
    const size_t count = index->count = placements->count;
    index->code = NEW_ARRAY(struct placed_code, count + 1);
    for (size_t at = 0; at < count; at++) {
        const struct jit_placement *placement = &placements->items[at];
        index->code[at] = (struct placed_code){{placement->range, .since = placement->time}, placement->name};
        enter(index, &index->code[at]);
    }
    ARRAY_FREE(placements);

    size_t total = 0;
    ARRAY_FOR_EACH (page, &index->pages) {
        page->first = total;
        total += page->count;
        page->count = 0;
    }
    index->members = NEW_ARRAY(const struct placed_code *, total + 1);
    for (size_t at = 0; at < count; at++)
        enter(index, &index->code[at]);
    return index;
}

void jit_index_destroy(struct jit_index *index)
{
    page_table_deinit(&index->pages);
    free(index->members);
    free(index->code);
    free(index);
}

void jit_index_spare_images(const struct jit_index *index)
{
    image_spare(index->undecided.range.image);
    for (size_t at = 0; at < index->count; at++)
        image_spare(index->code[at].mapping.range.image);
}

void jit_code_add(struct address_space *space, const struct jit_index *index, uint64_t moment,
                  struct arena *arena)
{
    struct jit_layer *layer = ARENA_NEW(arena, struct jit_layer);
    *layer = (struct jit_layer){index, moment, FOREVER, address_space_jit(space)};
    atomic_store_explicit(&space->jit, layer, memory_order_release);
    address_space_renew(space, moment, arena);
}

void jit_code_inherit(struct address_space *space, const struct address_space *parent, uint64_t moment,
                      struct arena *arena)
{
    const struct jit_layer *first = NULL;
    const struct jit_layer **link = &first;
    for (const struct jit_layer *layer = address_space_jit(parent); layer; layer = layer->earlier) {
        if (layer->index->undecided.range.image) /* nothing tells what came before the fork */
            continue;
        struct jit_layer *copy = ARENA_NEW(arena, struct jit_layer);
        *copy = (struct jit_layer){layer->index, moment, MIN(layer->latest, moment), NULL};
        *link = copy;
        link = &copy->earlier;
    }
    atomic_store_explicit(&space->jit, first, memory_order_release);
}

static bool can_join(const struct jit_layer *layer, const struct jit_layer *earlier, size_t count)
{
    return earlier && earlier->latest == FOREVER && earlier->index->count <= 2 * count &&
           earlier->index->undecided.range.image == layer->index->undecided.range.image;
}

/* Lets a layer take in the earlier ones, up to one that is much larger. So a search passes few layers, and a
 * placement is seldom indexed again. Returns the new index, or NULL. */
static struct jit_index *join_earlier(struct jit_layer *layer)
{
    size_t count = layer->index->count;
    const struct jit_layer *end = layer->earlier;
    for (; can_join(layer, end, count); end = end->earlier)
        count += end->index->count;
    if (end == layer->earlier)
        return NULL;
    struct jit_placements placements = {NEW_ARRAY(struct jit_placement, count), count, count};
    for (const struct jit_layer *part = layer; part != end; part = part->earlier) {
        for (size_t at = part->index->count; at--;) {
            const struct placed_code *code = &part->index->code[at];
            placements.items[--count] =
                (struct jit_placement){code->mapping.range, code->mapping.since, code->name};
        }
    }
    struct jit_index *index = jit_index_create(&placements, layer->index->undecided.range.image);
    layer->index = index;
    layer->earlier = end;
    return index;
}

struct jit_index *jit_code_copy(struct address_space *space, const struct address_space *original,
                                uint64_t moment, struct arena *arena)
{
    struct jit_index *joined = NULL;
    const struct jit_layer *first = address_space_jit(original);
    for (const struct jit_layer **link = &first; *link;) {
        struct jit_layer *copy = arena_copy(arena, *link, sizeof **link);
        if (!joined && copy->from <= moment)
            joined = join_earlier(copy);
        *link = copy;
        link = &copy->earlier;
    }
    atomic_store_explicit(&space->jit, first, memory_order_release);
    return joined;
}

struct page_members {
    const struct placed_code *const *items;
    size_t count;
};

static struct page_members members_near(const struct jit_index *index, uint64_t address)
{
    const uint64_t key = address >> PAGE_BITS;
    const struct code_page *page = page_table_find(&index->pages, &key);
    return page ? (struct page_members){index->members + page->first, page->count} : (struct page_members){0};
}

static bool covers(const struct placed_code *code, uint64_t address)
{
    return code->mapping.range.start <= address && address < code->mapping.range.end;
}

static const struct mapping *find_latest(const struct jit_index *index, uint64_t address, uint64_t moment)
{
    const struct page_members near = members_near(index, address);
    for (size_t next = PARTITION_POINT(at, near.count, near.items[at]->mapping.since <= moment); next--;)
        if (covers(near.items[next], address))
            return &near.items[next]->mapping;
    return NULL;
}

/* With no times, a name is safe only if the address never had another. */
static const struct mapping *find_only(const struct jit_layer *layer, const struct mapping *below,
                                       uint64_t address)
{
    const struct mapping *undecided = &layer->index->undecided;
    const struct placed_code *only = NULL;
    for (; layer; layer = layer->earlier) {
        const struct page_members near = members_near(layer->index, address);
        for (size_t at = 0; at < near.count; at++) {
            const struct placed_code *code = near.items[at];
            if (!code->name || !covers(code, address))
                continue;
            if (only && (only->mapping.range.start != code->mapping.range.start ||
                         strcmp(only->name, code->name) != 0))
                return undecided;
            only = code;
        }
    }
    return only ? &only->mapping : below;
}

const struct mapping *jit_code_find(const struct jit_layer *layer, const struct mapping *below,
                                    uint64_t address, uint64_t moment)
{
    /* A new map of JIT memory is most often a change of protection, but a file replaces what was there. */
    const bool has_own_code = below && below->range.image->kind != IMAGE_JIT;
    for (; layer; layer = layer->earlier) {
        if (layer->from > moment)
            continue;
        if (layer->index->undecided.range.image)
            return has_own_code ? below : find_only(layer, below, address);
        const struct mapping *code = find_latest(layer->index, address, MIN(moment, layer->latest));
        if (code)
            return !code->range.image || (has_own_code && below->since > code->since) ? below : code;
    }
    return below;
}
