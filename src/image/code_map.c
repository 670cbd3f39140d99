#include "image/code_map.h"

#include "arch/arm.h"
#include "base/array.h"
#include "base/sort.h"
#include "image/elf_symtab.h"

/* A run reaches to the next one. */
struct run {
    uint64_t start;
    const struct instruction_set *set;
    bool guessed;
    bool outside; /* neither code nor data among code */
};

struct code_map {
    const struct elf_file *binary;
    ARRAY(struct run) runs;
};

static bool run_before(const struct run *a, const struct run *b)
{
    return a->start < b->start;
}

DEFINE_SORT(sort_runs, struct run, run_before);

static bool is_executable(const struct elf_section *section)
{
    return (section->flags & SHF_ALLOC) && (section->flags & SHF_EXECINSTR);
}

static bool lies_in_code(const struct elf_symtab *symtab, const struct elf_symtab_entry *entry)
{
    if (entry->section >= MIN(symtab->file->section_count, SHN_LORESERVE))
        return false;
    const struct elf_section *section = &symtab->file->sections[entry->section];
    return is_executable(section) && entry->value - section->address < section->size;
}

/* $a, $t, $x and $d, with any suffix. Returns whether there were any. */
static bool add_mapping_symbols(struct code_map *map, const struct elf_symtab *symtab)
{
    const struct arch *arch = map->binary->arch;
    const size_t count = map->runs.count;
    for (size_t i = 0; i < symtab->count; i++) {
        const struct elf_symtab_entry entry = elf_symtab_entry(symtab, i);
        if (entry.type != STT_NOTYPE || !entry.name || entry.name[0] != '$' || !entry.name[1] ||
            !strchr(arch->mapping_symbols, entry.name[1]) || !lies_in_code(symtab, &entry))
            continue;
        const struct instruction_set *set = entry.name[1] == 't' ? &isa_t32 : arch->instruction_set;
        ARRAY_PUSH(&map->runs, (struct run){.start = entry.value, .set = entry.name[1] == 'd' ? NULL : set});
    }
    return map->runs.count > count;
}

static bool is_function(const struct elf_symtab *symtab, const struct elf_symtab_entry *entry)
{
    return (entry->type == STT_FUNC || entry->type == STT_GNU_IFUNC) && lies_in_code(symtab, entry);
}

static const struct instruction_set *set_from_thumb_bit(uint64_t address)
{
    return address & 1 ? &isa_t32 : &isa_a32;
}

/* The set of most functions. The entry point counts as one, and may be the only one. */
static const struct instruction_set *commonest_arm_set(const struct elf_file *binary,
                                                       const struct elf_symtab *symtab)
{
    size_t counts[2] = {0};
    counts[binary->entry_point & 1] += binary->entry_point != 0;
    for (size_t i = 0; i < symtab->count; i++) {
        const struct elf_symtab_entry entry = elf_symtab_entry(symtab, i);
        counts[entry.value & 1] += is_function(symtab, &entry);
    }
    return counts[1] > counts[0] ? &isa_t32 : &isa_a32;
}

static void add_function_starts(struct code_map *map, const struct elf_symtab *symtab)
{
    for (size_t i = 0; i < symtab->count; i++) {
        const struct elf_symtab_entry entry = elf_symtab_entry(symtab, i);
        if (is_function(symtab, &entry))
            ARRAY_PUSH(&map->runs, (struct run){.start = entry.value & ~(uint64_t)1,
                                                .set = set_from_thumb_bit(entry.value),
                                                .guessed = !entry.size});
    }
}

static void add_function_ends(struct code_map *map, const struct elf_symtab *symtab,
                              const struct instruction_set *guess)
{
    for (size_t i = 0; i < symtab->count; i++) {
        struct elf_symtab_entry entry = elf_symtab_entry(symtab, i);
        entry.value = (entry.value & ~(uint64_t)1) + entry.size;
        if (entry.size && is_function(symtab, &entry))
            ARRAY_PUSH(&map->runs, (struct run){.start = entry.value, .set = guess, .guessed = true});
    }
}

