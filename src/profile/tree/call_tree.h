/*
 * Every distinct call stack of a recording, as one tree that grows from the threads to the sampled functions.
 * It is sorted by name, so it is the same for any number of workers. It must not outlive the session.
 */
#pragma once

#include "base/arena.h"
#include "profile/sum.h"
#include "resolve/session.h"

/* What tells frames apart. Each includes those before it. Members that it leaves out are zero. */
enum tree_detail {
    DETAIL_NAMES,
    DETAIL_FILES, /* as the next, but JIT code has no image, and so adds up across processes */
    DETAIL_BINARIES,
    DETAIL_LINES,
};

enum code_kind { CODE_USER, CODE_KERNEL, CODE_JIT, CODE_UNKNOWN };

struct call_tree_options {
    const struct event *event; /* the only one to keep, or NULL */
    enum tree_detail detail;

    /* Keeps threads of one name apart. They may be thousands that do the same, so they share the nodes: the
     * tree has one root, whose label means nothing. */
    bool thread_ids;
    bool timeline;
};

struct tree_frame {
    const char *name; /* without a symbol: the binary's name in brackets, or "[unknown]" */
    enum code_kind kind;
    bool has_symbol;
    bool inlined;              /* these two need DETAIL_FILES */
    const struct image *image; /* NULL where nothing was mapped */
    const char *file;          /* these two need DETAIL_LINES; NULL and 0 where unknown */
    uint32_t line;
};

/* One event's samples in one thread, while that had one name. */
struct tree_thread {
    const struct event *event;
    const char *name;
    int32_t pid;
    int32_t tid;
};

struct tree_node {
    uint32_t depth;  /* 0 for a thread, and always below MOST_STEPS */
    uint32_t parent; /* of a thread, itself */
    uint32_t label;  /* an index into `threads` at depth 0, and otherwise into `frames` */
};

/* The samples that one thread took at one node, which is never at depth 0. */
struct tree_stack {
    uint32_t node;
    uint32_t thread;
    struct sum sum;
};

struct tree_sample {
    uint64_t time;
    uint64_t period;
    uint32_t stack;
    uint32_t thread;
};

/* A zeroed tree is empty. */
struct call_tree {
    ARRAY(struct tree_frame) frames;
    ARRAY(struct tree_thread) threads;  /* by event, pid, tid and name */
    ARRAY(struct tree_node) nodes;      /* each is directly followed by its descendants */
    ARRAY(struct tree_stack) stacks;    /* by thread and then by node */
    ARRAY(struct tree_sample) timeline; /* by thread and then by time; empty unless it was asked for */
    struct arena names;
};

void call_tree_deinit(struct call_tree *tree);

#define AUTO_CALL_TREE __attribute__((cleanup(call_tree_deinit)))

/* Reads the session to its end. A stack that lacks the sampled function gets it as one more frame. */
bool call_tree_read(struct call_tree *tree, struct session *session, const struct filter *filter,
                    const struct call_tree_options *options, struct error *error);

/* The index of a function's frame, which among merged recordings may be of another build; or else the number
 * of frames. Needs DETAIL_FILES. */
size_t call_tree_find_function(const struct call_tree *tree, const struct image *image,
                               const struct symbol *symbol);

/* Whether more than one event has samples. */
static inline bool call_tree_has_many_events(const struct call_tree *tree)
{
    return tree->threads.count && tree->threads.items[0].event != ARRAY_LAST(&tree->threads).event;
}

static inline const char *call_tree_name(const struct call_tree *tree, const struct tree_node *node)
{
    return node->depth ? tree->frames.items[node->label].name : tree->threads.items[node->label].name;
}
