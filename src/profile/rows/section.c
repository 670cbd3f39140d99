#include "profile/rows/section.h"

void section_deinit(struct section *section)
{
    ARRAY_FOR_EACH (row, &section->rows)
        if (row->stacks && row->stacks->visits.count > 1)
            free(row->stacks->visits.items);
    ARRAY_FREE(&section->members);
    row_table_deinit(&section->rows);
    free(section->ranking);
    ARRAY_FREE(&section->specimens);
    arena_deinit(&section->arena);
}

struct row *section_row(struct section *section, const struct subject *subject)
{
    struct row *row = row_table_intern(&section->rows, subject, NULL);
    if (!row->shares)
        row->shares = arena_allocate(&section->arena, section->members.count * sizeof(struct share));
    return row;
}

void section_add_visit(struct section *section, struct row *row, struct visit visit, uint16_t height)
{
    if (!row->stacks) {
        row->stacks = ARENA_NEW(&section->arena, struct row_stacks);
        *row->stacks = (struct row_stacks){{&row->stacks->first, 1}, visit, height};
        return;
    }
    struct row_stacks *stacks = row->stacks;
    const size_t count = stacks->visits.count++;
    if (!(count & (count - 1))) {
        stacks->visits.items =
            memory_resize(count > 1 ? stacks->visits.items : NULL, 2 * count, sizeof visit);
        stacks->visits.items[0] = stacks->first;
    }
    stacks->visits.items[count] = visit;
    stacks->height = MAX(stacks->height, height);
}

size_t section_lead(const struct section *section)
{
    for (size_t at = 0; at < section->members.count; at++)
        if (section->members.items[at].kept.samples)
            return at;
    return 0;
}

bool section_has_samples(const struct section *section)
{
    ARRAY_FOR_EACH (member, &section->members)
        if (member->kept.samples || member->rejected.samples)
            return true;
    return false;
}
