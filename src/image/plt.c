/*
 * A stub is named by decoding it to find the word that it jumps through, and then the relocation that fills
 * that word. The order and size of stubs, which differ between linkers, play no part.
 */
#include "image/plt.h"

#include "base/array.h"
#include "base/sort.h"
#include "base/text.h"
#include "image/elf_relocations.h"

struct found_stub {
    struct stub stub;
    uint64_t offset;
    const char *name;
};

struct plt {
    const struct elf_file *binary;
    const struct symbol_table *resolvers;
    struct elf_symtab dynamic;
    ARRAY(struct found_stub) stubs;
};

static bool slot_before(const struct found_stub *a, const struct found_stub *b)
{
    return a->stub.slot < b->stub.slot;
}

DEFINE_SORT(sort_by_slot, struct found_stub, slot_before);

static bool holds_stubs(const struct arch *arch, const struct elf_section *section)
{
    return (section->flags & SHF_EXECINSTR) &&
           (arch->stubs_in_text || starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0);
}

static void decode_section(struct plt *plt, const struct elf_section *section)
{
    const struct arch *arch = plt->binary->arch;
    for (size_t at = 0; at < section->bytes.size;) {
        const struct bytes rest = {section->bytes.data + at, section->bytes.size - at};
        struct stub stub = arch->decode_stub(cursor_over(rest, plt->binary->order), section->address + at);
        stub.size = MIN(stub.size, rest.size);
        if (stub.size)
            ARRAY_PUSH(&plt->stubs, (struct found_stub){.stub = stub, .offset = section->offset + at});
        at += stub.size ? stub.size : arch->stub_alignment;
    }
}

static bool section_holds(const struct elf_section *section, uint64_t address)
{
    return section && address - section->address < section->size;
}

/* What the GOT register holds. On i386 that is DT_PLTGOT, except in mold's output, where it is .got. Counting
 * from the wrong one puts some slot outside both tables. */
static uint64_t find_got_pointer(const struct plt *plt)
{
    const struct elf_section *got = elf_file_section(plt->binary, ".got");
    const struct elf_section *got_plt = elf_file_section(plt->binary, ".got.plt");
    const uint64_t in_got = got ? got->address + plt->binary->arch->got_bias : 0;
    if (plt->binary->arch->got_bias)
        return in_got;
    const uint64_t declared = got_plt ? got_plt->address : elf_file_dynamic(plt->binary, DT_PLTGOT);
    ARRAY_FOR_EACH (found, &plt->stubs) {
        const uint64_t slot = declared + found->stub.slot;
        if (found->stub.from_got && !section_holds(got, slot) && !section_holds(got_plt, slot))
            return in_got;
    }
    return declared;
}

static void settle_slots(struct plt *plt)
{
    const uint64_t got_pointer = find_got_pointer(plt);
    ARRAY_FOR_EACH (found, &plt->stubs) {
        if (found->stub.from_got)
            found->stub.slot += got_pointer;
        if (plt->binary->word_size == sizeof(uint32_t))
            found->stub.slot = (uint32_t)found->stub.slot;
    }
    sort_by_slot(plt->stubs.items, plt->stubs.count);
}

static const char *target_name(const struct plt *plt, const struct elf_relocation *relocation,
                               bool has_addend)
{
    if (relocation->symbol)
        return elf_relocation_name(relocation, &plt->dynamic);

    /* IRELATIVE: the addend is the resolver's address. Without an addend field, the slot holds it. */
    const struct elf_file *binary = plt->binary;
    struct cursor slot =
        cursor_over(elf_file_bytes_at(binary, relocation->address, binary->word_size), binary->order);
    const struct symbol_match resolver = symbol_table_find(
        plt->resolvers, has_addend ? relocation->addend : elf_file_read_word(binary, &slot));
    return resolver.symbol ? symbol_raw_name(resolver.symbol) : NULL;
}

static void read_relocations(struct plt *plt, const struct elf_section *section)
{
    const struct elf_file *binary = plt->binary;
    const bool addends = section->type == SHT_RELA;
    const size_t entry_size = elf_relocation_size(binary, section);
    struct cursor cursor = cursor_over(section->bytes, binary->order);
    /* The RELATIVE ones come first, can be millions, and name nothing. */
    if (section->address == elf_file_dynamic(binary, addends ? DT_RELA : DT_REL))
        cursor_items(&cursor, elf_file_dynamic(binary, addends ? DT_RELACOUNT : DT_RELCOUNT), entry_size);

    struct found_stub *stubs = plt->stubs.items;
    const size_t count = plt->stubs.count;
    for (struct elf_relocation relocation; elf_relocation_next(binary, section, &cursor, &relocation);) {
        const uint64_t slot = relocation.address;
        if (slot < stubs[0].stub.slot || slot > stubs[count - 1].stub.slot)
            continue;
        for (size_t i = PARTITION_POINT(at, count, stubs[at].stub.slot < slot);
             i < count && stubs[i].stub.slot == slot; i++)
            stubs[i].name = target_name(plt, &relocation, addends);
    }
}

void plt_add_stubs(struct symbol_table *table, const struct elf_file *binary,
                   const struct symbol_table *resolvers)
{
    if (!binary->arch)
        return;
    struct plt plt = {
        .binary = binary, .resolvers = resolvers, .dynamic = elf_symtab_find(binary, SHT_DYNSYM)};
    for (size_t i = 0; i < binary->section_count; i++) {
        if (holds_stubs(binary->arch, &binary->sections[i]))
            decode_section(&plt, &binary->sections[i]);
    }
    if (!plt.stubs.count)
        return;
    settle_slots(&plt);
    for (size_t i = 0; i < binary->section_count; i++) {
        const struct elf_section *section = &binary->sections[i];
        if (elf_section_relocates(section))
            read_relocations(&plt, section);
    }
    ARRAY_FOR_EACH (found, &plt.stubs) {
        if (found->name)
            symbol_table_add(table, &(struct symbol_definition){.name = found->name,
                                                                .start = found->offset,
                                                                .size = found->stub.size,
                                                                .binding = BINDING_GLOBAL,
                                                                .stub = true});
    }
    ARRAY_FREE(&plt.stubs);
}
