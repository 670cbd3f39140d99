/* What to record. */
#pragma once

#include "record/event/list.h"
#include "record/number_list.h"

enum call_graph_method {
    CALL_GRAPH_NONE,
    CALL_GRAPH_FRAME_POINTERS,
    CALL_GRAPH_STACK_DUMP,
    CALL_GRAPH_BRANCHES, /* the branch hardware keeps the user part */
    CALL_GRAPH_UNWOUND,  /* by the recorder, from stack copies that it does not keep */
};

struct call_graph {
    enum call_graph_method method;
    uint32_t dump_size; /* bytes of stack */
    uint16_t depth;     /* the most frames that the kernel walks; 0 for its own limit */
};

enum { DEFAULT_BRANCH_DEPTH = 32, LARGEST_BRANCH_DEPTH = 1024 };

enum { DELAY_UNTIL_ENABLED = -1 };

#define FREQUENCY_HIGHEST UINT64_MAX

/* Zeroed options sample the whole system. */
struct record_options {
    /* The target: the processes and threads if there are any; or else everything, if `all_cpus` or `cpus`
     * is set or there is no command; or else the command. */
    char **command; /* ends with NULL. The recording lasts as long as it runs. NULL if there is none */
    struct number_list processes;
    struct number_list threads;
    struct number_list cpus; /* empty for all */
    bool all_cpus;
    bool no_inherit;

    struct event_list events; /* empty for the default */
    uint64_t frequency;       /* at most one of these two is set */
    uint64_t period;
    struct call_graph call_graph;
    bool user_only;
    bool kernel_only;

    uint64_t branch_filter;                  /* as branch/filter.h has it; 0 for no branch stacks */
    size_t branch_depth;                     /* 0 for the source's own */
    const struct source_kind *branch_source; /* NULL for the first that is needed */
    const char *sysroot;                     /* where an emulated program's libraries are, or NULL */

    bool sample_addresses;
    bool sample_cpu;
    bool sample_period;
    bool sample_raw;
    bool context_switches;
    int64_t clock_offset; /* the recorder's time namespace adds this to `clock`, and the kernel does not */
    bool has_clock;
    int32_t clock;

    size_t ring_pages;   /* a power of two, or 0 for the default */
    size_t trace_pages;  /* the same, for the buffer of a trace */
    int64_t delay;       /* in milliseconds, or DELAY_UNTIL_ENABLED */
    const char *control; /* as --control takes it, or NULL */
};

static inline bool options_name_tasks(const struct record_options *options)
{
    return options->processes.count || options->threads.count;
}

static inline bool options_cover_system(const struct record_options *options)
{
    return !options_name_tasks(options) && (options->all_cpus || options->cpus.count || !options->command);
}

static inline bool options_follow_command(const struct record_options *options)
{
    return !options_name_tasks(options) && !options_cover_system(options);
}

/* Refuses what can be neither recorded nor counted. */
static inline bool options_check(const struct record_options *options, struct error *error)
{
    if (options->user_only && options->kernel_only)
        return fail(error, "--all-user and --all-kernel exclude each other");
    if (options->delay == DELAY_UNTIL_ENABLED && !options->control)
        return fail(error, "-D -1 never starts without --control");
    return true;
}
