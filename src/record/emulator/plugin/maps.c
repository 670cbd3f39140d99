#include "record/emulator/plugin/maps.h"

#include <stdatomic.h>

#include "base/file.h"
#include "record/emulator/plugin/catchers.h"
#include "record/emulator/plugin/guest.h"
#include "record/map_line.h"

struct known_map {
    struct message message;
    char *path;
    uint64_t checked; /* the generation in which it was last seen */
};

static ARRAY(struct known_map) known;
static _Atomic uint64_t generation;

static bool overlaps(const struct known_map *map, uint64_t start, uint64_t size)
{
    return start < map->message.map.start + map->message.map.size && map->message.map.start < start + size;
}

static void take_map(const struct mmap_record *host, struct known_map *map)
{
    struct message *message = &map->message;
    message->kind = MESSAGE_MAP;
    message->map.start = MAX(host->start, guest.base) - guest.base;
    message->map.size = host->start + host->size - guest.base - message->map.start;
    message->map.file_offset = host->file_offset;
    message->map.device_major = host->device_major;
    message->map.device_minor = host->device_minor;
    message->map.inode = host->inode;
    map->path = string_copy(*host->path == '/' ? host->path : "//anon");
}

static bool read_map(uint64_t address, struct known_map *map)
{
    AUTO_TEXT struct text contents = {0};
    if (!file_read("/proc/thread-self/maps", &contents, &(struct error){0}))
        return false;
    text_terminate(&contents);
    for (char *rest = contents.items; rest;) {
        struct mmap_record host;
        if (map_line_parse(strsep(&rest, "\n"), &host) && address + guest.base - host.start < host.size) {
            take_map(&host, map);
            return true;
        }
    }
    return false;
}

/* Returns whether the same map was known. */
static bool forget_overlapping(const struct known_map *found)
{
    bool was_known = false;
    for (size_t at = known.count; at--;) {
        struct known_map *map = &known.items[at];
        if (overlaps(map, found->message.map.start, found->message.map.size)) {
            was_known |= memcmp(&map->message.map, &found->message.map, sizeof map->message.map) == 0 &&
                         strcmp(map->path, found->path) == 0;
            free(map->path);
            *map = known.items[--known.count];
        }
    }
    return was_known;
}

void maps_note_code(uint64_t address)
{
    struct known_map found = {.checked = generation};
    ARRAY_FOR_EACH (map, &known)
        if (overlaps(map, address, 1) && map->checked == found.checked)
            return;
    if (!read_map(address, &found))
        return;
    if (!forget_overlapping(&found)) {
        const uint64_t start = found.message.map.start;
        guest_report(found.message, found.path);
        catchers_note_map((struct code_range){start, start + found.message.map.size},
                          found.message.map.file_offset, found.path);
    }
    ARRAY_PUSH(&known, found);
}

void maps_doubt(void)
{
    generation++;
}

void maps_report_again(void)
{
    ARRAY_FOR_EACH (map, &known)
        guest_report(map->message, map->path);
}
