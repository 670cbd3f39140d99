/* The machine that this process runs on. */
#pragma once

#include "base/build_id.h"
#include "base/clock.h"
#include "base/text.h"

#define HOST_KALLSYMS "/proc/kallsyms"

/* This process's vdso, as an ELF file in memory; empty if it has none. */
struct bytes host_vdso(void);

/* Of that vdso, the running kernel, and one of its modules; none where they cannot be read. */
struct build_id host_vdso_build_id(void);
struct build_id host_kernel_build_id(void);
struct build_id host_module_build_id(const char *module);

/* Nanoseconds since 1970. */
typedef int64_t wall_time;

static inline wall_time wall_time_from(int64_t seconds, int64_t nanoseconds)
{
    const int64_t most = INT64_MAX / SECOND - 1;
    return MAX(MIN(seconds, most), -most) * SECOND + nanoseconds;
}

wall_time host_boot_time(void);

/* Whether a process has this id now, and had it at `time`. */
bool host_process_ran_at(int32_t pid, wall_time time);

/* The id that a running process has in its own pid namespace; `pid` if that is unknown. */
int32_t host_inner_pid(int32_t pid);

/* By how many nanoseconds a running process's time namespace puts CLOCK_MONOTONIC ahead. False if unknown. */
bool host_monotonic_offset(int32_t pid, int64_t *offset);

/* The same for this process and any clock. */
int64_t host_own_clock_offset(clockid_t clock);

/* Whether an open kallsyms file has real addresses, and not the zeros that kptr_restrict leaves. Cheap. */
bool kallsyms_shows_addresses(int descriptor);
