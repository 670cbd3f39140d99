/* Forgetting the past: what still matters is copied into new memory, and the old is released as a whole. */
#include "process/machine_state.h"

enum { LEAST_CLUTTER = 2048 };

struct moved_space {
    uint64_t key; /* its old address */
    struct address_space *copy;
};

DEFINE_TABLE(moved_table, struct moved_space, word_key_hash, word_keys_equal);

struct mover {
    struct machine *machine;
    uint64_t moment;
    struct moved_table spaces;
};

static struct address_space *find_moved(const struct mover *mover, const struct address_space *space)
{
    const struct moved_space *moved = moved_table_find(&mover->spaces, &(uint64_t){(uintptr_t)space});
    return moved ? moved->copy : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): a bequest inherits nothing
static struct address_space *move_space(struct mover *mover, const struct address_space *space)
{
    struct address_space *copy = find_moved(mover, space);
    if (copy)
        return copy;
    copy = machine_create_space(mover->machine);
    address_space_copy_recent(copy, space, mover->moment, &mover->machine->arena);
    if (space->unadopted)
        copy->inherited = move_space(mover, space->inherited);
    struct jit_index *joined = jit_code_copy(copy, space, mover->moment, &mover->machine->arena);
    if (joined)
        ARRAY_PUSH(&mover->machine->jit_indexes, joined);
    moved_table_intern(&mover->spaces, &(uint64_t){(uintptr_t)space}, NULL)->copy = copy;
    return copy;
}

static struct thread *move_thread(struct mover *mover, const struct thread *thread)
{
    struct thread *copy = arena_copy(&mover->machine->arena, thread, sizeof *thread);
    copy->landmark = NULL;
    copy->comm = string_pool_intern(mover->machine->comms, thread->comm);
    copy->space = move_space(mover, thread->space);
    if (thread->space->before_exec)
        copy->space->before_exec = move_space(mover, thread->space->before_exec);
    return copy;
}

static struct thread *move_history(struct mover *mover, const struct thread *latest)
{
    struct thread *first = move_thread(mover, latest);
    struct thread *last = first;
    while (last->lifetime.from > mover->moment) {
        struct thread *earlier = move_thread(mover, last->earlier);
        last->earlier = earlier;
        last = earlier;
    }
    last->lifetime.from = 0;
    last->earlier = NULL;
    return first;
}

/* Where no record told of a thread, only its maps are worth keeping. */
static bool matters(const struct thread_history *history, uint64_t moment)
{
    return history->exit ? history->exit >= moment : history->latest->space->live.count > 0;
}

static void keep_history(struct mover *mover, const struct thread_history *history)
{
    bool added;
    struct thread_history *kept = thread_table_intern(&mover->machine->threads, &history->key, &added);
    if (added) {
        *kept = *history;
        kept->latest = move_history(mover, history->latest);
    }
}

/* The maps are with a process's first thread, which may end before the others. */
static void move_threads(struct mover *mover, const struct thread_table *threads)
{
    ARRAY_FOR_EACH (history, threads) {
        if (!matters(history, mover->moment))
            continue;
        keep_history(mover, history);
        const struct thread_history *first =
            thread_table_find(threads, &(uint64_t){(uint32_t)history->latest->pid});
        if (first)
            keep_history(mover, first);
    }
}

static void move_dumps(const struct mover *mover)
{
    struct machine *machine = mover->machine;
    size_t kept = 0;
    ARRAY_FOR_EACH (followed, &machine->dumps) {
        followed->space = find_moved(mover, followed->space);
        if (followed->space)
            machine->dumps.items[kept++] = *followed;
        else
            jit_dump_close(followed->dump);
    }
    machine->dumps.count = kept;
}

struct used_index {
    uint64_t key; /* its address */
};

DEFINE_TABLE(index_table, struct used_index, word_key_hash, word_keys_equal);

static void drop_unused_indexes(struct machine *machine)
{
    struct index_table used = {0};
    ARRAY_FOR_EACH (space, &machine->spaces)
        for (const struct jit_layer *layer = address_space_jit(*space); layer; layer = layer->earlier)
            index_table_intern(&used, &(uint64_t){(uintptr_t)layer->index}, NULL);
    size_t kept = 0;
    ARRAY_FOR_EACH (index, &machine->jit_indexes) {
        if (index_table_find(&used, &(uint64_t){(uintptr_t)*index}))
            machine->jit_indexes.items[kept++] = *index;
        else
            jit_index_destroy(*index);
    }
    machine->jit_indexes.count = kept;
    index_table_deinit(&used);
}

bool machine_forget(struct machine *machine, uint64_t moment)
{
    if (machine->clutter < MAX(LEAST_CLUTTER, machine->threads.count))
        return false;
    struct machine old = *machine;
    machine->arena = (struct arena){0};
    struct string_pool old_comms = *machine->comms;
    *machine->comms = (struct string_pool){0};
    machine->threads = (struct thread_table){0};
    memset(&machine->spaces, 0, sizeof machine->spaces);
    memset(machine->recent, 0, sizeof machine->recent);
    machine->clutter = 0;
    machine->inherited = 0;

    struct mover mover = {.machine = machine, .moment = moment};
    machine->kernel = move_space(&mover, old.kernel);
    move_threads(&mover, &old.threads);
    move_dumps(&mover);
    drop_unused_indexes(machine);
    moved_table_deinit(&mover.spaces);

    ARRAY_FREE(&old.spaces);
    thread_table_deinit(&old.threads);
    string_pool_deinit(&old_comms);
    arena_deinit(&old.arena);
    for (size_t at = 0; at < SHARD_COUNT; at++)
        arena_deinit(&machine->shards[at].adopted);
    return true;
}

bool machine_sweep_images(struct machine *machine)
{
    ARRAY_FOR_EACH (space, &machine->spaces) {
        ARRAY_FOR_EACH (mapping, &(*space)->live)
            image_spare((*mapping)->range.image);
        ARRAY_FOR_EACH (mapping, &(*space)->retired)
            image_spare((*mapping)->range.image);
    }
    ARRAY_FOR_EACH (index, &machine->jit_indexes)
        jit_index_spare_images(*index);
    return image_set_sweep(machine->images);
}
