#include "record/emulator/plugin/catchers.h"

#include "base/file.h"
#include "branch/filter.h"
#include "library/elf.h"
#include "record/emulator/plugin/guest.h"

struct known_map {
    struct code_range range;
    uint64_t bias;
    struct landing_pads pads;
};

static ARRAY(struct known_map)
    maps; /* oldest first. Blocks may still point to the pads of one that is gone */

static struct landing_pads read_pads(Elf *elf)
{
    struct handler_tables tables = {.order = guest.target->order,
                                    .word_size = gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT)};
    size_t names = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        for (size_t at = 0; name && at < HANDLER_SECTION_COUNT; at++) {
            const Elf_Data *data =
                strcmp(name, handler_section_names[at]) == 0 ? elf_rawdata(section, NULL) : NULL;
            if (data && data->d_buf)
                tables.sections[at] = (struct linked_section){{data->d_buf, data->d_size}, header.sh_addr};
        }
    }
    return landing_pads_read(&tables);
}

void catchers_note_map(struct code_range map, uint64_t file_offset, const char *path)
{
    if (!guest.settings.chain_depth && !(guest.settings.branch_filter & PERF_SAMPLE_BRANCH_CALL_STACK))
        return;
    struct known_map known = {.range = map};
    AUTO_CLOSE const int descriptor = file_open_regular(path, &(struct error){0});
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    GElf_Phdr segment;
    for (int at = 0; gelf_getphdr(elf, at, &segment); at++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            file_offset < segment.p_offset + segment.p_filesz) {
            known.bias = map.start - file_offset + segment.p_offset - segment.p_vaddr;
            known.pads = read_pads(elf);
            break;
        }
    }
    elf_end(elf);
    ARRAY_PUSH(&maps, known);
}

struct catcher catchers_find(uint64_t address)
{
    for (size_t at = maps.count; at--;) {
        const struct known_map *map = &maps.items[at];
        if (address >= map->range.start && address < map->range.end)
            return landing_pads_find(&map->pads, map->bias, address);
    }
    return (struct catcher){0};
}
