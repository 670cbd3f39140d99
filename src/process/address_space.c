#include "process/address_space.h"

#include <string.h>

#include "base/sort.h"

/* Moves a list to new memory, with free places before it and after it. */
static void move_list(struct mapping_list *list, size_t before, size_t after, struct arena *arena)
{
    struct mapping **places =
        arena_allocate(arena, (before + list->count + after) * sizeof(struct mapping *));
    if (list->count)
        memcpy(places + before, list->items, list->count * sizeof(struct mapping *));
    list->items = places + before;
    list->capacity = list->count + after;
}

static void append(struct mapping_list *list, struct mapping *mapping, struct arena *arena)
{
    if (list->count == list->capacity)
        move_list(list, 0, MAX(list->count, 4), arena);
    list->items[list->count++] = mapping;
}

static struct mapping *create_mapping(struct image_mapping range, uint64_t since, uint64_t moment,
                                      struct arena *arena)
{
    struct mapping *mapping = ARENA_NEW(arena, struct mapping);
    *mapping =
        (struct mapping){.range = range, .lifetime = {.from = moment, .until = FOREVER}, .since = since};
    return mapping;
}

static size_t first_live_ending_after(const struct address_space *space, uint64_t address)
{
    return PARTITION_POINT(at, space->live.count, space->live.items[at]->range.end <= address);
}

/* JITs change the protection of their code all the time, and the kernel reports each change as a new map. */
static bool already_shows(const struct mapping *mapping, struct image_mapping range)
{
    return mapping->range.image == range.image && mapping->range.bias == range.bias &&
           mapping->range.start <= range.start && range.end <= mapping->range.end;
}

/* Leaves room at both ends of the live mappings: mmap() hands out falling addresses, and /proc lists rising
 * ones. */
static void centre(struct address_space *space, struct arena *arena)
{
    space->headroom = space->live.count / 2 + 6;
    move_list(&space->live, space->headroom, space->headroom, arena);
}

/* Puts `count` pieces in the place of the live mappings from `first` to before `last`, moving the shorter
 * side. */
static void splice(struct address_space *space, size_t first, size_t last, struct mapping *const *pieces,
                   size_t count, struct arena *arena)
{
    if (MIN(space->headroom, space->live.capacity - space->live.count) <= count)
        centre(space, arena);
    struct mapping **live = space->live.items;
    const size_t growth = count - (last - first); /* it wraps where they shrink */
    if (first < space->live.count - last) {
        space->live.items = memmove(live - (ptrdiff_t)growth, live, first * sizeof(struct mapping *));
        space->headroom -= growth;
        space->live.capacity += growth;
    } else {
        memmove(live + first + count, live + last, (space->live.count - last) * sizeof(struct mapping *));
    }
    memcpy(space->live.items + first, pieces, count * sizeof(struct mapping *));
    space->live.count += growth;
}

/* Adopts the inherited maps that touch the addresses from `start` to before `end`. Returns how many do. */
static size_t adopt(struct address_space *space, uint64_t start, uint64_t end, struct arena *arena)
{
    const struct address_space *inherited = space->inherited;
    if (!space->unadopted || start >= end)
        return 0;
    const size_t first = first_live_ending_after(inherited, start);
    size_t at = first;
    for (; at < inherited->live.count && inherited->live.items[at]->range.start < end; at++) {
        const struct mapping *original = inherited->live.items[at];
        const size_t place = first_live_ending_after(space, original->range.start);
        if (place < space->live.count && space->live.items[place]->range.start < original->range.end)
            continue;
        struct mapping *copy = create_mapping(original->range, original->since, space->born, arena);
        splice(space, place, place, &copy, 1, arena);
        space->unadopted--;
    }
    return at - first;
}

static void replace(struct address_space *space, struct image_mapping range, uint64_t moment,
                    struct arena *arena)
{
    const size_t first = first_live_ending_after(space, range.start);
    if (range.start >= range.end ||
        (first < space->live.count && already_shows(space->live.items[first], range)))
        return;
    space->changed = moment;
    space->bequest = NULL;
    size_t last = first;
    for (; last < space->live.count && space->live.items[last]->range.start < range.end; last++) {
        lifetime_finish(&space->live.items[last]->lifetime, moment);
        append(&space->retired, space->live.items[last], arena);
    }

