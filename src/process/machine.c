#include "process/machine.h"

#include "base/text.h"
#include "process/machine_state.h"

/* A fork after a change lists its parent's maps anew, so without a limit a small recording could ask for any
 * amount of memory. */
enum { MOST_MAPS = 1 << 20, MOST_INHERITED = 1 << 24, INHERITED_PER_RECORD = 256 };
enum { ADOPTION_COST = 8 }; /* adopting a map takes the memory of listing so many */
enum { LANDMARK_DISTANCE = 256 };

struct address_space *machine_create_space(struct machine *machine)
{
    struct address_space *space = ARENA_NEW(&machine->arena, struct address_space);
    space->shard = &machine->shards[machine->spaces.count / SPACES_IN_A_ROW % SHARD_COUNT];
    ARRAY_PUSH(&machine->spaces, space);
    return space;
}

static void lock_maps(const struct address_space *space)
{
    pthread_mutex_lock(&space->shard->lock);
}

static void unlock_maps(const struct address_space *space)
{
    pthread_mutex_unlock(&space->shard->lock);
}

struct machine *machine_create(struct image_set *images, struct string_pool *comms)
{
    struct machine *machine = NEW(struct machine);
    /* They are held for less time than it takes to fall asleep. */
    const pthread_mutex_t spins_first = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    machine->lock = spins_first;
    for (size_t at = 0; at < SHARD_COUNT; at++)
        machine->shards[at].lock = spins_first;
    machine->images = images;
    machine->comms = comms;
    machine->kernel = machine_create_space(machine);
    machine->kernel_is_guessed = true;
    address_space_map(machine->kernel, image_set_map_kernel(images), 0, &machine->arena);
    return machine;
}

void machine_destroy(struct machine *machine)
{
    ARRAY_FREE(&machine->spaces);
    ARRAY_FOR_EACH (index, &machine->jit_indexes)
        jit_index_destroy(*index);
    ARRAY_FREE(&machine->jit_indexes);
    ARRAY_FOR_EACH (followed, &machine->dumps)
        jit_dump_close(followed->dump);
    ARRAY_FREE(&machine->dumps);
    thread_table_deinit(&machine->threads);
    arena_deinit(&machine->arena);
    for (size_t at = 0; at < SHARD_COUNT; at++)
        arena_deinit(&machine->shards[at].adopted);
    free(machine);
}

static const char *stand_in_name(struct machine *machine, int32_t tid)
{
    AUTO_TEXT struct text name = {0};
    text_character(&name, ':');
    text_signed(&name, tid, 0);
    return string_pool_intern(machine->comms, tid == 0 ? "swapper" : text_terminate(&name));
}

/* Every history starts with a nameless thread at moment 0, whoever asks first, so answers do not depend on
 * how the workers are scheduled. */
static struct thread_history *find_history(struct machine *machine, int32_t tid)
{
    const uint64_t key = (uint32_t)tid;
    struct thread_history *history = thread_table_intern(&machine->threads, &key, NULL);
    if (!history->latest) {
        history->latest = ARENA_NEW(&machine->arena, struct thread);
        *history->latest = (struct thread){
            .lifetime.until = FOREVER,
            .tid = tid,
            .pid = tid,
            .named = tid == 0,
            .comm = stand_in_name(machine, tid),
            .space = machine_create_space(machine),
        };
    }
    return history;
}

/* Returns NULL if the thread is not among the recent ones. */
static inline const struct thread *recent_thread(const struct machine *machine, int32_t tid)
{
    const struct thread *thread =
        atomic_load_explicit(&machine->recent[(uint32_t)tid % RECENT_THREADS], memory_order_acquire);
    return thread && thread->tid == tid ? thread : NULL;
}

/* Takes the latest meaning of a thread id, once it is complete. */
static const struct thread *publish(struct machine *machine, const struct thread *thread)
{
    atomic_store_explicit(&machine->recent[(uint32_t)thread->tid % RECENT_THREADS], thread,
                          memory_order_release);
    return thread;
}

static const struct thread *current_thread(struct machine *machine, int32_t tid)
{
    const struct thread *thread = recent_thread(machine, tid);
    return thread ? thread : publish(machine, find_history(machine, tid)->latest);
}

/* Ends each record about a thread. */
static void settle_thread(struct machine *machine, int32_t tid, uint64_t exit)
{
    struct thread_history *history = find_history(machine, tid);
    history->exit = exit;
    publish(machine, history->latest);
}

