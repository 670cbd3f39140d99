#include "record/lookahead/tracer/conflicts.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "library/elf.h"
#include "record/lookahead/tracer/restart.h"
#include "record/lookahead/tracer/task.h"

enum { WORD = sizeof(uint64_t), VDSO_SEARCH_SIZE = 8192 };

static bool has_early_initialiser(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PREINIT_ARRAY)
            return true;
    return false;
}

/* Every sanitizer starts from .preinit_array, which little else has, so few files are searched. */
static bool is_linked_with_sanitizer(int32_t process)
{
    static const char *const marks[] = {"__asan_init", "__lsan_init", "LeakSanitizer"};
    AUTO_CLOSE const int file = open(task_path(process, "exe").text, O_RDONLY);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    size_t size = 0;
    const char *contents = has_early_initialiser(elf) ? elf_rawfile(elf, &size) : NULL;
    bool found = false;
    for (size_t at = 0; contents && !found && at < COUNT_OF(marks); at++)
        found = memmem(contents, size, marks[at], strlen(marks[at]));
    elf_end(elf);
    return found;
}

static bool preloads_sanitizer(int32_t process)
{
    AUTO_TEXT struct text environment = {0};
    const char *first = task_read_file(process, "environ", &environment);
    for (const char *entry = first; entry < first + environment.count; entry += strlen(entry) + 1)
        if (starts_with(entry, "LD_PRELOAD="))
            return strstr(entry, "asan") || strstr(entry, "lsan");
    return false;
}

bool conflicts_checks_leaks(int32_t process)
{
    return is_linked_with_sanitizer(process) || preloads_sanitizer(process);
}

/* Reads a path from the thread's memory, and returns one that leads us to the same file. */
static char *read_path(int32_t thread, uint64_t address, char *path, size_t size)
{
    path[task_read_memory(thread, address, path, size - 1)] = '\0';
    return string_format("%s/%s", task_path(thread, *path == '/' ? "root" : "cwd").text, path);
}

static bool grants_privileges(const char *path)
{
    struct stat status;
    if (geteuid() == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getegid()) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

enum conflict conflicts_of_call(int32_t thread, const struct user_regs_struct *call, char *program,
                                size_t size)
{
    if (!is_system_call_entry(call) || !is_64_bit(call))
        return CONFLICT_NONE;
    if (call->orig_rax == SYS_clone && call->rdi & CLONE_UNTRACED)
        return CONFLICT_LEAK_CHECK;
    if (call->orig_rax == SYS_ptrace && call->rdi == PTRACE_TRACEME)
        return CONFLICT_DEBUGGER;
    if (call->orig_rax != SYS_execve)
        return CONFLICT_NONE;
    AUTO_FREE char *path = read_path(thread, call->rdi, program, size);
    return grants_privileges(path) ? CONFLICT_PRIVILEGES : CONFLICT_NONE;
}

static uint64_t auxiliary_value(const struct text *vector, size_t word_size, uint64_t type)
{
    struct cursor cursor =
        cursor_over((struct bytes){(const uint8_t *)vector->items, vector->count}, ORDER_HOST);
    while (cursor.remaining >= 2 * word_size) {
        const uint64_t found = word_size == WORD ? cursor_u64(&cursor) : cursor_u32(&cursor);
        const uint64_t value = word_size == WORD ? cursor_u64(&cursor) : cursor_u32(&cursor);
        if (found == type)
            return value;
    }
    return 0;
}

bool conflicts_is_32_bit(int32_t process)
{
    AUTO_CLOSE const int file = open(task_path(process, "exe").text, O_RDONLY);
    uint8_t class;
    return pread(file, &class, sizeof class, EI_CLASS) == sizeof class && class == ELFCLASS32;
}

bool conflicts_is_protected(int32_t process)
{
    AUTO_TEXT struct text vector = {0};
    task_read_file(process, "auxv", &vector);
    const size_t word_size = conflicts_is_32_bit(process) ? sizeof(uint32_t) : WORD;
    return !vector.count || auxiliary_value(&vector, word_size, AT_SECURE) ||
           grants_privileges(task_path(process, "exe").text);
}

static bool names_own_program(int32_t process, uint64_t address)
{
    char name[PATH_MAX];
    AUTO_FREE char *path = read_path(process, address, name, sizeof name);
    struct stat named;
    struct stat running;
    return stat(path, &named) == 0 && stat(task_path(process, "exe").text, &running) == 0 &&
           named.st_dev == running.st_dev && named.st_ino == running.st_ino;
}

static uint64_t find_system_call_instruction(int32_t process, uint64_t vdso)
{
    char code[VDSO_SEARCH_SIZE];
    const char *found = memmem(code, task_read_memory(process, vdso, code, sizeof code), "\x0f\x05", 2);
    return found ? vdso + (uint64_t)(found - code) : 0;
}

/* The new stack holds all that the call needs: the path, the arguments and the environment. */
bool conflicts_repeat_exec(int32_t process)
{
    AUTO_TEXT struct text vector = {0};
    task_read_file(process, "auxv", &vector);
    struct user_regs_struct call;
    struct {
        uint64_t count;
        uint64_t first;
    } arguments;
    if (ptrace(PTRACE_GETREGS, process, NULL, &call) != 0 || !is_64_bit(&call) ||
        task_read_memory(process, call.rsp, &arguments, sizeof arguments) != sizeof arguments)
        return false;
    call.rax = SYS_execve;
    call.rdi = auxiliary_value(&vector, WORD, AT_EXECFN);
    if (!names_own_program(process, call.rdi))
        call.rdi = arguments.first; /* the interpreter of a script */
    call.rsi = call.rsp + WORD;
    call.rdx = call.rsi + (arguments.count + 1) * WORD;
    call.rip = find_system_call_instruction(process, auxiliary_value(&vector, WORD, AT_SYSINFO_EHDR));
    return call.rip && names_own_program(process, call.rdi) &&
           ptrace(PTRACE_SETREGS, process, NULL, &call) == 0;
}
