#include "record/emulator/target.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "library/elf.h"

static const struct system_calls generic_calls = {221, 281, 222, NO_SYSTEM_CALL,
                                                  167, 134, 139, NO_SYSTEM_CALL};
static const struct system_calls arm_calls = {11, 387, NO_SYSTEM_CALL, 192, 172, 174, 173, 119};
static const struct system_calls power_calls = {11, 362, 90, 192, 171, 173, 172, 119};
static const struct system_calls s390x_calls = {11, 354, 90, NO_SYSTEM_CALL, 172, 174, 173, 119};
static const struct system_calls sparc_calls = {59, 350, 71, 56, 147, 102, 101, 216};
static const struct system_calls x86_64_calls = {59, 322, 9, NO_SYSTEM_CALL, 157, 13, 15, NO_SYSTEM_CALL};

static const struct target targets[] = {
    {"aarch64", "aarch64", ORDER_LITTLE, "aarch64-linux-gnu", "arm64", .calls = &generic_calls},
    {"arm", "armv7l", ORDER_LITTLE, "arm-linux-gnueabihf", "armhf", .calls = &arm_calls},
    {"ppc", "ppc", ORDER_BIG, "powerpc-linux-gnu", "powerpc", &power_calls, .native_on = "ppc64"},
    {"ppc64", "ppc64", ORDER_BIG, "powerpc64-linux-gnu", "ppc64", &power_calls, .calls_descriptors = true},
    {"ppc64le", "ppc64le", ORDER_LITTLE, "powerpc64le-linux-gnu", "ppc64el", .calls = &power_calls},
    {"riscv64", "riscv64", ORDER_LITTLE, "riscv64-linux-gnu", "riscv64", .calls = &generic_calls},
    {"s390x", "s390x", ORDER_BIG, "s390x-linux-gnu", "s390x", .calls = &s390x_calls},
    {"sparc32plus", "sparc", ORDER_BIG, "sparc64-linux-gnu", "sparc64", &sparc_calls, "sparc64",
     .in_lib32 = true},
    {"sparc64", "sparc64", ORDER_BIG, "sparc64-linux-gnu", "sparc64", .calls = &sparc_calls},
    {"x86_64", "x86_64", ORDER_LITTLE, "x86_64-linux-gnu", "amd64", .calls = &x86_64_calls},
};

const struct arch *target_arch(const struct target *target)
{
    return arch_from_machine_name(target->machine);
}

const struct target *target_named(const char *name)
{
    for (size_t at = 0; at < COUNT_OF(targets); at++)
        if (strcmp(targets[at].name, name) == 0)
            return &targets[at];
    return NULL;
}

bool target_is_native(const struct target *target)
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

static const struct target *target_of(const GElf_Ehdr *header)
{
    const struct arch *arch =
        arch_from_elf(header->e_machine, header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
    const enum byte_order order = header->e_ident[EI_DATA] == ELFDATA2MSB ? ORDER_BIG : ORDER_LITTLE;
    for (size_t at = 0; arch && at < COUNT_OF(targets); at++)
        if (targets[at].order == order && target_arch(&targets[at]) == arch)
            return &targets[at];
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
