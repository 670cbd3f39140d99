#include "record/map_line.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/text.h"

enum { PERMISSIONS_LENGTH = sizeof "r-xp" - 1 };

/* A line is: start-end permissions offset major:minor inode path. */
bool map_line_parse(char *line, struct mmap_record *map)
{
    map->start = strtoull(line, &line, 16);
    if (*line != '-')
        return false;
    map->size = strtoull(line + 1, &line, 16) - map->start;
    const char *permissions = line + 1;
    map->protection = (permissions[0] == 'r' ? PROT_READ : 0) | (permissions[1] == 'w' ? PROT_WRITE : 0) |
                      (permissions[2] == 'x' ? PROT_EXEC : 0);
    map->flags = permissions[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    map->file_offset = strtoull(permissions + PERMISSIONS_LENGTH, &line, 16);
    map->device_major = (uint32_t)strtoul(line, &line, 16);
    map->device_minor = (uint32_t)strtoul(line + 1, &line, 16);
    map->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    const bool is_anonymous = !*line || starts_with(line, "[anon:");
    map->path = is_anonymous ? "//anon" : strlen(line) < PATH_MAX ? line : "//toolong";
    return true;
}