    struct image_mapping below = first < last ? space->live.items[first]->range : range;
    struct image_mapping above = first < last ? space->live.items[last - 1]->range : range;
    below.end = range.start;
    above.start = range.end;
    const struct image_mapping parts[] = {below, range, above};
    const uint64_t since[] = {first < last ? space->live.items[first]->since : moment, moment,
                              first < last ? space->live.items[last - 1]->since : moment};
    struct mapping *pieces[COUNT_OF(parts)];
    size_t count = 0;
    for (size_t at = 0; at < COUNT_OF(parts); at++)
        if (parts[at].image && parts[at].start < parts[at].end)
            pieces[count++] = create_mapping(parts[at], since[at], moment, arena);
    splice(space, first, last, pieces, count, arena);
}

size_t address_space_map(struct address_space *space, struct image_mapping range, uint64_t moment,
                         struct arena *arena)
{
    const size_t inherited = adopt(space, range.start, range.end, arena);
    replace(space, range, moment, arena);
    return inherited;
}

void address_space_renew(struct address_space *space, uint64_t moment, struct arena *arena)
{
    ARRAY_FOR_EACH (mapping, &space->live) {
        lifetime_finish(&(*mapping)->lifetime, moment);
        append(&space->retired, *mapping, arena);
        *mapping = create_mapping((*mapping)->range, (*mapping)->since, moment, arena);
    }
}

void address_space_bequeath(struct address_space *parent, struct address_space *bequest, struct arena *arena)
{
    struct mapping *const *inherited = parent->unadopted ? parent->inherited->live.items : NULL;
    const size_t count = parent->unadopted ? parent->inherited->live.count : 0;
    size_t next = 0;
    move_list(&bequest->live, 0, address_space_count(parent), arena);
    ARRAY_FOR_EACH (own, &parent->live) {
        for (; next < count && inherited[next]->range.start < (*own)->range.end; next++)
            if (inherited[next]->range.end <= (*own)->range.start)
                append(&bequest->live, inherited[next], arena);
        append(&bequest->live, *own, arena);
    }
    for (; next < count; next++)
        append(&bequest->live, inherited[next], arena);
    parent->bequest = bequest;
}

void address_space_inherit(struct address_space *space, const struct address_space *bequest, uint64_t moment)
{
    space->inherited = space->bequest = bequest;
    space->unadopted = bequest->live.count;
    space->changed = space->born = moment;
}

void address_space_copy_recent(struct address_space *space, const struct address_space *original,
                               uint64_t moment, struct arena *arena)
{
    space->changed = original->changed;
    space->born = original->born;
    space->unadopted = original->unadopted;
    ARRAY_FOR_EACH (mapping, &original->live)
        append(&space->live, arena_copy(arena, *mapping, sizeof **mapping), arena);
    ARRAY_FOR_EACH (mapping, &original->retired)
        if (lifetime_end(&(*mapping)->lifetime) > moment)
            append(&space->retired, arena_copy(arena, *mapping, sizeof **mapping), arena);
}

const struct mapping *address_space_find(struct address_space *space, uint64_t address, uint64_t moment,
                                         struct arena *arena)
{
    adopt(space, address, address + 1, arena);

    /* What was mapped there at `moment` ended, at the latest, when the live mapping began. */
    uint64_t latest_end = FOREVER;
    const size_t live = first_live_ending_after(space, address);
    if (live < space->live.count && space->live.items[live]->range.start <= address) {
        if (space->live.items[live]->lifetime.from <= moment)
            return space->live.items[live];
        latest_end = space->live.items[live]->lifetime.from;
    }

    struct mapping *const *retired = space->retired.items;
    const size_t count = space->retired.count;
    for (size_t next = PARTITION_POINT(at, count, lifetime_end(&retired[at]->lifetime) <= moment);
         next < count && lifetime_end(&retired[next]->lifetime) <= latest_end; next++)
        if (mapping_covers(retired[next], address, moment))
            return retired[next];
    return NULL;
}

static bool began_by(const struct address_space *space, const struct mapping *mapping, uint64_t moment)
{
    return space->born < mapping->lifetime.from && mapping->lifetime.from <= moment;
}

uint64_t address_space_count_changes(const struct address_space *space, uint64_t moment)
{
    uint64_t count = 0;
    ARRAY_FOR_EACH (mapping, &space->live)
        count += began_by(space, *mapping, moment);
    ARRAY_FOR_EACH (mapping, &space->retired) {
        count += began_by(space, *mapping, moment);
        count += lifetime_end(&(*mapping)->lifetime) <= moment;
    }
    return count;
}
