/* Joins the workers' parts into one sorted call tree. */
#include "base/bucket_sort.h"
#include "base/sort.h"
#include "base/workers.h"
#include "profile/tree/call_tree_part.h"

/* A worker's frame or thread, and where its final number goes. */
struct candidate {
    union {
        struct tree_frame frame;
        struct tree_thread thread;
    };
    uint32_t *number;
};

/* A worker's part, and what its numbers become in the whole. */
struct source {
    struct call_tree_part *part;
    ARRAY(struct candidate) named; /* its places as frames, in order */
    struct arena names;
    uint32_t *frames;       /* by place */
    uint32_t *threads;      /* by thread */
    uint32_t *next_sibling; /* by node; 0 after the last */
};

/* A step of one worker's stacks that has yet to become a node. */
struct shoot {
    struct tree_node wanted;
    uint32_t node;
    uint32_t position;
    const struct source *source;
};

struct merge {
    struct job job;
    struct call_tree *tree;
    ARRAY(struct source) sources;
    ARRAY(struct shoot) shoots; /* the next is last */
    ARRAY(struct shoot) alike;  /* those that make the newest node */
};

static const char *name_of(const struct place *place, struct arena *names)
{
    if (place->symbol)
        return symbol_name(place->image, place->symbol);
    if (!place->image)
        return "[unknown]";
    if (place->image->kind == IMAGE_JIT) /* without the process's id, so that it matches between runs */
        return "[JIT]";
    if (place->image->short_name[0] == '[')
        return place->image->short_name;
    AUTO_FREE char *name = string_format("[%s]", place->image->short_name);
    return arena_copy_string(names, name);
}

static enum code_kind kind_of(const struct place *place)
{
    if (!place->image)
        return CODE_UNKNOWN;
    if (place->mode == MODE_KERNEL || place->mode == MODE_GUEST_KERNEL)
        return CODE_KERNEL;
    return place->image->kind == IMAGE_JIT ? CODE_JIT : CODE_USER;
}

static struct tree_frame frame_of(const struct place *place, enum tree_detail detail, struct arena *names)
{
    const bool has_image = detail >= (kind_of(place) == CODE_JIT ? DETAIL_BINARIES : DETAIL_FILES);
    return (struct tree_frame){
        .name = name_of(place, names),
        .kind = kind_of(place),
        .has_symbol = place->symbol != NULL,
        .inlined = detail != DETAIL_NAMES && place->inlined,
        .image = has_image ? place->image : NULL,
        .file = place->line ? place->line->file : NULL,
        .line = place->line ? place->line->line : 0,
    };
}

static bool frame_before(const struct candidate *first, const struct candidate *second)
{
    const struct tree_frame *a = &first->frame;
    const struct tree_frame *b = &second->frame;
    int order = a->name == b->name ? 0 : strcmp(a->name, b->name);
    order = order ? order : compare_image_indexes(a->image, b->image);
    order = order ? order : strcmp(a->file ? a->file : "", b->file ? b->file : "");
    order = order ? order : COMPARE(a->line, b->line);
    order = order ? order : COMPARE(a->inlined, b->inlined);
    order = order ? order : COMPARE(b->has_symbol, a->has_symbol);
    return order ? order < 0 : a->kind < b->kind;
}

static bool thread_before(const struct candidate *first, const struct candidate *second)
{
    const struct tree_thread *a = &first->thread;
    const struct tree_thread *b = &second->thread;
    int order = COMPARE(a->event->index, b->event->index);
    order = order ? order : COMPARE(a->pid, b->pid);
    order = order ? order : COMPARE(a->tid, b->tid);
    return (order ? order : strcmp(a->name, b->name)) < 0;
}

DEFINE_SORT(sort_frames, struct candidate, frame_before);
DEFINE_SORT(sort_threads, struct candidate, thread_before);

