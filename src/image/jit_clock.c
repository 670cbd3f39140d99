#include "image/jit_clock.h"

#include <fcntl.h>
#include <sys/stat.h>

/* A runtime creates its dump, maps it and writes to it at about one time. */
static bool coincide(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b) < SECOND / 2;
}

/* A header that is just before the first entry is on the same clock, and the better witness. */
static bool begins_at(const struct jit_times *times, uint64_t time)
{
    const bool header_decides = (times->first - times->header) / SECOND < 10;
    return coincide(times->header, time) || (!header_decides && coincide(times->first, time));
}

static uint64_t reading_at(const struct provenance *provenance, struct statx_timestamp time)
{
    return (uint64_t)wall_time_from(time.tv_sec, time.tv_nsec) - provenance->clock.wall +
           provenance->clock.reading;
}

/* True also if there is nothing to compare with. */
static bool times_fit(const struct provenance *provenance, const struct jit_times *times)
{
    if (times->announced && begins_at(times, times->announced))
        return true;
    struct statx status;
    if (!provenance->clock.wall ||
        statx(times->original, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &status) != 0)
        return !times->announced;
    if (coincide(times->last, reading_at(provenance, status.stx_mtime)))
        return true;
    return status.stx_mask & STATX_BTIME ? begins_at(times, reading_at(provenance, status.stx_btime))
                                         : !times->announced;
}

/* Whether the header's time of day is that of the map, or for a process that was found running, earlier. */
static bool is_dated_in_this_run(const struct provenance *provenance, const struct jit_times *times)
{
    const uint64_t created = times->header * MICROSECOND;
    const uint64_t mapped = (uint64_t)provenance_wall_time(provenance, times->announced);
    if (times->announced)
        return coincide(created, mapped);
    return provenance->this_boot && !coincide(times->header, times->first) &&
           created >= (uint64_t)host_boot_time() && created <= mapped;
}

enum jit_clock jit_clock_compare(const struct provenance *provenance, const struct jit_times *times,
                                 int32_t running, int64_t *offset)
{
    *offset = 0;
    if ((running && host_monotonic_offset(running, offset)) || times_fit(provenance, times))
        return JIT_CLOCK_FITS;
    return is_dated_in_this_run(provenance, times) ? JIT_CLOCK_SHIFTED : JIT_CLOCK_FOREIGN;
}
