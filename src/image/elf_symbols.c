#include "image/elf_symbols.h"

#include "base/sort.h"
#include "base/text.h"
#include "image/elf_symtab.h"
#include "image/plt.h"

/* Where the symbols of one section go in the table. */
struct placement {
    uint64_t address; /* the value of a symbol at the section's start */
    uint64_t position;
    uint64_t size; /* 0 if the section is not loaded */
    bool takes_labels;
};

struct loader {
    const struct elf_file *binary;
    enum symbol_positions positions;
    bool stripped; /* functions may lie between those that have symbols */
    const struct elf_section *descriptors;
    struct symbol_table *table;
    struct symbol_table *resolvers; /* the indirect functions, by address */
};

/* Zero-filled data has no file offset. Its first bytes share a page with the file's, so it gets the offsets
 * that follow its segment's, unless those belong to another segment. */
static bool find_file_offset(const struct elf_file *binary, const struct elf_section *section,
                             uint64_t *offset)
{
    if (elf_file_offset_of(binary, section->address, offset))
        return true;
    for (size_t i = 0; i < binary->segment_count; i++) {
        const struct elf_segment *segment = &binary->segments[i];
        if (segment->type != PT_LOAD || section->address - segment->address >= segment->memory_size)
            continue;
        *offset = section->address - segment->address + segment->offset;
        for (size_t later = i + 1; later < binary->segment_count; later++) {
            if (binary->segments[later].type == PT_LOAD && binary->segments[later].file_size)
                return false;
        }
        return true;
    }
    return false;
}

/* The kernel packs a module's code sections in order, and puts those for initialisation elsewhere. */
static void place_module_sections(const struct elf_file *file, struct placement *placements)
{
    uint64_t position = 0;
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        if (strcmp(section->name, ".plt") == 0 || strcmp(section->name, ".stubs") == 0 ||
            strcmp(section->name, ".text.ftrace_trampoline") == 0)
            return; /* the loader sets their size and flags, so what follows has no known place */
        if (!(section->flags & SHF_ALLOC) || !(section->flags & SHF_EXECINSTR) ||
            starts_with(section->name, ".init"))
            continue;
        if (section->alignment)
            position += -position % section->alignment;
        placements[i] = (struct placement){.position = position, .size = section->size, .takes_labels = true};
        position += section->size;
    }
}

/* `file` is the binary or its debug file, whose sections have the same addresses but other offsets. */
static struct placement *place_sections(const struct loader *loader, const struct elf_file *file)
{
    struct placement *placements = NEW_ARRAY(struct placement, file->section_count + 1);
    if (loader->positions == POSITIONS_MODULE_TEXT) {
        place_module_sections(file, placements);
        return placements;
    }
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        uint64_t position = section->address;
        if (!(section->flags & SHF_ALLOC) || (section->flags & SHF_TLS) ||
            (loader->positions == POSITIONS_FILE_OFFSETS &&
             !find_file_offset(loader->binary, section, &position)))
            continue;
        const bool takes_labels = (section->flags & SHF_EXECINSTR) || strstr(section->name, "data");
        placements[i] = (struct placement){section->address, position, section->size, takes_labels};
    }
    return placements;
}

static const struct placement *placement_at(const struct placement *placements, size_t count,
                                            uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (address - placements[i].address < placements[i].size)
            return &placements[i];
    }
    return NULL;
}

/* The start of the first function above `address` that has unwind rules, from .eh_frame_hdr's search table.
 */
