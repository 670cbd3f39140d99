/* The kernel's perf events as a source of records. Any branches come from the hardware. */
#include "perfdata/encode.h"
#include "record/branch_sieve.h"
#include "record/describe.h"
#include "record/event/tracefs.h"
#include "record/existing.h"
#include "record/sampler.h"
#include "record/source.h"
#include "record/system.h"
#include "record/unwinding.h"

struct kernel_source {
    struct source source;
    const struct record_options *options;
    struct notices *notices;
    struct recording *description;
    int32_t command;
    struct plan plan;
    struct recording opened; /* only the events, as the kernel sees them */
    struct sampler *sampler;
    struct unwinding *unwinding; /* NULL where no event needs it */
    struct branch_sieve *sieve;  /* the same */
};

static struct kernel_source *kernel_of(struct source *source)
{
    return CONTAINER_OF(source, struct kernel_source, source);
}

static bool describe(const struct kernel_source *kernel, struct error *error)
{
    struct recording *description = kernel->description;
    plan_describe(&kernel->plan, VIEW_OF_READERS, description);
    system_describe(description, kernel->options);
    AUTO_TEXT struct text data = {0};
    if (!tracefs_tracing_data(&kernel->options->events, &data, error))
        return false;
    describe_feature(description, FEATURE_TRACING_DATA, &data);
    return true;
}

static bool open_events(struct source *source, int32_t command, struct recording *description,
                        struct error *error)
{
    struct kernel_source *kernel = kernel_of(source);
    kernel->command = command;
    kernel->description = description;
    kernel->opened.order = ORDER_HOST;
    kernel->sampler =
        sampler_create(&kernel->plan, kernel->options, command, &kernel->opened, kernel->notices, error);
    return kernel->sampler && describe(kernel, error);
}

static bool describe_existing(const struct kernel_source *kernel, struct sink *sink, struct error *error)
{
    const struct event *tracking = kernel->description->events.items[0];
    bool samples_kernel = false;
    ARRAY_FOR_EACH (event, &kernel->description->events) {
        tracking = (*event)->attr.mmap ? *event : tracking;
        samples_kernel |= !(*event)->attr.exclude_kernel;
    }
    bool is_hidden;
    if (!existing_kernel(tracking, sink, &is_hidden, error))
        return false;
    if (is_hidden && samples_kernel)
        notice(kernel->notices, "the kernel hides its addresses, so its samples will have no names; run as "
                                "root, with kernel.kptr_restrict below 2");
    if (!options_follow_command(kernel->options))
        return existing_tasks(tracking, kernel->options, sink, error);

    /* Sampling starts a moment before exec renames the process. */
    AUTO_ENCODER struct encoder encoder = {.event = tracking};
    const struct comm_record comm = {kernel->command, kernel->command, .name = "bough-exec"};
    return sink_take(sink, encode_comm(&encoder, &comm), error);
}

static struct sink *first_stage(const struct kernel_source *kernel, struct sink *sink)
{
    if (kernel->sieve)
        return branch_sieve_sink(kernel->sieve);
    return kernel->unwinding ? unwinding_sink(kernel->unwinding) : sink;
}

static void add_sieve(struct kernel_source *kernel, struct sink *sink)
{
    const size_t depth = kernel->options->branch_depth;
    ARRAY_FOR_EACH (planned, &kernel->plan) {
        if (!planned->branch_remainder && !depth)
            continue;
        if (!kernel->sieve)
            kernel->sieve = branch_sieve_create(first_stage(kernel, sink), kernel->description,
                                                kernel->source.program, depth);
        branch_sieve_set(kernel->sieve, planned->event.index, planned->branch_remainder);
    }
}

static bool start(struct source *source, struct sink *sink, struct error *error)
{
    struct kernel_source *kernel = kernel_of(source);
    if (plan_unwinds(&kernel->plan)) {
        kernel->unwinding = unwinding_create(sink, kernel->description, source->program, error);
        if (!kernel->unwinding)
            return false;
        system_ask_for_prompt_waking();
    }
    system_ask_for_priority();
    add_sieve(kernel, sink);
    if (!sampler_describe_trace(kernel->sampler, kernel->options->events.sysfs, sink, error))
        return false;
    /* Tracking starts before /proc is read, so that no map falls between the two. */
    const bool has_tracker = ARRAY_LAST(&kernel->plan).is_tracker;
    sampler_start(kernel->sampler, has_tracker ? PART_TRACKING : PART_SAMPLING);
    if (!describe_existing(kernel, first_stage(kernel, sink), error))
        return false;
    if (has_tracker && !kernel->options->delay)
        sampler_start(kernel->sampler, PART_SAMPLING);
    return true;
}

static bool drain(struct source *source, struct sink *sink, struct error *error)
{
    const struct kernel_source *kernel = kernel_of(source);
    if (sampler_drain(kernel->sampler, first_stage(kernel, sink), error))
        return true;
    sampler_switch(kernel->sampler, PART_TRACKING | PART_SAMPLING, false);
    return false;
}

static int descriptor(struct source *source)
{
    return sampler_descriptor(kernel_of(source)->sampler);
}

static bool has_targets(struct source *source)
{
    return sampler_has_targets(kernel_of(source)->sampler);
}

static void switch_sampling(struct source *source, bool on)
{
    sampler_switch(kernel_of(source)->sampler, PART_SAMPLING, on);
}

static bool finish(struct source *source, struct sink *sink, struct error *error)
{
    const struct kernel_source *kernel = kernel_of(source);
    return sampler_finish(kernel->sampler, first_stage(kernel, sink), error) &&
           (!kernel->sieve || branch_sieve_finish(kernel->sieve, kernel->notices, error)) &&
           (!kernel->unwinding || unwinding_finish(kernel->unwinding, error));
}

static uint64_t lost_count(struct source *source)
{
    return sampler_lost_count(kernel_of(source)->sampler);
}

static void destroy(struct source *source)
{
    struct kernel_source *kernel = kernel_of(source);
    branch_sieve_destroy(kernel->sieve);
    unwinding_destroy(kernel->unwinding);
    sampler_destroy(kernel->sampler);
    recording_deinit(&kernel->opened);
    plan_deinit(&kernel->plan);
    free(kernel);
}

static struct source *create(const struct record_options *options, struct notices *notices,
                             struct error *error)
{
    static const struct source_operations operations = {
        open_events, start, drain, descriptor, has_targets, switch_sampling, finish, lost_count, destroy,
    };
    struct kernel_source *kernel = NEW(struct kernel_source);
    *kernel = (struct kernel_source){{.operations = &operations}, .options = options, .notices = notices};
    if (plan_init(&kernel->plan, options, notices, error))
        return &kernel->source;
    destroy(&kernel->source);
    return NULL;
}

const struct source_kind hardware_source = {.origin = "branches from hardware", .create = create};
