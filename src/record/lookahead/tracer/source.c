#include "record/lookahead/tracer/source.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "branch/filter.h"
#include "perfdata/encode.h"
#include "record/existing.h"
#include "record/lookahead/choice.h"
#include "record/lookahead/tracer/tracer.h"
#include "record/plan.h"
#include "record/system.h"
#include "record/unwinding.h"

/* Chosen by the profile that they give BOLT: see bench/optimising.py. */
enum { LOOKAHEAD_DEFAULT_DEPTH = 64, LOOKAHEAD_DEFAULT_FREQUENCY = 1000 };

enum {
    SHORTEST_PERIOD = 10000, /* of the kernel's clock events */
    UNWOUND_STACK_SIZE = 32 << 10,
    LEAVING_MILLISECONDS = 2000,
};

/* The kernel reports tasks and maps through an event that takes no samples. The recording shows its records
 * and the tracer's as those of one event. */
struct lookahead_source {
    struct source source;
    const struct record_options *options;
    struct notices *notices;

    struct record_options sample_options;
    struct requested_event sample_request;
    struct plan plan;
    struct recording traced_description; /* the event as the tracer writes it */
    const struct recording *description; /* and as readers see it */
    struct unwinding *unwinding;         /* NULL without -g */
    struct sink *sink;                   /* the first stage */

    struct source *kernel; /* NULL where perf events are denied */
    struct record_options kernel_options;
    struct requested_event kernel_request;
    struct recording kernel_description;
    struct sink relabel;

    struct tracer_settings settings;
    struct conduit conduit;
    int32_t tracer; /* 0 before it starts and after it has ended */
    bool tracer_was_killed;
    uint8_t spare[RING_SPARE_SIZE];
};

static struct lookahead_source *lookahead_of(struct source *source)
{
    return CONTAINER_OF(source, struct lookahead_source, source);
}

static bool relabel_record(struct sink *sink, const struct record *record, struct error *error)
{
    const struct lookahead_source *lookahead = CONTAINER_OF(sink, struct lookahead_source, relabel);
    struct record relabelled = *record;
    relabelled.event = lookahead->settings.event;
    return sink_take(lookahead->sink, relabelled, error);
}

/* The pass ends after the tracer's records. */
static bool keep_pass_open(struct sink *sink, struct error *error)
{
    (void)sink;
    (void)error;
    return true;
}

/* Takes notices and the tracer's end, and returns the first message of another kind. */
static struct message receive(struct lookahead_source *lookahead, bool wait)
{
    struct message message = {.kind = MESSAGE_CLOSED};
    while (lookahead->tracer) {
        conduit_receive(&lookahead->conduit, wait, &message);
        if (message.kind == MESSAGE_NOTICE) {
            notice(lookahead->notices, "%s", message.text);
        } else if (message.kind == MESSAGE_CLOSED) {
            int status = 0;
            waitpid(lookahead->tracer, &status, 0);
            lookahead->tracer_was_killed = status != 0;
            lookahead->tracer = 0;
        } else if (message.kind != MESSAGE_HALF_FULL) {
            break;
        }
    }
    return message;
}

/* A tracer that is finishing a long write for the program is left to end by itself. */
static void end_tracer(struct lookahead_source *lookahead)
{
    struct pollfd watched = {.fd = lookahead->conduit.socket, .events = POLLIN};
    if (lookahead->tracer)
        shutdown(lookahead->conduit.socket, SHUT_WR);
    while (lookahead->tracer && poll(&watched, 1, LEAVING_MILLISECONDS) > 0)
        receive(lookahead, false);
    lookahead->tracer = 0;
}

/* Adds the event to both descriptions, with the ids that the kernel's records carry. */
static void describe_event(struct lookahead_source *lookahead, struct recording *description)
{
    struct event *draft = &lookahead->plan.items->event;
    if (lookahead->kernel) {
        ARRAY_FOR_EACH (id, &lookahead->kernel_description.events.items[0]->ids)
            ARRAY_PUSH(&draft->ids, *id);
    } else {
        ARRAY_PUSH(&draft->ids, 1);
    }
    plan_describe(&lookahead->plan, VIEW_OF_KERNEL, &lookahead->traced_description);
    plan_describe(&lookahead->plan, VIEW_OF_READERS, description);
    system_describe(description, lookahead->options);
    lookahead->description = description;
    lookahead->settings.event = lookahead->traced_description.events.items[0];
    lookahead->settings.period =
        MAX(draft->attr.freq ? SECOND / draft->attr.sample_freq : draft->attr.sample_period, SHORTEST_PERIOD);
}