/* Ends what `tid` meant so far, and returns its successor, which starts as a copy. */
static struct thread *change_thread(struct machine *machine, int32_t tid, uint64_t moment)
{
    struct thread_history *history = find_history(machine, tid);
    struct thread *earlier = history->latest;
    lifetime_finish(&earlier->lifetime, moment);
    history->latest = ARENA_NEW(&machine->arena, struct thread);
    *history->latest = (struct thread){
        .lifetime = {.from = moment, .until = FOREVER},
        .tid = tid,
        .pid = earlier->pid,
        .named = earlier->named,
        .comm = earlier->comm,
        .space = earlier->space,
        .earlier = earlier,
        .landmark = ++history->changes % LANDMARK_DISTANCE ? earlier->landmark : earlier,
    };
    return history->latest;
}

static void apply_comm(struct machine *machine, const struct comm_record *comm, uint64_t moment)
{
    struct thread *thread = change_thread(machine, comm->tid, moment);
    thread->pid = comm->pid;
    thread->named = true;
    thread->comm = string_pool_intern(machine->comms, comm->name);
    if (comm->exec) {
        thread->space = machine_create_space(machine);
        thread->space->before_exec = thread->earlier->space;
    }
}

/* Returns false past the limit. */
static bool count_inherited(struct machine *machine, size_t count)
{
    machine->inherited += count;
    if (machine->inherited > MOST_INHERITED + machine->clutter * INHERITED_PER_RECORD)
        machine->excess = "forks have copied more than 16,777,216 maps";
    return !machine->excess;
}

/* Returns false past the limit. */
static bool bequeath(struct machine *machine, struct address_space *parent)
{
    lock_maps(parent);
    const bool fits = count_inherited(machine, address_space_count(parent));
    if (fits)
        address_space_bequeath(parent, machine_create_space(machine), &machine->arena);
    unlock_maps(parent);
    return fits;
}

static void apply_fork(struct machine *machine, const struct task_record *fork, bool synthesized,
                       uint64_t moment)
{
    const struct thread *parent = current_thread(machine, fork->parent_tid);
    struct address_space *parent_space = current_thread(machine, fork->parent_pid)->space;
    struct thread *child = change_thread(machine, fork->tid, moment);
    child->pid = fork->pid;
    child->named = parent->named;
    child->comm = parent->named ? parent->comm : stand_in_name(machine, fork->tid);
    if (fork->pid == fork->parent_pid || fork->tid != fork->pid)
        return;
    child->space = machine_create_space(machine);
    /* A process that was found running has long had maps of its own, and they follow. */
    if (synthesized)
        return;
    if (!parent_space->bequest && !bequeath(machine, parent_space))
        return;
    address_space_inherit(child->space, parent_space->bequest, moment);
    jit_code_inherit(child->space, parent_space, moment, &machine->arena);
}

/* Returns whether there may be more to come, and closes the dump if not. */
static bool read_dump(struct machine *machine, struct followed_dump followed, uint64_t moment)
{
    struct jit_placements placements = {0};
    jit_dump_read(followed.dump, &placements);
    if (placements.count) {
        struct jit_index *index = jit_index_create(&placements, jit_dump_undecided_image(followed.dump));
        ARRAY_PUSH(&machine->jit_indexes, index);
        lock_maps(followed.space);
        jit_code_add(followed.space, index, moment, &machine->arena);
        unlock_maps(followed.space);
        machine->clutter += CLUTTER_OF_IMAGE; /* all the maps of the space were renewed */
    }
    ARRAY_FREE(&placements);
    if (jit_dump_may_grow(followed.dump))
        return true;
    jit_dump_close(followed.dump);
    return false;
}

static void apply_user_mmap(struct machine *machine, const struct mmap_record *mmap,
                            struct image_mapping range, uint64_t moment)
{
    struct address_space *space = current_thread(machine, mmap->pid)->space;
    lock_maps(space);
    if (address_space_count(space) >= MOST_MAPS)
        machine->excess = "a process has more than 1,048,576 maps";
    const bool fits = !machine->excess && count_inherited(machine, 0);
    if (fits)
        count_inherited(machine, ADOPTION_COST * address_space_map(space, range, moment, &machine->arena));
    unlock_maps(space);
    if (!fits || !jit_dump_is_announced_by(mmap))
        return;
    const struct followed_dump followed = {jit_dump_open(machine->images, mmap), space};
    if (followed.dump && read_dump(machine, followed, moment))
        ARRAY_PUSH(&machine->dumps, followed);
}

void machine_follow_dumps(struct machine *machine, uint64_t moment)
{
    pthread_mutex_lock(&machine->lock);
    size_t kept = 0;
    ARRAY_FOR_EACH (followed, &machine->dumps)
        if (read_dump(machine, *followed, moment))
            machine->dumps.items[kept++] = *followed;
    machine->dumps.count = kept;
    pthread_mutex_unlock(&machine->lock);
}

