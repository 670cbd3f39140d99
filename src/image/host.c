#include "image/host.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "image/elf_file.h"

enum { KALLSYMS_PROBE_SIZE = 1024, FIELDS_FROM_NAME_TO_START_TIME = 20 };

static const char OWN_CLOCK_OFFSETS[] = "/proc/self/timens_offsets";

struct bytes host_vdso(void)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-no-int-to-ptr)
    if (!header)
        return (struct bytes){0};
    /* The section headers come last. */
    return (struct bytes){(const uint8_t *)header,
                          header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
}

struct build_id host_vdso_build_id(void)
{
    struct error ignored;
    struct elf_file *vdso = elf_file_from_memory(host_vdso(), &ignored);
    const struct build_id id = vdso ? vdso->build_id : (struct build_id){0};
    elf_file_close(vdso);
    return id;
}

static struct build_id read_notes(const char *path)
{
    AUTO_TEXT struct text notes = {0};
    struct error ignored;
    file_read(path, &notes, &ignored);
    return elf_notes_build_id((struct bytes){(const uint8_t *)notes.items, notes.count}, ORDER_HOST);
}

struct build_id host_kernel_build_id(void)
{
    return read_notes("/sys/kernel/notes");
}

struct build_id host_module_build_id(const char *module)
{
    AUTO_FREE char *path = string_format("/sys/module/%s/notes/.note.gnu.build-id", module);
    return read_notes(path);
}

wall_time host_boot_time(void)
{
    return (wall_time)clock_now(CLOCK_REALTIME) - (wall_time)clock_now(CLOCK_BOOTTIME);
}

/* Returns "" if the file cannot be read. */
static const char *read_process_file(int32_t pid, const char *name, struct text *contents)
{
    AUTO_FREE char *path = string_format("/proc/%d/%s", pid, name);
    struct error ignored;
    return file_read(path, contents, &ignored) ? text_terminate(contents) : "";
}

bool host_process_ran_at(int32_t pid, wall_time time)
{
    AUTO_TEXT struct text contents = {0};
    const char *field = strrchr(read_process_file(pid, "stat", &contents), ')');
    for (int skipped = 0; field && skipped < FIELDS_FROM_NAME_TO_START_TIME; skipped++)
        field = strchr(field + 1, ' ');
    if (!field)
        return false;
    const wall_time tick = wall_time_from(1, 0) / sysconf(_SC_CLK_TCK);
    return host_boot_time() + (strtoll(field, NULL, 10) - 1) * tick <= time;
}

int32_t host_inner_pid(int32_t pid)
{
    AUTO_TEXT struct text contents = {0};
    const char *line = strstr(read_process_file(pid, "status", &contents), "\nNStgid:\t");
    if (!line)
        return pid;
    const char *innermost = memrchr(line, '\t', strcspn(line + 1, "\n"));
    return innermost ? (int32_t)strtol(innermost, NULL, 10) : pid;
}

/* The file's lines are "CLOCK SECONDS NANOSECONDS". */
static bool parse_clock_offset(const char *contents, const char *clock, int64_t *offset)
{
    const char *line = strstr(contents, clock);
    if (!line)
        return false;
    char *rest;
    const int64_t seconds = strtoll(line + strlen(clock), &rest, 10);
    *offset = wall_time_from(seconds, strtoll(rest, NULL, 10));
    return true;
}

int64_t host_own_clock_offset(clockid_t clock)
{
    AUTO_TEXT struct text contents = {0};
    int64_t offset = 0;
    if ((clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_BOOTTIME) &&
        file_read(OWN_CLOCK_OFFSETS, &contents, &(struct error){0}))
        parse_clock_offset(text_terminate(&contents), clock == CLOCK_BOOTTIME ? "boottime" : "monotonic",
                           &offset);
    return offset;
}

bool host_monotonic_offset(int32_t pid, int64_t *offset)
{
    AUTO_TEXT struct text contents = {0};
    *offset = 0;
    return parse_clock_offset(read_process_file(pid, "timens_offsets", &contents), "monotonic", offset) ||
           access(OWN_CLOCK_OFFSETS, F_OK) != 0; /* the kernel has no time namespaces */
}

bool kallsyms_shows_addresses(int descriptor)
{
    char head[KALLSYMS_PROBE_SIZE + 1] = {0};
    if (pread(descriptor, head, KALLSYMS_PROBE_SIZE, 0) <= 0)
        return false;
    /* The first few per-CPU variables really are at zero. */
    for (const char *line = head; line; line = strchr(line + 1, '\n'))
        if (strtoull(line, NULL, 16))
            return true;
    return false;
}