static void name_frames(struct source *source)
{
    const struct call_tree_part *part = source->part;
    uint32_t *number = source->frames = NEW_ARRAY(uint32_t, part->places.count);
    ARRAY_FOR_EACH (place, &part->places)
        ARRAY_PUSH(&source->named,
                   (struct candidate){.frame = frame_of(&place->key, part->detail, &source->names),
                                      .number = number++});
    sort_frames(source->named.items, source->named.count);
}

static void merge_frames(struct merge *merge)
{
    struct call_tree *tree = merge->tree;
    ARRAY(struct candidate) all = {0};
    ARRAY_FOR_EACH (source, &merge->sources)
        ARRAY_FOR_EACH (candidate, &source->named)
            ARRAY_PUSH(&all, *candidate);
    sort_frames(all.items, all.count);
    ARRAY_FOR_EACH (candidate, &all) {
        if (candidate == all.items || frame_before(candidate - 1, candidate)) {
            if (!candidate->frame.has_symbol)
                candidate->frame.name = arena_copy_string(&tree->names, candidate->frame.name);
            ARRAY_PUSH(&tree->frames, candidate->frame);
        }
        *candidate->number = (uint32_t)tree->frames.count - 1;
    }
    ARRAY_FREE(&all);
}

static void merge_threads(struct merge *merge)
{
    struct call_tree *tree = merge->tree;
    ARRAY(struct candidate) all = {0};
    ARRAY_FOR_EACH (source, &merge->sources) {
        uint32_t *number = source->threads = NEW_ARRAY(uint32_t, source->part->threads.count);
        ARRAY_FOR_EACH (thread, &source->part->threads)
            ARRAY_PUSH(&all, (struct candidate){.thread = thread->key, .number = number++});
    }
    sort_threads(all.items, all.count);
    ARRAY_FOR_EACH (candidate, &all) {
        if (candidate == all.items || thread_before(candidate - 1, candidate))
            ARRAY_PUSH(&tree->threads, candidate->thread);
        *candidate->number = (uint32_t)tree->threads.count - 1;
    }
    ARRAY_FREE(&all);
}

static void link_children(struct source *source)
{
    struct stack_tree *stacks = &source->part->stacks;
    stack_tree_end_adding(stacks);
    source->part->merged = NEW_ARRAY(uint32_t, stacks->nodes.count);
    source->next_sibling = NEW_ARRAY(uint32_t, stacks->nodes.count);
    for (uint32_t at = 1; at < stacks->nodes.count; at++) {
        struct stack_node *parent = &stacks->nodes.items[stacks->nodes.items[at].parent];
        source->next_sibling[at] = parent->first_child;
        parent->first_child = at;
    }
}

/* Counts a worker's leaf at the newest node. */
static void end_stack(struct call_tree *tree, const struct source *source, uint32_t leaf, uint32_t thread)
{
    const uint32_t node = (uint32_t)tree->nodes.count - 1;
    if (!tree->stacks.count || ARRAY_LAST(&tree->stacks).node != node)
        ARRAY_PUSH(&tree->stacks, (struct tree_stack){.node = node, .thread = thread});
    sum_add(&ARRAY_LAST(&tree->stacks).sum, source->part->stacks.nodes.items[leaf].sum);
    source->part->merged[leaf] = (uint32_t)tree->stacks.count - 1;
}

/* Takes a shoot that lacks only its label. */
static inline void add_shoot(struct merge *merge, struct shoot shoot, uint32_t thread)
{
    const struct source *source = shoot.source;
    const uint32_t step = source->part->stacks.nodes.items[shoot.node].steps[shoot.position];
    if (step == STEP_SAMPLED) {
        end_stack(merge->tree, source, shoot.node, thread);
        return;
    }
    if (shoot.wanted.depth)
        shoot.wanted.label = source->frames[step];
    else
        shoot.wanted.label = source->part->shares_nodes ? 0 : source->threads[step];
    ARRAY_PUSH(&merge->shoots, shoot);
}

