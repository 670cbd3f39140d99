/* Where and when a recording was made. That decides whether this machine's files can speak for it. */
#pragma once

#include "image/elf_file.h"
#include "image/host.h"
#include "perfdata/recording.h"

struct provenance {
    const struct arch *arch; /* NULL if unknown */
    bool other_host;         /* the recording names a host that is not this one, or came in an archive */
    bool this_boot;          /* it names this host and this kernel release, and is younger than the boot */
    wall_time started;       /* these are the file's times, and so may be too late, but not too early */
    wall_time finished;
    struct clock_reference clock; /* as the recording began; zeroed if it has none */
    uint64_t first_sample_time;   /* 0 if unknown */
    uint64_t last_sample_time;
};

struct provenance provenance_of(const struct recording *recording);

/* The latest time of day at which the recording's clock can have shown `time`. 0 stands for its start. */
wall_time provenance_wall_time(const struct provenance *provenance, uint64_t time);

/* The same, but later by as long as the machine may have been suspended since the recording began. */
wall_time provenance_map_time(const struct provenance *provenance, uint64_t time);

/* The file behind a map, as MMAP2 describes it. Zeros are unknown. */
struct file_identity {
    uint64_t device;
    uint64_t inode;
    uint64_t generation;
};

/* These judge a file for which the recording has no build-id. Each returns why it is not the file that was
 * mapped, as a phrase to follow its path, or NULL. It must not have changed since `mapped_at`. A file that
 * the user has `supplied` may be a copy. */
const char *provenance_doubt_file(const struct provenance *provenance, const struct file_identity *mapped,
                                  wall_time mapped_at, int descriptor, bool supplied);
const char *provenance_doubt_architecture(const struct provenance *provenance, const struct elf_file *file);

/* Whether an open file has changed since the recording ended. */
bool provenance_changed_since(const struct provenance *provenance, int descriptor);

/* Whether the mapped file at `path` was replaced or overwritten while the recording ran. */
bool provenance_replaced_meanwhile(const struct provenance *provenance, const struct file_identity *mapped,
                                   wall_time mapped_at, const char *path);