static void announce(const struct lookahead_source *lookahead)
{
    const struct record_options *options = lookahead->options;
    if (!lookahead->kernel)
        notice(lookahead->notices, "perf_event_open is denied, so a timer and ptrace sample user space%s",
               options->branch_filter ? ", and branch stacks come from look-ahead" : "");
    else if (!options->branch_source)
        notice(lookahead->notices,
               "this machine has no branch hardware, so branch stacks come from look-ahead, "
               "in user space only");
}

static bool open_source(struct source *source, int32_t command, struct recording *description,
                        struct error *error)
{
    struct lookahead_source *lookahead = lookahead_of(source);
    lookahead->settings.command = command;
    struct source *kernel = lookahead->kernel;
    if (kernel && !kernel->operations->open(kernel, command, &lookahead->kernel_description, error))
        return false;
    describe_event(lookahead, description);
    if (!conduit_init(&lookahead->conduit, error))
        return false;
    lookahead->tracer = tracer_start(&lookahead->settings, &lookahead->conduit, error);
    if (!lookahead->tracer)
        return false;
    const struct message answer = receive(lookahead, true);
    if (answer.kind != MESSAGE_DONE) {
        fail(error, "%s",
             answer.kind == MESSAGE_FAILED ? answer.text : "the tracer was killed as it attached");
        return lookahead->kernel ? false
                                 : fail_in_context(error, "perf_event_open is denied, and ptrace fails too");
    }
    announce(lookahead);
    return true;
}

static void switch_sampling(struct source *source, bool on)
{
    struct lookahead_source *lookahead = lookahead_of(source);
    conduit_send(&lookahead->conduit, on ? MESSAGE_ENABLE : MESSAGE_DISABLE, "");
    receive(lookahead, true);
}

static bool start(struct source *source, struct sink *sink, struct error *error)
{
    struct lookahead_source *lookahead = lookahead_of(source);
    struct source *kernel = lookahead->kernel;
    if (plan_unwinds(&lookahead->plan)) {
        lookahead->unwinding = unwinding_create(sink, lookahead->description, source->program, error);
        if (!lookahead->unwinding)
            return false;
        sink = unwinding_sink(lookahead->unwinding);
    }
    lookahead->sink = sink;
    if (kernel ? !kernel->operations->start(kernel, &lookahead->relabel, error)
               : !existing_tasks(lookahead->settings.event, lookahead->options, sink, error))
        return false;
    if (!lookahead->options->delay)
        switch_sampling(source, true);
    return true;
}

static bool pass_on_records(struct lookahead_source *lookahead, struct error *error)
{
    const struct event *event = lookahead->settings.event;
    for (const uint8_t *data; (data = ring_next(&lookahead->conduit.ring, lookahead->spare));) {
        struct perf_event_header header;
        memcpy(&header, data, sizeof header);
        const size_t time = header.type == PERF_RECORD_SAMPLE
                                ? event->layout.sample_time
                                : (size_t)header.size - event->layout.trailer_time;
        const struct record record = {
            data, event, load_u64(data + time, ORDER_HOST), header.size, (uint16_t)header.type, header.misc};
        if (!sink_take(lookahead->sink, record, error))
            return false;
    }
    return true;
}

/* Takes only the samples that are older than the look at the kernel's rings, so that their maps come first.
 */
static bool make_pass(struct lookahead_source *lookahead, bool is_last, struct error *error)
{
    struct source *kernel = lookahead->kernel;
    ring_refresh(&lookahead->conduit.ring);
    if (kernel && !(is_last ? kernel->operations->finish
                            : kernel->operations->drain)(kernel, &lookahead->relabel, error))
        return false;
    return pass_on_records(lookahead, error) && lookahead->sink->end_pass(lookahead->sink, error) &&
           (!lookahead->tracer_was_killed || fail(error, "the tracer was killed"));
}

static bool drain(struct source *source, struct sink *sink, struct error *error)
{
    struct lookahead_source *lookahead = lookahead_of(source);
    (void)sink;
    if (make_pass(lookahead, false, error))
        return true;
    end_tracer(lookahead);
    return false;
}

static int descriptor(struct source *source)
{
    const struct lookahead_source *lookahead = lookahead_of(source);
    return lookahead->tracer ? lookahead->conduit.socket : -1;
}

static bool has_targets(struct source *source)
{
    struct lookahead_source *lookahead = lookahead_of(source);
    receive(lookahead, false);
    return lookahead->tracer;
}

static bool finish(struct source *source, struct sink *sink, struct error *error)
{
    struct lookahead_source *lookahead = lookahead_of(source);
    (void)sink;
    end_tracer(lookahead);
    const uint64_t lost = conduit_lost_count(&lookahead->conduit);
    AUTO_ENCODER struct encoder encoder = {.event = lookahead->settings.event};
    return (!lost || sink_take(lookahead->sink, encode_lost_samples(&encoder, lost), error)) &&
           make_pass(lookahead, true, error) &&
           (!lookahead->unwinding || unwinding_finish(lookahead->unwinding, error));
}