/* Ends come before starts, so that an extent wins over the end of its neighbour. Sections besides .text hold
 * the linker's own code, which is in the architecture's usual set. */
static void add_extents(struct code_map *map, struct run text)
{
    const struct elf_file *file = map->binary;
    const struct run other = {.set = file->arch->instruction_set, .guessed = text.guessed};
    for (int starts = 0; starts < 2; starts++) {
        for (size_t i = 0; i < file->section_count; i++) {
            const struct elf_section *section = &file->sections[i];
            if (!is_executable(section) || !section->size)
                continue;
            struct run run = strcmp(section->name, ".text") == 0 ? text : other;
            run.start = section->address;
            ARRAY_PUSH(&map->runs,
                       starts ? run : (struct run){.start = run.start + section->size, .outside = true});
        }
        for (size_t i = 0; !file->section_count && i < file->segment_count; i++) {
            const struct elf_segment *segment = &file->segments[i];
            if (segment->type != PT_LOAD || !(segment->flags & PF_X))
                continue;
            text.start = segment->address;
            ARRAY_PUSH(&map->runs,
                       starts ? text
                              : (struct run){.start = text.start + segment->file_size, .outside = true});
        }
    }
}

/* Of the runs that start together, the last that was added holds. Equal neighbours become one. */
static void settle(struct code_map *map)
{
    struct run *runs = map->runs.items;
    sort_runs(runs, map->runs.count);
    size_t kept = 0;
    for (size_t at = 0; at < map->runs.count; at++) {
        const bool hidden = at + 1 < map->runs.count && runs[at + 1].start == runs[at].start;
        const bool repeats = kept && runs[kept - 1].set == runs[at].set &&
                             runs[kept - 1].guessed == runs[at].guessed &&
                             runs[kept - 1].outside == runs[at].outside;
        if (!hidden && !repeats)
            runs[kept++] = runs[at];
    }
    map->runs.count = kept;
}

static void map_arm_functions(struct code_map *map, const struct elf_symtab *full)
{
    const struct elf_symtab symtab = full->count ? *full : elf_symtab_find(map->binary, SHT_DYNSYM);
    const struct instruction_set *guess = commonest_arm_set(map->binary, &symtab);
    add_extents(map, (struct run){.set = guess, .guessed = true});
    add_function_ends(map, &symtab, guess);
    add_function_starts(map, &symtab);
}

struct code_map *code_map_create(const struct elf_file *binary, const struct elf_file *debug_file)
{
    struct code_map *map = NEW(struct code_map);
    map->binary = binary;
    const struct arch *arch = binary->arch;
    if (!arch)
        return map;
    add_extents(map, (struct run){.set = arch->instruction_set});
    if (arch->mapping_symbols) {
        struct elf_symtab symtab = elf_symtab_find(binary, SHT_SYMTAB);
        if (!symtab.count)
            symtab = elf_symtab_find(debug_file, SHT_SYMTAB);
        if (!add_mapping_symbols(map, &symtab) && arch->thumb_bit) {
            map->runs.count = 0;
            map_arm_functions(map, &symtab);
        }
    }
    settle(map);
    return map;
}

void code_map_destroy(struct code_map *map)
{
    if (map)
        ARRAY_FREE(&map->runs);
    free(map);
}

bool code_map_find(const struct code_map *map, uint64_t address, struct code *code)
{
    const struct run *runs = map->runs.items;
    const size_t next = PARTITION_POINT(at, map->runs.count, runs[at].start <= address);
    if (!next || next == map->runs.count || runs[next - 1].outside)
        return false;
    const struct run *run = &runs[next - 1];
    const struct bytes all = elf_file_bytes_at(map->binary, run->start, runs[next].start - run->start);
    if (address - run->start >= all.size)
        return false;
    const size_t position = (size_t)(address - run->start);
    *code = (struct code){
        .bytes = {all.data + position, all.size - position},
        .before = {all.data, position},
        .address = address,
        .decoder = {.set = run->set, .order = map->binary->order},
        .guessed = run->guessed,
    };
    if (run->set == &isa_t32)
        code->decoder.it_state = t32_it_state_after(code->before);
    return true;
}
