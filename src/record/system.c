#include "record/system.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "image/host.h"
#include "perfdata/writer_features.h"
#include "record/describe.h"

enum { KILOBYTE = 1024, CPU_INFO_HEAD = 2048, CLOCK_DATA_VERSION = 1 };

const struct arch *system_arch(void)
{
    struct utsname host = {0};
    uname(&host);
    return arch_from_machine_name(host.machine);
}

int system_open_event(struct perf_event_attr attr, int32_t thread, int32_t cpu, int group)
{
    return (int)syscall(SYS_perf_event_open, &attr, thread, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

static int64_t read_number(const char *path, int64_t otherwise)
{
    AUTO_TEXT struct text contents = {0};
    struct error ignored;
    return file_read(path, &contents, &ignored) ? strtoll(text_terminate(&contents), NULL, 10) : otherwise;
}

int64_t system_setting(const char *name, int64_t otherwise)
{
    AUTO_FREE char *path = string_format("/proc/sys/kernel/%s", name);
    return read_number(path, otherwise);
}

bool system_online_cpus(struct number_list *cpus, const struct number_list *chosen, struct error *error)
{
    AUTO_TEXT struct text contents = {0};
    if (!file_read("/sys/devices/system/cpu/online", &contents, error) ||
        !number_list_parse(cpus, text_terminate(&contents), error))
        return false;
    ARRAY_FOR_EACH (cpu, chosen)
        if (!number_list_has(cpus, *cpu))
            return fail(error, "CPU %d is not online; lscpu lists those that are", *cpu);
    return true;
}

int64_t system_labelled_number(const char *contents, const char *name)
{
    AUTO_FREE char *label = string_format("\n%s:", name);
    const char *line = strstr(contents, label);
    return line ? strtoll(line + strlen(label), NULL, 10) : -1;
}

/* The kernel's sched_attr, whose header clashes with the C library's. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

/* Returns false for a thread whose policy the user has chosen. */
static bool read_ordinary_scheduling(struct scheduling *scheduling)
{
    return syscall(SYS_sched_getattr, 0, scheduling, sizeof *scheduling, 0) == 0 &&
           scheduling->policy == SCHED_OTHER;
}

/* Since Linux 6.12 any user may ask for a short time slice, which preempts longer ones. Older kernels ignore
 * it. */
void system_ask_for_prompt_waking(void)
{
    enum { SHORTEST_SLICE = 100000 };
    struct scheduling scheduling = {0};
    if (!read_ordinary_scheduling(&scheduling))
        return;
    scheduling.runtime = SHORTEST_SLICE;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

void system_ask_for_priority(void)
{
    enum { FLAG_RESET_ON_FORK = 1 };
    struct scheduling scheduling = {0};
    if (!read_ordinary_scheduling(&scheduling) || scheduling.nice > 0)
        return;
    scheduling.nice = -NZERO;
    scheduling.flags |= FLAG_RESET_ON_FORK;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

/* Reads only the first CPU's entry, because the kernel may wake each CPU that it describes. */
static void describe_cpu_model(struct text *body)
{
    static const char *const labels[] = {"\nmodel name\t: ", "\ncpu\t\t: "};
    char head[CPU_INFO_HEAD + 1] = {0};
    AUTO_CLOSE const int file = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    if (read(file, head, CPU_INFO_HEAD) <= 0)
        return;
    for (size_t at = 0; at < COUNT_OF(labels) && !body->count; at++) {
        char *line = strstr(head, labels[at]);
        if (line) {
            *strchrnul(line + 1, '\n') = '\0';
            put_feature_string(body, line + strlen(labels[at]));
        }
    }
}

static void describe_memory(struct text *body)
{
    struct sysinfo information;
    if (sysinfo(&information) == 0)
        put_u64(body, (uint64_t)information.totalram * information.mem_unit / KILOBYTE);
}

static void describe_command_line(struct text *body)
{
    AUTO_TEXT struct text words = {0};
    struct error ignored;
    if (!file_read("/proc/self/cmdline", &words, &ignored))
        return;
    uint32_t count = 0;
    ARRAY_FOR_EACH (character, &words)
        count += !*character;
    put_u32(body, count);
    for (const char *word = words.items; count--; word += strlen(word) + 1)
        put_feature_string(body, word);
}

static void describe_pmus(struct text *body)
{
    glob_t found = {0};
    if (glob("/sys/bus/event_source/devices/*/type", 0, NULL, &found) == 0) {
        put_u32(body, (uint32_t)found.gl_pathc);
        for (size_t at = 0; at < found.gl_pathc; at++) {
            put_u32(body, (uint32_t)read_number(found.gl_pathv[at], 0));
            put_feature_string(body, basename(dirname(found.gl_pathv[at])));
        }
    }
    globfree(&found);
}

/* Moves `body` into the description. */
static void keep(struct recording *description, enum feature feature, struct text *body)
{
    describe_feature(description, feature, body);
    body->count = 0;
}

static void describe_clock(struct recording *description, int32_t clock, int64_t offset)
{
    AUTO_TEXT struct text body = {0};
    struct timespec resolution = {0};
    clock_getres(clock, &resolution);
    put_u64(&body, nanoseconds_of(resolution));
    keep(description, FEATURE_CLOCKID, &body);
    put_u32(&body, CLOCK_DATA_VERSION);
    put_u32(&body, (uint32_t)clock);
    put_u64(&body, clock_now(CLOCK_REALTIME));
    put_u64(&body, clock_now(clock) - (uint64_t)offset);
    keep(description, FEATURE_CLOCK_DATA, &body);
}

void system_describe(struct recording *description, const struct record_options *options)
{
    static const struct {
        enum feature feature;
        void (*describe)(struct text *body);
    } features[] = {
        {FEATURE_CPUDESC, describe_cpu_model},
        {FEATURE_TOTAL_MEM, describe_memory},
        {FEATURE_CMDLINE, describe_command_line},
        {FEATURE_PMU_MAPPINGS, describe_pmus},
    };
    AUTO_TEXT struct text body = {0};
    for (size_t at = 0; at < COUNT_OF(features); at++) {
        features[at].describe(&body);
        keep(description, features[at].feature, &body);
    }
    describe_cpu_counts(description, (uint32_t)get_nprocs_conf(), (uint32_t)get_nprocs());
    if (options->has_clock)
        describe_clock(description, options->clock, options->clock_offset);

    struct utsname names = {0};
    uname(&names);
    description->architecture = arena_copy_string(&description->arena, names.machine);
    description->os_release = arena_copy_string(&description->arena, names.release);
    description->hostname = arena_copy_string(&description->arena, names.nodename);
    struct recorded_file *kernel = recording_intern_file(description, "[kernel.kallsyms]");
    kernel->mode = MODE_KERNEL;
    kernel->build_id = host_kernel_build_id();
    recording_intern_file(description, "[vdso]")->build_id = host_vdso_build_id();
}

void system_allow_many_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

bool system_has_files_beyond(int descriptor)
{
    enum { SPARE_FILES = 24 };
    return descriptor >= 0 && descriptor + SPARE_FILES < getdtablesize();
}

bool system_check_spare_files(struct error *error)
{
    AUTO_CLOSE const int next = open("/", O_PATH | O_CLOEXEC);
    return system_has_files_beyond(next) ||
           fail(error, "a limit of %d open files is too low for this; raise `ulimit -Hn`", getdtablesize());
}
