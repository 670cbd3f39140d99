/* Opens call frame information with libdw. */

#include "base/text.h"
#include "image/dwarf_section.h"
#include "library/dw.h"
#include "unwind/cfi.h"

/* libdw misses a search table whose section follows .eh_frame, as gold's does, and then reads every entry. In
 * a file that ends before its section headers, it finds the table by its segment. */
static size_t size_to_show(const struct elf_file *file)
{
    const struct elf_segment *search_table = elf_file_segment(file, PT_GNU_EH_FRAME);
    const struct elf_section *entries = elf_file_section(file, ".eh_frame");
    if (!search_table || !entries || entries->offset >= search_table->offset)
        return file->bytes.size;
    return MIN(file->bytes.size, search_table->offset + search_table->file_size);
}

struct cfi_table cfi_table_of_eh_frame(const struct elf_file *file)
{
    /* libelf wants writable memory, but writes only where it is asked to change or unpack a section. */
    struct cfi_table table = {.elf = elf_memory((char *)(uintptr_t)file->bytes.data, size_to_show(file))};
    table.cfi = table.elf ? dwarf_getcfi_elf(table.elf) : NULL;
    return table;
}

struct elf_writer {
    struct text bytes;
    const struct elf_file *model;
};

static void put(struct elf_writer *writer, uint64_t value, size_t size)
{
    for (size_t at = 0; at < size; at++)
        text_character(&writer->bytes,
                       (char)(value >> 8 * (writer->model->order == ORDER_BIG ? size - 1 - at : at)));
}

static void put_section_header(struct elf_writer *writer, uint32_t name, const struct elf_section *section)
{
    const size_t word = writer->model->word_size;
    put(writer, name, sizeof(uint32_t));
    put(writer, section->type, sizeof(uint32_t));
    text_repeat(&writer->bytes, 0, 2 * word); /* no flags and no address */
    put(writer, section->offset, word);
    put(writer, section->size, word);
    put(writer, 0, 2 * sizeof(uint32_t));
    put(writer, 1, word);
    put(writer, 0, word);
}

/* libdw unpacks every debug section of a file that it opens, and not every release knows zstd. So it gets a
 * file that has just this one, unpacked. */
static struct text file_of_debug_frame(const struct elf_file *file, struct bytes frames)
{
    enum { SECTION_COUNT = 3, NAMES_ROOM = 24, IDENTITY_SIZE = offsetof(Elf32_Ehdr, e_entry) };
    const size_t word = file->word_size;
    const size_t header_size = word == sizeof(uint64_t) ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    const size_t entry_size = word == sizeof(uint64_t) ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    const size_t names_offset = header_size + SECTION_COUNT * entry_size;

    struct elf_writer writer = {.model = file};
    text_append(&writer.bytes, file->bytes.data, IDENTITY_SIZE);
    text_repeat(&writer.bytes, 0, 2 * word); /* no entry point and no segments */
    put(&writer, header_size, word);
    put(&writer, 0, sizeof(uint32_t));
    const size_t sizes_and_counts[] = {header_size, 0, 0, entry_size, SECTION_COUNT, 1};
    for (size_t at = 0; at < COUNT_OF(sizes_and_counts); at++)
        put(&writer, sizes_and_counts[at], sizeof(uint16_t));

    text_repeat(&writer.bytes, 0, entry_size);
    put_section_header(&writer, 0,
                       &(struct elf_section){.type = SHT_STRTAB, .offset = names_offset, .size = NAMES_ROOM});
    put_section_header(&writer, 1,
                       &(struct elf_section){
                           .type = SHT_PROGBITS, .offset = names_offset + NAMES_ROOM, .size = frames.size});
    text_character(&writer.bytes, 0);
    text_string(&writer.bytes, ".debug_frame");
    text_repeat(&writer.bytes, 0, names_offset + NAMES_ROOM - writer.bytes.count);
    text_append(&writer.bytes, frames.data, frames.size);
    return writer.bytes;
}

struct cfi_table cfi_table_of_debug_frame(const struct elf_file *file)
{
    if (!file)
        return (struct cfi_table){0};
    struct dwarf_section section;
    dwarf_section_init(&section, file, "frame");
    const struct bytes frames = dwarf_section_read(&section, 0, section.size);
    const struct text bytes = frames.size ? file_of_debug_frame(file, frames) : (struct text){0};
    dwarf_section_deinit(&section);
    struct cfi_table table = {.owned = bytes.items, .elf = elf_memory(bytes.items, bytes.count)};
    table.dwarf = table.elf ? dwarf_begin_elf(table.elf, DWARF_C_READ, NULL) : NULL;
    table.cfi = table.dwarf ? dwarf_getcfi(table.dwarf) : NULL;
    return table;
}

void cfi_table_deinit(struct cfi_table *table)
{
    if (table->dwarf)
        dwarf_end(table->dwarf);
    else if (table->cfi)
        dwarf_cfi_end(table->cfi);
    elf_end(table->elf);
    free(table->owned);
}