static uint64_t next_function_start(const struct elf_file *binary, uint64_t address)
{
    /* Version 1, then the encodings that every linker uses: relative, absolute and table-relative 32 bits. */
    static const uint8_t format[] = {1, 0x1b, 0x03, 0x3b};
    enum { ROW_SIZE = 8 };
    const struct elf_segment *segment = elf_file_segment(binary, PT_GNU_EH_FRAME);
    if (!segment)
        return UINT64_MAX;
    struct cursor cursor =
        cursor_over(elf_file_bytes(binary, segment->offset, segment->file_size), binary->order);
    const struct bytes header = cursor_bytes(&cursor, sizeof format + sizeof(uint32_t));
    const uint32_t count = cursor_u32(&cursor);
    const struct bytes rows = cursor_items(&cursor, count, ROW_SIZE);
    if (cursor.overrun || memcmp(header.data, format, sizeof format) != 0)
        return UINT64_MAX;
    const int64_t wanted = (int64_t)(address - segment->address);
    const size_t row =
        PARTITION_POINT(at, count, (int32_t)load_u32(rows.data + at * ROW_SIZE, binary->order) <= wanted);
    if (row == count)
        return UINT64_MAX;
    return segment->address + (uint64_t)(int32_t)load_u32(rows.data + row * ROW_SIZE, binary->order);
}

/* Assemblers and compiler plug-ins leave marks that name nothing: $x, .L3, .annobin_start. */
static bool is_mark(const struct arch *arch, const char *label)
{
    if (label[0] == '$')
        return arch && arch->mapping_symbols && strchr(arch->mapping_symbols, label[1]);
    return !label[0] || starts_with(label, ".L") || starts_with(label, ".annobin");
}

static bool is_function(const struct elf_symtab_entry *entry)
{
    return entry->type == STT_FUNC || entry->type == STT_GNU_IFUNC;
}

static enum symbol_binding binding_of(const struct elf_symtab_entry *entry)
{
    if (entry->binding == STB_WEAK)
        return BINDING_WEAK;
    return entry->binding == STB_GLOBAL ? BINDING_GLOBAL : BINDING_LOCAL;
}

/* Finds where a symbol's code or data really starts, and returns that section; or NULL. */
static const struct placement *locate(const struct loader *loader, const struct elf_symtab *symtab,
                                      const struct placement *placements, struct elf_symtab_entry *entry)
{
    const struct elf_file *binary = loader->binary;
    if (entry->section >= MIN(symtab->file->section_count, SHN_LORESERVE))
        return NULL;
    const struct placement *placement = &placements[entry->section];
    if (is_function(entry) && binary->arch && binary->arch->thumb_bit)
        entry->value &= ~(uint64_t)1;
    if (is_function(entry) && loader->descriptors &&
        entry->value - loader->descriptors->address < loader->descriptors->size) {
        struct cursor cursor =
            cursor_over(elf_file_bytes_at(binary, entry->value, binary->word_size), binary->order);
        entry->value = elf_file_read_word(binary, &cursor);
        return placement_at(placements, symtab->file->section_count, entry->value);
    }
    return entry->value - placement->address < placement->size ? placement : NULL;
}

static void add_symbol(const struct loader *loader, const struct elf_symtab *symtab,
                       const struct placement *placements, struct elf_symtab_entry entry)
{
    const bool untyped = entry.type == STT_NOTYPE;
    if (!entry.name || entry.section == SHN_UNDEF ||
        !(is_function(&entry) || entry.type == STT_OBJECT || untyped))
        return;
    /* With no binding, the name with the fewest underscores wins: strlen, not __GI_strlen. */
    if (entry.type == STT_GNU_IFUNC)
        symbol_table_add(loader->resolvers,
                         &(struct symbol_definition){.name = entry.name, .start = entry.value, .size = 1});
    const struct placement *placement = locate(loader, symtab, placements, &entry);
    /* The label that places a kernel, such as _text, may lie outside every section. It covers nothing. */
    if (!placement && untyped && entry.value && loader->positions == POSITIONS_ADDRESSES)
        symbol_table_add(loader->table, &(struct symbol_definition){
                                            .name = entry.name, .start = entry.value, .limit = entry.value});
    if (!placement || (untyped && !placement->takes_labels) ||
        ((untyped || !entry.size) && is_mark(loader->binary->arch, entry.name)))
        return;

    uint64_t room = placement->size - (entry.value - placement->address);
    if (!entry.size && loader->stripped)
        room = MIN(room, next_function_start(loader->binary, entry.value) - entry.value);
    const uint64_t start = entry.value - placement->address + placement->position;
    symbol_table_add(loader->table, &(struct symbol_definition){.name = entry.name,
                                                                .start = start,
                                                                .size = MIN(entry.size, room),
                                                                .limit = start + room,
                                                                .binding = binding_of(&entry),
                                                                .untyped = untyped});
}

