#include "record/lookahead/tracer/side_band.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/sort.h"
#include "branch/branch.h"
#include "record/map_line.h"

/* A library that takes the place of another of the same size shows in no other way. */
enum { LONGEST_TRUST = 50 * MILLISECOND };

static const struct reported_map *find_map(const struct reported_maps *maps, uint64_t address)
{
    const size_t found = PARTITION_POINT(at, maps->count, maps->items[at].end <= address);
    return found < maps->count && maps->items[found].start <= address ? &maps->items[found] : NULL;
}

static bool covers(const struct reported_maps *maps, const struct sample_fields *sample)
{
    for (size_t at = 0; at < sample->branches.size; at += BRANCH_ENTRY_SIZE)
        if (!find_map(maps, branch_decode(sample->branches.data + at, ORDER_HOST).to))
            return false;
    return find_map(maps, sample->ip);
}

static struct reported_maps report_new_maps(const struct reported_maps *known,
                                            const struct sample_fields *sample, struct encoder *encoder,
                                            struct conduit *conduit)
{
    const uint32_t wanted = encoder->event->attr.mmap_data ? PROT_EXEC | PROT_READ : PROT_EXEC;
    struct reported_maps current = {0};
    AUTO_TEXT struct text contents = {0};
    for (char *rest = task_read_file(sample->tid, "maps", &contents); rest;) {
        char *line = strsep(&rest, "\n");
        const uint64_t hash = hash_bytes(line, strlen(line));
        struct mmap_record map = {.pid = sample->pid, .tid = sample->tid, .mode = MODE_USER};
        if (!map_line_parse(line, &map) || !(map.protection & wanted))
            continue;
        const struct reported_map *before = find_map(known, map.start);
        if (!before || before->hash != hash)
            conduit_put(conduit, encode_mmap(encoder, &map));
        ARRAY_PUSH(&current, (struct reported_map){map.start, map.start + map.size, hash});
    }
    return current;
}

void side_band_update(struct reported_maps *maps, char name[TASK_NAME_SIZE],
                      const struct sample_fields *sample, struct encoder *encoder, struct conduit *conduit)
{
    const struct task_status status = task_status(sample->tid);
    if (status.is_dead)
        return;
    if (strcmp(name, status.name) != 0) {
        memcpy(name, status.name, TASK_NAME_SIZE);
        conduit_put(conduit,
                    encode_comm(encoder, &(struct comm_record){sample->pid, sample->tid, .name = name}));
    }
    if (status.code_size == maps->code_size && encoder->time - maps->time < LONGEST_TRUST &&
        covers(maps, sample))
        return;
    const struct reported_maps current = report_new_maps(maps, sample, encoder, conduit);
    ARRAY_FREE(maps);
    *maps = current;
    maps->code_size = status.code_size;
    maps->time = encoder->time;
}
