#include "image/provenance.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* Files take their times from a clock that lags by up to a tick. NTP slews a clock by up to 1 in 2,000. */
enum { LONGEST_TICK = 10 * MILLISECOND, SLEW_DIVISOR = 1000 };

static bool examine(const char *path, struct statx *status)
{
    const bool is_input = strcmp(path, "-") == 0;
    return statx(is_input ? STDIN_FILENO : AT_FDCWD, is_input ? "" : path, AT_EMPTY_PATH,
                 STATX_TYPE | STATX_MTIME | STATX_BTIME, status) == 0;
}

static void read_times(struct provenance *provenance, const struct recording *recording)
{
    provenance->finished = recording->modified ? wall_time_from(recording->modified + 1, 0) : INT64_MAX;
    provenance->started = provenance->finished;
    struct statx status;
    if (recording->bundle || !recording->path || !examine(recording->path, &status))
        return;
    /* tar and scp drop the fraction of a second. A pipe may still be written to. */
    if (S_ISREG(status.stx_mode) && status.stx_mtime.tv_nsec)
        provenance->finished = wall_time_from(status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec);
    else if (!S_ISREG(status.stx_mode) && provenance->clock.wall)
        provenance->finished = INT64_MAX;
    if (status.stx_mask & STATX_BTIME)
        provenance->started = wall_time_from(status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

struct provenance provenance_of(const struct recording *recording)
{
    struct utsname host;
    uname(&host);
    struct provenance provenance = {
        .arch = arch_from_machine_name(recording->architecture),
        .other_host =
            recording->bundle || (recording->hostname && strcmp(recording->hostname, host.nodename) != 0),
        .first_sample_time = recording->first_sample_time,
        .last_sample_time = recording->last_sample_time,
    };
    struct cursor clock_data = cursor_over(recording->features[FEATURE_CLOCK_DATA], recording->order);
    const struct clock_reference clock = feature_clock_reference(&clock_data);
    if (!clock_data.overrun)
        provenance.clock = clock;
    read_times(&provenance, recording);
    provenance.this_boot = recording->hostname && !provenance.other_host && recording->os_release &&
                           strcmp(recording->os_release, host.release) == 0 &&
                           provenance_wall_time(&provenance, 0) >= host_boot_time();
    return provenance;
}

/* The latest time of day for `time`, if the time of day was at most `gain` ahead of the clock reference. */
static wall_time latest_wall_time(const struct provenance *provenance, uint64_t time, uint64_t gain)
{
    uint64_t latest = (uint64_t)MAX(provenance->finished, 0);
    /* The file was written after its last sample. */
    const uint64_t known = time ? time : provenance->first_sample_time;
    if (known && known < provenance->last_sample_time && provenance->finished != INT64_MAX) {
        const uint64_t rest = provenance->last_sample_time - known;
        latest = MIN(latest, latest + LONGEST_TICK - MIN(latest, rest - rest / SLEW_DIVISOR));
    }
    const struct clock_reference *clock = &provenance->clock;
    if (clock->wall && clock->wall < latest)
        latest = clock->wall + MIN(latest - clock->wall, time - MIN(time, clock->reading) + gain);
    return (wall_time)latest;
}

wall_time provenance_wall_time(const struct provenance *provenance, uint64_t time)
{
    return latest_wall_time(provenance, time, 0);
}

/* What a suspension or a step has added to the time of day alone, if that can have been while recording. */
static uint64_t gain_meanwhile(const struct provenance *provenance)
{
    const struct clock_reference *clock = &provenance->clock;
    const bool has_ended = provenance->finished != INT64_MAX;
    const bool is_copy = has_ended && provenance->started - SECOND > (wall_time)clock->wall;
    if (!provenance->this_boot || clock->clock != CLOCK_MONOTONIC || is_copy)
        return 0;
    const uint64_t own_offset = (uint64_t)host_own_clock_offset(CLOCK_MONOTONIC);
    const uint64_t wall = clock_now(CLOCK_REALTIME);
    const uint64_t lead = wall - (clock_now(CLOCK_MONOTONIC) - own_offset);
    const int64_t gain = (int64_t)(lead - (clock->wall - clock->reading));
    const uint64_t end = MAX(provenance->last_sample_time, clock->reading) + lead;
    return gain > 0 && end <= (uint64_t)provenance->finished + LONGEST_TICK ? (uint64_t)gain : 0;
}

wall_time provenance_map_time(const struct provenance *provenance, uint64_t time)
{
    return latest_wall_time(provenance, time, time ? gain_meanwhile(provenance) : 0);
}

/* The device is left out: on overlayfs and btrfs the kernel's records and stat() disagree about it. */
static bool is_same_inode(const struct file_identity *mapped, int descriptor, const struct stat *status)
{
    long generation = 0; /* the request is declared with a long, and file systems store an int */
    uint32_t stored;
    if (mapped->inode != status->st_ino)
        return false;
    if (!mapped->generation || ioctl(descriptor, FS_IOC_GETVERSION, &generation) != 0)
        return true;
    memcpy(&stored, &generation, sizeof stored);
    return stored == (uint32_t)mapped->generation;
}

/* Unlike the modification time, the change time cannot be set back. But deleting a file moves it too, and so
 * does the hard link by which perf puts it into its cache. */
static wall_time last_change(const struct stat *status)
{
    const struct timespec *time = status->st_nlink == 1 ? &status->st_ctim : &status->st_mtim;
    return wall_time_from(time->tv_sec, time->tv_nsec);
}

bool provenance_changed_since(const struct provenance *provenance, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) != 0 || last_change(&status) > provenance->finished;
}

const char *provenance_doubt_file(const struct provenance *provenance, const struct file_identity *mapped,
                                  wall_time mapped_at, int descriptor, bool supplied)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return "cannot be examined";
    if (supplied && (mapped->inode != status.st_ino || mapped->device != status.st_dev))
        return NULL;
    const bool same_inode = mapped->inode && is_same_inode(mapped, descriptor, &status);
    if (!same_inode && provenance->other_host)
        return "is this machine's, and the recording is from another";
    const bool has_changed = last_change(&status) > mapped_at;
    if (has_changed && last_change(&status) > provenance->finished)
        return "has changed since the recording";
    if (mapped->inode && !same_inode)
        return "is not the file that was mapped";
    return has_changed ? "has changed since it was mapped" : NULL;
}

const char *provenance_doubt_architecture(const struct provenance *provenance, const struct elf_file *file)
{
    const struct arch *recorded = provenance->arch;
    if (!recorded || (file->arch && arch_is_related(file->arch, recorded)))
        return NULL;
    return "is for another architecture";
}

bool provenance_replaced_meanwhile(const struct provenance *provenance, const struct file_identity *mapped,
                                   wall_time mapped_at, const char *path)
{
    if (!mapped->inode || provenance->other_host)
        return false;
    struct error ignored;
    AUTO_CLOSE const int descriptor = file_open_regular(path, &ignored);
    struct stat status;
    return descriptor >= 0 && fstat(descriptor, &status) == 0 &&
           last_change(&status) >= provenance->started && last_change(&status) <= provenance->finished &&
           (!is_same_inode(mapped, descriptor, &status) ||
            wall_time_from(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) > mapped_at);
}
