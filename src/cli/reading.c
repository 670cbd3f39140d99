#include "cli/reading.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/huge_heap.h"
#include "cli/terminal.h"

static struct session_options settings = {
    .inlines = true,
    .images.demangle = true,
    .images.download = true,
    .show_progress = terminal_show_progress,
};

static struct filter_options filters;

static ARRAY(const char *) inputs;
static bool can_merge;

static bool parse_input(const char *value, struct error *error)
{
    ARRAY_FOR_EACH (input, &inputs)
        if (strcmp(value, "-") == 0 && strcmp(*input, "-") == 0)
            return fail(error, "standard input can be read only once");
    ARRAY_PUSH(&inputs, value);
    return true;
}

static const char *default_itrace = ITRACE_DEFAULT;
static struct itrace itrace;
static enum { TRACE_AS_DEFAULT, TRACE_AS_ASKED, TRACE_SKIPPED } trace_choice;

static bool parse_itrace(const char *value, struct error *error)
{
    trace_choice = value && *value ? TRACE_AS_ASKED : TRACE_AS_DEFAULT;
    return trace_choice == TRACE_AS_DEFAULT || itrace_parse(value, &itrace, error);
}

static bool skip_trace(const char *value, struct error *error)
{
    (void)value;
    (void)error;
    trace_choice = TRACE_SKIPPED;
    return true;
}

#define INPUT_OPTION                      \
    'i', "input", VALUE_REQUIRED, "FILE", \
        "the recording, or an archive; - is standard input (default: perf.data)", .parse = parse_input
#define FORCE_OPTION                                                                                      \
    'f', "force", .help = "trust other users' recordings and JIT maps, and lift the limits on expansion", \
                  .flag = &settings.images.force

const struct option reading_file_options[] = {{INPUT_OPTION}, {FORCE_OPTION}, {0}};

const struct option reading_options[] = {
    {INPUT_OPTION},
    {FORCE_OPTION},
    {0, "symfs", VALUE_REQUIRED, "DIR", "look for binaries under this root",
     .string = &settings.images.symfs},
    {0, "kallsyms", VALUE_REQUIRED, "FILE", "a copy of the recorded machine's /proc/kallsyms",
     .string = &settings.images.kallsyms},
    {'k', "vmlinux", VALUE_REQUIRED, "FILE", "the recorded kernel", .string = &settings.images.vmlinux},
    {0, "inline", .help = "show inlined functions; --no-inline does not", .flag = &settings.inlines},
    {0, "demangle", .help = "demangle C++ and Rust names; --no-demangle does not",
     .flag = &settings.images.demangle},
    {0, "itrace", VALUE_ATTACHED, "LETTERS",
     "samples to make from a trace: iN instructions, b branches, c calls, r returns, lN branch stacks, gN "
     "call chains, e errors",
     .parse = parse_itrace},
    {0, "no-itrace", .help = "decode no hardware trace", .parse = skip_trace},
    {0},
};

const struct option reading_filter_options[] = {
    {'c', "comms", VALUE_REQUIRED, "LIST", "only threads with these names", .string = &filters.comms},
    {'d', "dsos", VALUE_REQUIRED, "LIST", "only samples in these binaries", .string = &filters.dsos},
    {'S', "symbols", VALUE_REQUIRED, "LIST", "only samples in these functions", .string = &filters.symbols},
    {0, "pid", VALUE_REQUIRED, "LIST", "only these processes", .string = &filters.pids},
    {0, "tid", VALUE_REQUIRED, "LIST", "only these threads", .string = &filters.tids},
    {'C', "cpu", VALUE_REQUIRED, "LIST", "only these CPUs", .string = &filters.cpus},
    {0, "time", VALUE_REQUIRED, "RANGE", "only this time: START,STOP in seconds, or 10%/2, or 0%-10%",
     .string = &filters.time},
    {0, "branch-filter", VALUE_REQUIRED, "LIST",
     "only branches of any of these classes, such as cond,any_ret,u", .string = &filters.branches},
    {0},
};

bool reading_is_forced(void)
{
    return settings.images.force;
}

const struct filter_options *reading_filters(void)
{
    return &filters;
}

bool reading_input_was_given(void)
{
    return inputs.count > 0;
}

void reading_supply_input(const char *path)
{
    inputs.count = 0;
    ARRAY_PUSH(&inputs, path);
}

void reading_expect_live_input(void)
{
    settings.images.live = true;
}

void reading_want_only_header(void)
{
    settings.wants_only_header = true;
}

void reading_supply_binary(const char *path)
{
    settings.images.binary = path;
}

void reading_default_itrace(const char *letters)
{
    default_itrace = letters;
}

/* As in perf, a pipe on standard input comes before perf.data. */
const char *reading_input(void)
{
    if (inputs.count)
        return inputs.items[0];
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

void reading_add_input(const char *path)
{
    ARRAY_PUSH(&inputs, path);
}

void reading_allow_merging(void)
{
    can_merge = true;
}

bool reading_has_input(const char *path)
{
    for (size_t at = 1; at < inputs.count; at++)
        if (file_is_same(inputs.items[at], path))
            return true;
    return file_is_same(reading_input(), path);
}

static struct session *open_session(struct session_options options, struct notices *notices,
                                    struct error *error)
{
    if (trace_choice == TRACE_AS_DEFAULT && default_itrace && !parse_itrace(default_itrace, error))
        return NULL;
    options.itrace = trace_choice == TRACE_AS_ASKED ? &itrace : NULL;
    return session_open(&options, notices, error);
}

struct session *reading_open(const char *path, struct notices *notices, struct error *error)
{
    struct session_options options = settings;
    options.input = path;
    options.show_progress = NULL;
    return open_session(options, notices, error);
}

void reading_prepare_heap(void)
{
    enum { SMALL_SIZE = 1 << 20 }; /* so little is over before the workers contend for one heap */
    struct stat status;
    const bool is_small = inputs.count <= 1 && stat(reading_input(), &status) == 0 &&
                          S_ISREG(status.st_mode) && status.st_size < SMALL_SIZE;
    huge_heap_prepare(is_small ? HEAP_FOR_ALL_THREADS : HEAP_FOR_MAIN_THREAD);
}

bool reading_run(bool (*use)(struct session *session, const struct filter *filter, struct outcome *outcome),
                 struct outcome *outcome)
{
    if (inputs.count > 1 && !can_merge)
        return fail(&outcome->error, "-i was given %zu times, but only profiles and exports merge recordings",
                    inputs.count);
    settings.input = reading_input();
    settings.more_inputs = inputs.count ? inputs.items + 1 : NULL;
    settings.more_input_count = inputs.count ? inputs.count - 1 : 0;
    struct session *session = open_session(settings, outcome->notices, &outcome->error);
    if (!session)
        return false;
    struct filter *filter = filter_create(&filters, session_recording(session), &outcome->error);
    const bool succeeded = filter && use(session, filter, outcome);
    if (filter)
        filter_destroy(filter);
    session_close(session);
    return succeeded;
}