static void add_symbols(const struct loader *loader, const struct elf_symtab *symtab)
{
    if (!symtab->count)
        return;
    AUTO_FREE struct placement *placements = place_sections(loader, symtab->file);
    for (size_t i = 0; i < symtab->count; i++)
        add_symbol(loader, symtab, placements, elf_symtab_entry(symtab, i));
}

/* On POWER, GNU ld labels each stub, as in 0000001a.plt_call.puts, and perf shows those labels. */
static bool linker_named_stubs(const struct elf_file *binary, const struct elf_symtab *symtab)
{
    if (!binary->arch || !binary->arch->stubs_in_text)
        return false;
    for (size_t i = 0; i < symtab->count; i++) {
        const struct elf_symtab_entry entry = elf_symtab_entry(symtab, i);
        if (entry.type == STT_NOTYPE && entry.name && strstr(entry.name, ".plt_call."))
            return true;
    }
    return false;
}

/* A .symtab repeats .dynsym, unless it was partly stripped. A few exports are the same symbol in another
 * version, so the counts need not be quite equal. */
static bool repeats_exports(const struct elf_symtab *full, const struct elf_symtab *exported)
{
    enum { TOLERANCE = 256 };
    return full->global_count >= exported->global_count - exported->global_count / TOLERANCE;
}

struct elf_symbols elf_symbols_load(const struct elf_file *binary, const struct elf_symbols_options *options)
{
    struct elf_symbols symbols = {.table = symbol_table_create(OVERLAP_ALIASES, options->demangle)};
    struct elf_symtab full = elf_symtab_find(binary, SHT_SYMTAB);
    bool embedded = false;
    if (!full.count) {
        symbols.debug_file = debug_file_find(binary, &options->search);
        embedded = !symbols.debug_file;
        if (embedded)
            symbols.debug_file = debug_file_embedded(binary);
        full = elf_symtab_find(symbols.debug_file, SHT_SYMTAB);
    }

    struct elf_symtab exported = elf_symtab_find(binary, SHT_DYNSYM);
    if (!embedded && repeats_exports(&full, &exported))
        exported.count = 0;

    const struct loader loader = {
        .binary = binary,
        .positions = options->positions,
        .stripped = !full.count,
        .descriptors = binary->arch && binary->arch->function_descriptors && binary->type != ET_REL
                           ? elf_file_section(binary, ".opd")
                           : NULL,
        .table = symbols.table,
        .resolvers = symbol_table_create(OVERLAP_ALIASES, false),
    };
    symbol_table_reserve(symbols.table, full.count + exported.count);
    add_symbols(&loader, &full);
    add_symbols(&loader, &exported);
    symbol_table_finish(loader.resolvers);
    if (options->positions == POSITIONS_FILE_OFFSETS && !linker_named_stubs(binary, &full))
        plt_add_stubs(symbols.table, binary, loader.resolvers);
    symbol_table_destroy(loader.resolvers);
    symbol_table_finish(symbols.table);

    if (symbol_table_count(symbols.table))
        symbols.coverage = full.count ? COVERAGE_COMPLETE : COVERAGE_DYNAMIC;
    return symbols;
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
    symbol_table_destroy(symbols->table);
    elf_file_close(symbols->debug_file);
    *symbols = (struct elf_symbols){0};
}
