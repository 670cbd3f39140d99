#include "image/memory_dump.h"

#include <endian.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"

static const uint8_t ending[] = {'d', 'u', 'm', 'p'};

bool build_id_names_memory_dump(const struct build_id *id)
{
    return id->size == BUILD_ID_CAPACITY &&
           memcmp(id->bytes + BUILD_ID_CAPACITY - sizeof ending, ending, sizeof ending) == 0;
}

static struct build_id identify(struct bytes contents)
{
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(contents.data, contents.size));
    struct build_id id = {.size = sizeof hash + sizeof ending};
    memcpy(mempcpy(id.bytes, &hash, sizeof hash), ending, sizeof ending);
    return id;
}

struct elf_file *memory_dump_open(int descriptor, const struct arch *arch, struct error *error)
{
    struct text contents = {0};
    lseek(descriptor, 0, SEEK_SET);
    if (!file_read_rest(descriptor, &contents, error)) {
        text_deinit(&contents);
        return NULL;
    }
    struct elf_file *file = NEW(struct elf_file);
    *file = (struct elf_file){
        .bytes = {(const uint8_t *)contents.items, contents.count},
        .arch = arch,
        .order = ORDER_LITTLE,
        .word_size = sizeof(uint64_t),
        .type = ET_DYN,
        .segments = NEW(struct elf_segment),
        .segment_count = 1,
        .owned = contents.items,
    };
    file->build_id = identify(file->bytes);
    *file->segments = (struct elf_segment){
        .file_size = contents.count, .memory_size = contents.count, .type = PT_LOAD, .flags = PF_R | PF_X};
    return file;
}

struct build_id memory_dump_build_id(int descriptor)
{
    struct error ignored;
    struct elf_file *file = memory_dump_open(descriptor, NULL, &ignored);
    const struct build_id id = file ? file->build_id : (struct build_id){0};
    elf_file_close(file);
    return id;
}

/* An entry of the feature is little-endian: the build-id; the address, the ELF machine, and the sizes of a
 * table of Elf64_Sym and of its names, in 64 bits each; then those two tables. */

enum { TEXT_SECTION = 1, SYMBOL_SECTION, NAME_SECTION, SECTION_COUNT };

static void put_symbol(struct text *symbols, struct text *names, uint64_t address,
                       const struct dump_function *function)
{
    const Elf64_Sym symbol = {
        .st_name = htole32((uint32_t)names->count),
        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
        .st_shndx = htole16(TEXT_SECTION),
        .st_value = htole64(address | (function->set == ARM_T32)),
        .st_size = htole64(function->end - function->start),
    };
    text_append(symbols, &symbol, sizeof symbol);
    text_string(names, "code_");
    text_hexadecimal(names, address, 0, ' ');
    text_character(names, '\0');
}

void memory_dump_put_symbols(struct text *feature, const struct build_id *id, uint64_t address,
                             const struct dump_function *functions, size_t count)
{
    size_t wide_count = 0;
    for (size_t at = 0; at < count; at++)
        wide_count += functions[at].set == ARM_A64;
    const bool is_wide = 2 * wide_count > count;
    AUTO_TEXT struct text symbols = {0};
    AUTO_TEXT struct text names = {0};
    text_repeat(&symbols, '\0', sizeof(Elf64_Sym));
    text_character(&names, '\0');
    for (size_t at = 0; at < count; at++)
        if ((functions[at].set == ARM_A64) == is_wide)
            put_symbol(&symbols, &names, address + functions[at].start, &functions[at]);
    const uint64_t words[] = {htole64(address), htole64(is_wide ? EM_AARCH64 : EM_ARM),
                              htole64(symbols.count), htole64(names.count)};
    text_append(feature, id->bytes, BUILD_ID_CAPACITY);
    text_append(feature, words, sizeof words);
    text_append(feature, symbols.items, symbols.count);
    text_append(feature, names.items, names.count);
}

static void add_sections(struct elf_file *file, uint64_t address, struct bytes symbols, struct bytes names)
{
    file->segments->address = address;
    file->section_count = SECTION_COUNT;
    file->sections = NEW_ARRAY(struct elf_section, SECTION_COUNT);
    file->sections->name = "";
    file->sections[TEXT_SECTION] = (struct elf_section){.name = ".text",
                                                        .address = address,
                                                        .size = file->bytes.size,
                                                        .flags = SHF_ALLOC | SHF_EXECINSTR,
                                                        .type = SHT_PROGBITS,
                                                        .bytes = file->bytes};
    file->sections[SYMBOL_SECTION] = (struct elf_section){
        .name = ".symtab", .size = symbols.size, .type = SHT_SYMTAB, .link = NAME_SECTION, .bytes = symbols};
    file->sections[NAME_SECTION] =
        (struct elf_section){.name = ".strtab", .size = names.size, .type = SHT_STRTAB, .bytes = names};
}

void memory_dump_take_symbols(struct elf_file *file, struct bytes feature)
{
    for (struct cursor cursor = cursor_over(feature, ORDER_LITTLE); cursor.remaining;) {
        const struct bytes id = cursor_bytes(&cursor, BUILD_ID_CAPACITY);
        const uint64_t address = cursor_u64(&cursor);
        const uint64_t machine = cursor_u64(&cursor);
        const uint64_t symbols_size = cursor_u64(&cursor);
        const uint64_t names_size = cursor_u64(&cursor);
        const struct bytes symbols = cursor_bytes(&cursor, symbols_size);
        const struct bytes names = cursor_bytes(&cursor, names_size);
        if (cursor.overrun)
            return;
        if (memcmp(id.data, file->build_id.bytes, BUILD_ID_CAPACITY) == 0 &&
            file->bytes.size <= UINT64_MAX - address) {
            file->arch = arch_from_machine_name(machine == EM_ARM ? "armv7l" : "aarch64");
            add_sections(file, address, symbols, names);
            return;
        }
    }
}
