/*
 * The threads and maps of a recorded machine over time. One thread applies the records, in order of their
 * moments, while any others ask about moments that have been applied.
 */
#pragma once

#include "process/address_space.h"

/* What a thread id meant for a while. */
struct thread {
    struct lifetime lifetime;
    int32_t tid;
    int32_t pid;                 /* the same as `tid` until a record tells */
    bool named;                  /* false while `comm` is the stand-in ":TID" */
    const char *comm;            /* interned */
    struct address_space *space; /* of the process with this id */
    const struct thread *earlier;
    const struct thread *landmark; /* a short cut through a long history: an earlier one, or NULL */
};

struct machine;

struct string_pool;

/* The threads' names go into `comms`, and so outlive the machine. */
struct machine *machine_create(struct image_set *images, struct string_pool *comms);
void machine_destroy(struct machine *machine);

/*
 * Applies any record but a sample; most change nothing. Sets `comm` to the name that the record's thread has
 * afterwards. Returns false for a record that is too short for its fields, or that goes past a limit.
 */
bool machine_apply(struct machine *machine, const struct record *record, uint64_t moment, const char **comm);

/* The limit that the latest record went past, in words, or NULL. */
const char *machine_excess(const struct machine *machine);

/* Reads what running processes have added to their jitdumps. It holds from `moment` on. */
void machine_follow_dumps(struct machine *machine, uint64_t moment);

/* These may take a lock; see machine_cache.h. Results live as long as the machine. */
const struct thread *machine_find_thread(struct machine *machine, int32_t tid, uint64_t moment);
const struct mapping *machine_find_mapping(const struct address_space *space, uint64_t address,
                                           uint64_t moment);

/* How often the maps of `space` and of the kernel had changed by then. It looks at every map. */
uint64_t machine_count_map_changes(struct machine *machine, const struct address_space *space,
                                   uint64_t moment);

const struct address_space *machine_kernel_space(const struct machine *machine);

/*
 * For a stream with no end. If enough has changed to be worth it, this lets go of the threads and maps that
 * ended before `moment`, moves the rest, and returns true. All earlier results are then void, names included.
 * No other thread may be using the machine, and nobody may ask about earlier moments again.
 */
bool machine_forget(struct machine *machine, uint64_t moment);

/* As image_set_sweep(), sparing the images of all the maps that are remembered. No other thread may be using
 * the machine. */
bool machine_sweep_images(struct machine *machine);