static void map_in_kernel(struct machine *machine, struct image_mapping range, uint64_t moment)
{
    lock_maps(machine->kernel);
    address_space_map(machine->kernel, range, moment, &machine->arena);
    unlock_maps(machine->kernel);
}

static void apply_mmap(struct machine *machine, const struct mmap_record *mmap, uint64_t moment)
{
    if (mmap->mode == MODE_GUEST_KERNEL || mmap->mode == MODE_GUEST_USER)
        return;
    const struct image_mapping range = image_set_map(machine->images, mmap);
    if (mmap->mode != MODE_KERNEL) {
        apply_user_mmap(machine, mmap, range, moment);
        return;
    }
    if (machine->kernel_is_guessed && range.start < range.end) {
        map_in_kernel(machine, (struct image_mapping){.end = UINT64_MAX}, moment);
        machine->kernel_is_guessed = false;
    }
    map_in_kernel(machine, range, moment);
}

static void apply_ksymbol(struct machine *machine, const struct ksymbol_record *ksymbol, uint64_t moment)
{
    const struct image_mapping gap = {.start = ksymbol->address, .end = ksymbol->address + ksymbol->size};
    map_in_kernel(machine, ksymbol->removed ? gap : image_set_map_ksymbol(machine->images, ksymbol), moment);
}

/* Sets `tid` to the thread that the record is about. An exit ends nothing: samples of the dying thread follow
 * it. */
static bool apply(struct machine *machine, const struct record *record, uint64_t moment, int32_t *tid)
{
    struct mmap_record mmap;
    struct comm_record comm;
    struct task_record task;
    struct ksymbol_record ksymbol;
    struct record_origin origin;
    machine->excess = NULL;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (!record_parse_mmap(record, &mmap))
            return false;
        apply_mmap(machine, &mmap, moment);
        *tid = mmap.tid;
        return true;
    case PERF_RECORD_COMM:
        if (!record_parse_comm(record, &comm))
            return false;
        apply_comm(machine, &comm, moment);
        settle_thread(machine, comm.tid, FOREVER);
        *tid = comm.tid;
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        if (!record_parse_task(record, &task))
            return false;
        if (record->type == PERF_RECORD_FORK)
            apply_fork(machine, &task, record->misc & PERF_RECORD_MISC_FORK_EXEC, moment);
        settle_thread(machine, task.tid, record->type == PERF_RECORD_FORK ? FOREVER : moment);
        *tid = task.tid;
        return true;
    case PERF_RECORD_KSYMBOL:
        if (!record_parse_ksymbol(record, &ksymbol))
            return false;
        apply_ksymbol(machine, &ksymbol, moment);
        return true;
    default:
        if (record_parse_origin(record, &origin))
            *tid = origin.tid;
        return true;
    }
}

bool machine_apply(struct machine *machine, const struct record *record, uint64_t moment, const char **comm)
{
    pthread_mutex_lock(&machine->lock);
    const size_t image_count = image_set_count(machine->images);
    int32_t tid = -1;
    const bool whole = apply(machine, record, moment, &tid);
    machine->clutter += 1 + CLUTTER_OF_IMAGE * (image_set_count(machine->images) - image_count);
    *comm = current_thread(machine, tid)->comm;
    pthread_mutex_unlock(&machine->lock);
    return whole && !machine->excess;
}

const char *machine_excess(const struct machine *machine)
{
    return machine->excess;
}

const struct thread *machine_find_thread(struct machine *machine, int32_t tid, uint64_t moment)
{
    const struct thread *thread = recent_thread(machine, tid);
    if (!thread) {
        pthread_mutex_lock(&machine->lock);
        thread = current_thread(machine, tid);
        pthread_mutex_unlock(&machine->lock);
    }
    while (thread->landmark && thread->landmark->lifetime.from > moment)
        thread = thread->landmark;
    while (thread->lifetime.from > moment)
        thread = thread->earlier;
    return thread;
}

const struct mapping *machine_find_mapping(const struct address_space *space, uint64_t address,
                                           uint64_t moment)
{
    struct address_space *owned = (struct address_space *)(uintptr_t)space; /* it is const only to others */
    lock_maps(space);
    const struct mapping *mapping = address_space_find(owned, address, moment, &space->shard->adopted);
    unlock_maps(space);
    return mapping;
}

static uint64_t count_changes(const struct address_space *space, uint64_t moment)
{
    lock_maps(space);
    const uint64_t count = address_space_count_changes(space, moment);
    unlock_maps(space);
    return count;
}

uint64_t machine_count_map_changes(struct machine *machine, const struct address_space *space,
                                   uint64_t moment)
{
    return count_changes(space, moment) + count_changes(machine->kernel, moment);
}

const struct address_space *machine_kernel_space(const struct machine *machine)
{
    return machine->kernel;
}
