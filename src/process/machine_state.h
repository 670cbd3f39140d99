/* What the files of this folder know about a machine. */
#pragma once

#include <pthread.h>

#include "base/string_pool.h"
#include "process/jit_code.h"
#include "process/machine.h"

struct thread_history {
    uint64_t key; /* the thread id */
    struct thread *latest;
    size_t changes;
    uint64_t exit; /* the moment at which it ended; FOREVER while it runs, and 0 if no record told of it */
};

DEFINE_TABLE(thread_table, struct thread_history, word_key_hash, word_keys_equal);

/* A jitdump that is still being written. */
struct followed_dump {
    struct jit_dump *dump;
    struct address_space *space;
};

/* An image may come to hold far more memory than a record does. */
enum { CLUTTER_OF_IMAGE = 256 };

enum { RECENT_THREADS = 4096, SHARD_COUNT = 32, SPACES_IN_A_ROW = 32, CACHE_LINE_SIZE = 64 };

/* Guards the maps of some address spaces. Spaces of one age share a shard, so the scan, which changes the
 * newest, seldom meets a worker. Take it after the machine's lock, and only one at a time. */
struct shard {
    pthread_mutex_t lock;
    struct arena adopted; /* the maps that lookups adopt */
    char gap[CACHE_LINE_SIZE];
};

struct machine {
    /* The latest meanings of some thread ids, for reading with no lock. */
    _Atomic(const struct thread *) recent[RECENT_THREADS];
    struct shard shards[SHARD_COUNT];

    pthread_mutex_t lock; /* for all that follows */
    struct image_set *images;
    struct arena arena;
    struct string_pool *comms;
    struct thread_table threads;
    ARRAY(struct address_space *) spaces;
    ARRAY(struct jit_index *) jit_indexes;
    ARRAY(struct followed_dump) dumps;
    struct address_space *kernel;
    size_t clutter;   /* what was added since the machine last forgot, in records */
    size_t inherited; /* maps that forks have copied since then */
    const char *excess;
    bool kernel_is_guessed; /* the kernel covers all addresses, because no record has said where it is */
};

struct address_space *machine_create_space(struct machine *machine);
