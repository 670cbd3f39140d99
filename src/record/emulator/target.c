#include "record/emulator/target.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "library/elf.h"

const struct arch *target_arch(const struct qemu_target *target)
{
    return arch_from_machine_name(target->machine);
}

const struct qemu_target *target_named(const char *name)
{
    for (const struct arch *const *arch = architectures; *arch; arch++)
        for (const struct qemu_target *target = (*arch)->targets; target && target->name; target++)
            if (strcmp(target->name, name) == 0)
                return target;
    return NULL;
}

bool target_is_native(const struct qemu_target *target)
{
    /* Under setarch, uname() names another machine than the one that runs this very program. */
    struct error ignored;
    AUTO_EXECUTABLE struct executable own = {0};
    if (executable_read(&own, "/proc/self/exe", &ignored) && own.target == target)
        return true;
    struct utsname host = {0};
    uname(&host);
    return (arch_from_machine_name(host.machine) == target_arch(target) && target->order == ORDER_HOST) ||
           (target->native_on && strcmp(target->native_on, host.machine) == 0);
}

static const struct qemu_target *target_of(const GElf_Ehdr *header)
{
    const struct arch *arch =
        arch_from_elf(header->e_machine, header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
    const enum byte_order order = header->e_ident[EI_DATA] == ELFDATA2MSB ? ORDER_BIG : ORDER_LITTLE;
    for (const struct qemu_target *target = arch ? arch->targets : NULL; target && target->name; target++)
        if (target->order == order)
            return target;
    return NULL;
}

static void read_loader(struct executable *program, Elf *elf)
{
    GElf_Phdr segment;
    for (int at = 0; !program->loader && gelf_getphdr(elf, at, &segment); at++) {
        if (segment.p_type != PT_INTERP)
            continue;
        const Elf_Data *name =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        if (name && name->d_size)
            program->loader = memory_check(strndup(name->d_buf, name->d_size));
    }
}

static void read_libraries(struct executable *program, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
            continue;
        GElf_Dyn entry;
        for (int at = 0; gelf_getdyn(elf_getdata(section, NULL), at, &entry); at++) {
            const char *name =
                entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
            if (name)
                ARRAY_PUSH(&program->libraries, string_copy(name));
            program->has_search_path |= entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
        }
    }
}

bool executable_read(struct executable *program, const char *path, struct error *error)
{
    *program = (struct executable){0};
    AUTO_CLOSE const int descriptor = file_open_regular(path, error);
    if (descriptor < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    GElf_Ehdr header;
    const bool is_program =
        gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN);
    program->target = is_program ? target_of(&header) : NULL;
    if (program->target) {
        read_loader(program, elf);
        read_libraries(program, elf);
    }
    elf_end(elf);
    if (!is_program)
        return fail(
            error, "cannot emulate %s: it is no ELF program; for a script, name its interpreter first", path);
    return program->target || fail(error, "cannot emulate %s: its architecture is not supported", path);
}

void executable_deinit(struct executable *program)
{
    free(program->loader);
    ARRAY_FOR_EACH (library, &program->libraries)
        free(*library);
    ARRAY_FREE(&program->libraries);
}
