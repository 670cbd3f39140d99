#include "image/elf_file.h"

#include <pthread.h>

#include "base/file.h"
#include "library/dw.h"
#include "library/elf.h"

static void start_libelf_once(void)
{
    elf_version(EV_CURRENT);
}

static void start_libelf(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf_once);
}

static void read_segments(struct elf_file *file)
{
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0 || !count)
        return;
    file->segments = NEW_ARRAY(struct elf_segment, count);
    GElf_Phdr header;
    while (file->segment_count < count && gelf_getphdr(file->elf, (int)file->segment_count, &header)) {
        file->segments[file->segment_count++] = (struct elf_segment){
            .address = header.p_vaddr,
            .offset = header.p_offset,
            .file_size = header.p_filesz,
            .memory_size = header.p_memsz,
            .type = header.p_type,
            .flags = header.p_flags,
        };
    }
}

static void read_sections(struct elf_file *file)
{
    size_t count;
    size_t names;
    if (elf_getshdrnum(file->elf, &count) != 0 || !count || elf_getshdrstrndx(file->elf, &names) != 0)
        return;
    file->sections = NEW_ARRAY(struct elf_section, count);
    GElf_Shdr header;
    while (file->section_count < count && gelf_getshdr(elf_getscn(file->elf, file->section_count), &header)) {
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        const struct bytes bytes = elf_file_bytes(file, header.sh_offset, header.sh_size);
        const bool whole = header.sh_type != SHT_NOBITS && bytes.size == header.sh_size;
        file->sections[file->section_count++] = (struct elf_section){
            .name = name ? name : "",
            .address = header.sh_addr,
            .offset = header.sh_offset,
            .size = header.sh_size,
            .alignment = header.sh_addralign,
            .flags = header.sh_flags,
            .type = header.sh_type,
            .link = header.sh_link,
            .info = header.sh_info,
            .bytes = whole ? bytes : (struct bytes){0},
        };
    }
}

struct build_id elf_notes_build_id(struct bytes notes, enum byte_order order)
{
    enum { NOTE_ALIGNMENT = 4 };
    struct cursor cursor = cursor_over(notes, order);
    while (cursor.remaining && !cursor.overrun) {
        const uint32_t owner_size = cursor_u32(&cursor);
        const uint32_t value_size = cursor_u32(&cursor);
        const uint32_t type = cursor_u32(&cursor);
        const struct bytes owner = cursor_bytes(&cursor, owner_size);
        cursor_bytes(&cursor, -owner_size % NOTE_ALIGNMENT);
        const struct bytes value = cursor_bytes(&cursor, value_size);
        if (!cursor.overrun && type == NT_GNU_BUILD_ID && owner.size == sizeof ELF_NOTE_GNU &&
            memcmp(owner.data, ELF_NOTE_GNU, owner.size) == 0)
            return build_id_from(value);
        cursor_bytes(&cursor, -value_size % NOTE_ALIGNMENT);
    }
    return (struct build_id){0};
}

/* Sections come first, because the segments of a debug file may describe bytes that it no longer has. */
static void read_build_id(struct elf_file *file)
{
    for (size_t i = 0; i < file->section_count && !file->build_id.size; i++) {
        if (file->sections[i].type == SHT_NOTE)
            file->build_id = elf_notes_build_id(file->sections[i].bytes, file->order);
    }
    for (size_t i = 0; i < file->segment_count && !file->build_id.size; i++) {
        const struct elf_segment *segment = &file->segments[i];
        if (segment->type == PT_NOTE)
            file->build_id =
                elf_notes_build_id(elf_file_bytes(file, segment->offset, segment->file_size), file->order);
    }
}

/* Takes over `elf`, which may be NULL, and `owned`. */
static struct elf_file *read_headers(Elf *elf, void *owned, struct error *error)
{
    struct elf_file *file = NEW(struct elf_file);
    file->elf = elf;
    file->owned = owned;
    GElf_Ehdr header = {0};
    if (elf_kind(elf) == ELF_K_ELF && gelf_getehdr(elf, &header))
        file->bytes.data = (const uint8_t *)elf_rawfile(elf, &file->bytes.size);
    if (!file->bytes.data) {
        fail(error, "not an ELF file, or its header is damaged");
        elf_file_close(file);
        return NULL;
    }
    file->order = header.e_ident[EI_DATA] == ELFDATA2MSB ? ORDER_BIG : ORDER_LITTLE;
    file->word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
    file->type = header.e_type;
    file->entry_point = header.e_entry;
    file->arch = arch_from_elf(header.e_machine, file->word_size);
    read_segments(file);
    read_sections(file);
    read_build_id(file);
    elf_cntl(elf, ELF_C_FDDONE);
    return file;
}

struct elf_file *elf_file_from_descriptor(int descriptor, struct error *error)
{
    start_libelf();
    return read_headers(elf_begin(descriptor, ELF_C_READ_MMAP, NULL), NULL, error);
}

struct build_id elf_descriptor_build_id(int descriptor)
{
    start_libelf();
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    const void *bytes = NULL;
    const ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    const struct build_id id = build_id_from((struct bytes){bytes, (size_t)MAX(size, 0)});
    elf_end(elf);
    return id;
}

struct elf_file *elf_file_from_memory(struct bytes bytes, struct error *error)
{
    start_libelf();
    struct text copy = {0};
    text_append(&copy, bytes.data, bytes.size);
    return read_headers(elf_memory(copy.items, copy.count), copy.items, error);
}

struct elf_file *elf_file_over(struct bytes bytes, struct error *error)
{
    start_libelf();
    return read_headers(elf_memory((char *)(uintptr_t)bytes.data, bytes.size), NULL, error);
}

struct elf_file *elf_file_open(const char *path, struct error *error)
{
    AUTO_CLOSE const int descriptor = file_open_stored(path, error);
    if (descriptor < 0)
        return NULL;
    struct elf_file *file = elf_file_from_descriptor(descriptor, error);
    if (file)
        file->path = string_copy(path);
    else
        fail_in_context(error, "%s", path);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    free(file->path);
    free(file->owned);
    free(file->segments);
    free(file->sections);
    free(file);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++) {
        if (strcmp(file->sections[i].name, name) == 0)
            return &file->sections[i];
    }
    return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->section_count; i++) {
        if (file->sections[i].type == type)
            return &file->sections[i];
    }
    return NULL;
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        if (file->segments[i].type == type)
            return &file->segments[i];
    }
    return NULL;
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const struct elf_segment *segment = &file->segments[i];
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size) {
            *offset = address - segment->address + segment->offset;
            return true;
        }
    }
    return false;
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const struct elf_segment *segment = &file->segments[i];
        if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

struct bytes elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset >= file->bytes.size)
        return (struct bytes){0};
    return (struct bytes){file->bytes.data + offset, (size_t)MIN(size, file->bytes.size - offset)};
}

struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address, uint64_t size)
{
    uint64_t offset;
    return elf_file_offset_of(file, address, &offset) ? elf_file_bytes(file, offset, size)
                                                      : (struct bytes){0};
}

uint64_t elf_file_dynamic(const struct elf_file *file, uint64_t tag)
{
    const struct elf_segment *segment = elf_file_segment(file, PT_DYNAMIC);
    if (!segment)
        return 0;
    struct cursor cursor =
        cursor_over(elf_file_bytes(file, segment->offset, segment->file_size), file->order);
    for (uint64_t found; (found = elf_file_read_word(file, &cursor)) != DT_NULL;) {
        const uint64_t value = elf_file_read_word(file, &cursor);
        if (found == tag)
            return value;
    }
    return 0;
}