/* The same, for one that may stand just past its node's last step. */
static inline void add_shoots(struct merge *merge, struct shoot shoot, uint32_t thread)
{
    const struct stack_node *node = &shoot.source->part->stacks.nodes.items[shoot.node];
    if (shoot.position < node->length) {
        add_shoot(merge, shoot, thread);
        return;
    }
    shoot.position = 0;
    for (shoot.node = node->first_child; shoot.node; shoot.node = shoot.source->next_sibling[shoot.node])
        add_shoot(merge, shoot, thread);
}

static bool shoot_before(const struct shoot *a, const struct shoot *b)
{
    return a->wanted.label > b->wanted.label;
}

DEFINE_SORT(sort_shoots, struct shoot, shoot_before);

/* Moves the next shoots to `alike`, and returns the node that they all want. */
static struct tree_node take_alike(struct merge *merge)
{
    const struct tree_node wanted = ARRAY_LAST(&merge->shoots).wanted;
    merge->alike.count = 0;
    while (merge->shoots.count && ARRAY_LAST(&merge->shoots).wanted.label == wanted.label &&
           ARRAY_LAST(&merge->shoots).wanted.depth == wanted.depth)
        ARRAY_PUSH(&merge->alike, merge->shoots.items[--merge->shoots.count]);
    return wanted;
}

/* It lacks its label. */
static inline struct tree_node child_of_newest(const struct call_tree *tree)
{
    return (struct tree_node){.depth = ARRAY_LAST(&tree->nodes).depth + 1,
                              .parent = (uint32_t)tree->nodes.count - 1};
}

/* Adds the rest of a run of steps that no other stack has. */
static void follow_alone(struct call_tree *tree, struct shoot *shoot)
{
    const struct stack_node *run = &shoot->source->part->stacks.nodes.items[shoot->node];
    while (shoot->position + 1 < run->length && run->steps[shoot->position + 1] != STEP_SAMPLED) {
        struct tree_node node = child_of_newest(tree);
        node.label = shoot->source->frames[run->steps[++shoot->position]];
        ARRAY_PUSH(&tree->nodes, node);
    }
}

/* Walks all the workers' trees in step, depth first. */
static void merge_nodes(struct merge *merge)
{
    ARRAY_FOR_EACH (source, &merge->sources)
        add_shoots(merge, (struct shoot){.source = source}, 0);
    for (uint32_t thread = 0, sorted = 0; merge->shoots.count;) {
        sort_shoots(merge->shoots.items + sorted, merge->shoots.count - sorted);
        struct tree_node node = take_alike(merge);
        if (!node.depth) {
            node.parent = (uint32_t)merge->tree->nodes.count;
            thread = node.label;
        }
        ARRAY_PUSH(&merge->tree->nodes, node);
        if (merge->alike.count == 1)
            follow_alone(merge->tree, merge->alike.items);
        sorted = (uint32_t)merge->shoots.count;
        const struct tree_node child = child_of_newest(merge->tree);
        ARRAY_FOR_EACH (shoot, &merge->alike)
            add_shoots(merge, (struct shoot){child, shoot->node, shoot->position + 1, shoot->source}, thread);
    }
}

/* A worker's share, with the numbers of the whole. */
struct claim {
    uint32_t stack; /* as of all threads together */
    uint32_t thread;
    uint32_t source;
    uint32_t share;
};

static inline size_t stack_of(const struct claim *claim)
{
    return claim->stack;
}

static inline size_t thread_of(const struct claim *claim)
{
    return claim->thread;
}

DEFINE_BUCKET_SORT(sort_by_stack, struct claim, stack_of);
DEFINE_BUCKET_SORT(sort_by_thread, struct claim, thread_of);