static uint64_t lost_count(struct source *source)
{
    const struct lookahead_source *lookahead = lookahead_of(source);
    struct source *kernel = lookahead->kernel;
    return conduit_lost_count(&lookahead->conduit) + (kernel ? kernel->operations->lost_count(kernel) : 0);
}

static void destroy(struct source *source)
{
    struct lookahead_source *lookahead = lookahead_of(source);
    end_tracer(lookahead);
    conduit_deinit(&lookahead->conduit);
    if (lookahead->kernel)
        lookahead->kernel->operations->destroy(lookahead->kernel);
    unwinding_destroy(lookahead->unwinding);
    recording_deinit(&lookahead->kernel_description);
    recording_deinit(&lookahead->traced_description);
    plan_deinit(&lookahead->plan);
    free(lookahead);
}

/* The user's options, for one user-space clock that is always on. The tracer does the switching. */
static bool plan_samples(struct lookahead_source *lookahead, struct error *error)
{
    static char name[] = "cpu-clock:u";
    struct record_options *options = &lookahead->sample_options;
    struct requested_event *request = &lookahead->sample_request;
    *options = *lookahead->options;
    if (options->events.count)
        *request = options->events.items[0];
    *request = (struct requested_event){
        .name = request->name_given ? request->name : name,
        .attr = {.type = PERF_TYPE_SOFTWARE,
                 .config = PERF_COUNT_SW_CPU_CLOCK,
                 .freq = request->attr.freq,
                 .sample_period = request->attr.sample_period,
                 .exclude_kernel = true,
                 .exclude_hv = true},
        .privilege_given = true,
        .period_given = request->period_given,
        .call_graph = request->call_graph,
    };
    options->events = (struct event_list){.items = request, .count = 1};
    options->delay = 0;
    options->control = NULL;
    options->sample_period = true;
    if (options->branch_filter)
        options->branch_filter =
            (options->branch_filter & ~(uint64_t)BRANCH_PRIVILEGE_BITS) | PERF_SAMPLE_BRANCH_USER;
    if (!options->frequency && !options->period)
        options->frequency = LOOKAHEAD_DEFAULT_FREQUENCY;
    if (!plan_init(&lookahead->plan, options, lookahead->notices, error))
        return false;
    if (plan_unwinds(&lookahead->plan))
        lookahead->plan.items->event.attr.sample_stack_user = UNWOUND_STACK_SIZE;
    return true;
}

/* The same for an event that never fires. Stack dumps make it report data maps too. */
static bool create_side_band(struct lookahead_source *lookahead, struct error *error)
{
    struct record_options *options = &lookahead->kernel_options;
    struct requested_event *request = &lookahead->kernel_request;
    *request = lookahead->sample_request;
    request->attr.config = PERF_COUNT_SW_DUMMY;
    request->call_graph = NULL;
    *options = lookahead->sample_options;
    options->events.items = request;
    options->branch_filter = 0;
    options->branch_depth = 0;
    options->call_graph = (struct call_graph){
        .method = lookahead->plan.items->event.attr.mmap_data ? CALL_GRAPH_STACK_DUMP : CALL_GRAPH_NONE};
    lookahead->kernel = hardware_source.create(options, lookahead->notices, error);
    return lookahead->kernel;
}

struct source *tracer_source_create(const struct record_options *options, struct notices *notices,
                                    struct error *error)
{
    static const struct source_operations operations = {
        open_source, start, drain, descriptor, has_targets, switch_sampling, finish, lost_count, destroy,
    };
    struct lookahead_source *lookahead = NEW(struct lookahead_source);
    lookahead->source.operations = &operations;
    lookahead->options = options;
    lookahead->notices = notices;
    lookahead->kernel_description.order = lookahead->traced_description.order = ORDER_HOST;
    lookahead->relabel = (struct sink){.take = relabel_record, .end_pass = keep_pass_open};
    lookahead->conduit = (struct conduit){.socket = -1, .far_socket = -1};
    lookahead->settings = (struct tracer_settings){
        .options = options,
        .depth = options->branch_depth ? options->branch_depth : LOOKAHEAD_DEFAULT_DEPTH,
        .polls = perf_events_are_denied(),
    };
    if (plan_samples(lookahead, error) && (lookahead->settings.polls || create_side_band(lookahead, error)))
        return &lookahead->source;
    destroy(&lookahead->source);
    return NULL;
}