/* Returns them by thread and then by stack. */
static struct claim *list_claims(const struct merge *merge, size_t count)
{
    struct claim *claims = NEW_ARRAY(struct claim, count);
    struct claim *next = claims;
    for (uint32_t number = 0; number < merge->sources.count; number++) {
        const struct source *source = &merge->sources.items[number];
        const struct call_tree_part *part = source->part;
        for (uint32_t at = 0; at < part->shares.count; at++) {
            const uint64_t key = part->shares.items[at].key;
            *next++ = (struct claim){part->merged[(uint32_t)key], source->threads[key >> 32], number, at};
        }
    }
    AUTO_FREE struct claim *by_stack = NEW_ARRAY(struct claim, count);
    sort_by_stack(by_stack, claims, count, merge->tree->stacks.count);
    sort_by_thread(claims, by_stack, count, merge->tree->threads.count);
    return claims;
}

/* Replaces the stacks of all threads together by those of each. */
static void share_out(struct merge *merge)
{
    struct call_tree *tree = merge->tree;
    size_t count = 0;
    ARRAY_FOR_EACH (source, &merge->sources)
        count += source->part->shares.count;
    AUTO_FREE struct claim *claims = list_claims(merge, count);
    ARRAY_FOR_EACH (source, &merge->sources)
        source->part->merged =
            memory_resize(source->part->merged, source->part->shares.count, sizeof(uint32_t));
    AUTO_FREE struct tree_stack *joint = tree->stacks.items;
    memset(&tree->stacks, 0, sizeof tree->stacks);
    ARRAY_RESERVE(&tree->stacks, count);
    for (const struct claim *claim = claims; claim != claims + count; claim++) {
        if (claim == claims || claim->thread != claim[-1].thread || claim->stack != claim[-1].stack)
            ARRAY_PUSH(&tree->stacks,
                       (struct tree_stack){.node = joint[claim->stack].node, .thread = claim->thread});
        const struct call_tree_part *part = merge->sources.items[claim->source].part;
        sum_add(&ARRAY_LAST(&tree->stacks).sum, part->shares.items[claim->share].sum);
        part->merged[claim->share] = (uint32_t)tree->stacks.count - 1;
    }
}

/* What each part can do by itself. */
static void prepare(struct job *job, size_t index)
{
    struct source *source = &CONTAINER_OF(job, struct merge, job)->sources.items[index];
    name_frames(source);
    link_children(source);
}

void call_tree_merge(struct call_tree *tree, struct call_tree_part *const *parts, size_t count)
{
    struct merge merge = {.job.run = prepare, .tree = tree};
    for (size_t at = 0; at < count; at++)
        ARRAY_PUSH(&merge.sources, (struct source){.part = parts[at]});
    workers_run(&merge.job, count);
    merge_frames(&merge);
    merge_threads(&merge);
    merge_nodes(&merge);
    if (parts[0]->shares_nodes)
        share_out(&merge);
    ARRAY_FOR_EACH (source, &merge.sources) {
        arena_deinit(&source->names);
        ARRAY_FREE(&source->named);
        free(source->frames);
        free(source->threads);
        free(source->next_sibling);
    }
    ARRAY_FREE(&merge.sources);
    ARRAY_FREE(&merge.shoots);
    ARRAY_FREE(&merge.alike);
}

size_t call_tree_find_function(const struct call_tree *tree, const struct image *image,
                               const struct symbol *symbol)
{
    const struct tree_frame *frames = tree->frames.items;
    const char *name = symbol_name(image, symbol);
    size_t found = tree->frames.count;
    for (size_t at = PARTITION_POINT(first, tree->frames.count, strcmp(frames[first].name, name) < 0);
         at < tree->frames.count && strcmp(frames[at].name, name) == 0; at++) {
        if (frames[at].kind == CODE_JIT && image->kind == IMAGE_JIT)
            return at;
        if (frames[at].inlined || !frames[at].image)
            continue;
        if (frames[at].image == image)
            return at;
        if (strcmp(frames[at].image->short_name, image->short_name) == 0)
            found = at;
    }
    return found;
}
