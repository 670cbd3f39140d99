#include "record/plan.h"

#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <sys/utsname.h>

#include "record/branch_mode.h"
#include "record/cs_etm.h"
#include "record/plan_edits.h"
#include "record/system.h"
#include "unwind/unwinder.h"

enum { DEFAULT_FREQUENCY = 4000, DEFAULT_DUMP_SIZE = 8192, LARGEST_DUMP_SIZE = 65528, MOST_PRECISE = 3 };

/* Those of this very program's architecture, which uname() may not name. */
static uint64_t host_user_registers(void)
{
    extern const ElfW(Ehdr) __ehdr_start;
    const struct arch *arch = arch_from_elf(__ehdr_start.e_machine, sizeof(void *));
    return arch ? arch->user_registers : 0;
}

static const struct requested_event default_request = {
    .attr = {.type = PERF_TYPE_HARDWARE,
             .config = PERF_COUNT_HW_CPU_CYCLES,
             .precise_ip = MOST_PRECISE,
             .exclude_guest = true},
    .most_precise = true,
};

static const struct requested_event tracker_request = {
    .attr = {.type = PERF_TYPE_SOFTWARE,
             .config = PERF_COUNT_SW_DUMMY,
             .sample_period = 1,
             .exclude_kernel = true,
             .exclude_hv = true},
    .privilege_given = true,
    .period_given = true,
};

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && strncmp(text, word, length) == 0;
}

bool call_graph_parse(struct call_graph *call_graph, const char *text, struct error *error)
{
    const size_t length = strcspn(text, ",");
    unsigned long number = 0;
    if (text[length]) {
        char *end;
        number = strtoul(text + length + 1, &end, 0);
        if (*end || !number || number > LARGEST_DUMP_SIZE)
            return fail(error, "'%s' is not a number from 1 to %d", text + length + 1, LARGEST_DUMP_SIZE);
    }
    if (is_word(text, length, "fp"))
        *call_graph = (struct call_graph){CALL_GRAPH_FRAME_POINTERS, .depth = (uint16_t)number};
    else if (is_word(text, length, "dwarf") && host_user_registers())
        *call_graph = (struct call_graph){
            CALL_GRAPH_STACK_DUMP, .dump_size = number ? ((uint32_t)number + 7) & ~7U : DEFAULT_DUMP_SIZE};
    else if (strcmp(text, "lbr") == 0)
        *call_graph = (struct call_graph){.method = CALL_GRAPH_BRANCHES};
    else if (strcmp(text, "no") == 0)
        *call_graph = (struct call_graph){0};
    else
        return fail(error, "the call graph method '%s' is not supported; use fp, dwarf[,SIZE] or lbr", text);
    return true;
}

static void set_rate(struct planned_event *planned, const struct record_options *options,
                     struct notices *notices)
{
    struct perf_event_attr *attr = &planned->event.attr;
    if (!planned->request->period_given) {
        const bool samples_each = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
        attr->freq = !options->period && (options->frequency || !samples_each);
        attr->sample_period = MAX(options->period, 1);
        if (attr->freq)
            attr->sample_freq = options->frequency ? options->frequency : DEFAULT_FREQUENCY;
    }
    const uint64_t limit = (uint64_t)system_setting("perf_event_max_sample_rate", INT32_MAX);
    if (attr->freq && attr->sample_freq > limit) {
        if (attr->sample_freq != FREQUENCY_HIGHEST)
            notice(notices,
                   "sampling at %" PRIu64 " Hz, the limit that kernel.perf_event_max_sample_rate sets",
                   limit);
        attr->sample_freq = limit;
    }
    /* With a fixed period and this field, the kernel samples every hit of a software event. */
    if (attr->freq || options->sample_period ||
        (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
        attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void set_call_graph(struct perf_event_attr *attr, const struct call_graph *call_graph)
{
    if (call_graph->method == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (!attr->sample_max_stack)
        attr->sample_max_stack = call_graph->depth;
    if (call_graph->method == CALL_GRAPH_BRANCHES) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = BRANCH_MODE_CALL_STACK;
    }
    if (call_graph->method == CALL_GRAPH_STACK_DUMP) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = host_user_registers();
        attr->sample_stack_user = call_graph->dump_size;
        attr->exclude_callchain_user = true;
    }
}

/* The kernel's own chain stays, to continue stacks that go beyond the copy. ring_sizing.h sizes that. */
static void set_unwinding(struct planned_event *planned, struct notices *notices)
{
    struct utsname host = {0};
    uname(&host);
    struct perf_event_attr *attr = &planned->event.attr;
    attr->sample_regs_user = unwind_register_mask(arch_from_machine_name(host.machine));
    planned->is_unwound = attr->sample_regs_user;
    if (planned->is_unwound) /* the time chooses among a process's maps */
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_TIME;
    else
        notice(notices, "stacks cannot be unwound on %s, so -g follows frame pointers", host.machine);
}

static void set_fields(struct planned_event *planned, const struct record_options *options)
{
    struct perf_event_attr *attr = &planned->event.attr;
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    if (planned->request->time != SWITCH_OFF)
        attr->sample_type |= PERF_SAMPLE_TIME;
    if (options->sample_cpu || options->cpus.count || options_cover_system(options))
        attr->sample_type |= PERF_SAMPLE_CPU;
    if (options->sample_addresses)
        attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
    if (options->sample_raw || attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_CPU;
    if (options->branch_filter && !planned->is_tracker) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = options->branch_filter;
    }
    attr->sample_id_all = true;
    attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
    attr->use_clockid = options->has_clock;
    attr->clockid = options->clock;
}

static bool inherits_by_default(const struct record_options *options)
{
    return !options->no_inherit && (options->processes.count || options_follow_command(options));
}

static void set_scope(struct planned_event *planned, const struct record_options *options)
{
    const struct requested_event *request = planned->request;
    struct perf_event_attr *attr = &planned->event.attr;
    attr->inherit = request->inherit ? request->inherit == SWITCH_ON : inherits_by_default(options);
    /* A thread that is born while an event is switched on can miss the switch. So the events of running tasks
     * are on from the start, and stay silent until they have a ring. */
    const bool starts_on = options_name_tasks(options) && (planned->is_tracker || !options->delay);
    attr->disabled = !is_member(planned) && !starts_on;
    attr->enable_on_exec = attr->disabled && options_follow_command(options) && !request->system_wide &&
                           (planned->is_tracker || !options->delay);
    if (!request->privilege_given && (options->user_only || options->kernel_only)) {
        attr->exclude_kernel = options->user_only;
        attr->exclude_user = options->kernel_only;
        attr->exclude_hv = true;
    }
}

/* With :S the leader samples for its group. Readers subtract one value from the next of the same id, which
 * goes wrong if several threads share an id. */
static void set_counter_reading(struct plan *plan, struct planned_event *planned)
{
    struct perf_event_attr *attr = &planned->event.attr;
    const size_t next = planned->event.index + 1;
    attr->sample_type |= PERF_SAMPLE_READ;
    attr->inherit = false;
    if (is_member(planned) || (next < plan->count && plan->items[next].event.leader == &planned->event))
        attr->read_format |= PERF_FORMAT_GROUP;
    if (is_member(planned)) {
        attr->sample_type |= planned->event.leader->attr.sample_type;
        planned->is_unwound |= plan->items[planned->event.leader->index].is_unwound;
        attr->freq = false;
        attr->sample_period = 0;
    }
}

static bool choose_cpus(struct planned_event *planned, const struct number_list *online,
                        const struct record_options *options, struct error *error)
{
    AUTO_NUMBER_LIST struct number_list possible = {0};
    if (planned->request->cpus && !number_list_parse(&possible, planned->request->cpus, error))
        return false;
    ARRAY_FOR_EACH (cpu, options->cpus.count && !planned->is_tracker ? &options->cpus : online) {
        if (!planned->request->cpus || number_list_has(&possible, *cpu))
            number_list_add(&planned->cpus, *cpu);
    }
    return true;
}

static bool configure(struct plan *plan, struct planned_event *planned, const struct record_options *options,
                      struct notices *notices, struct error *error)
{
    const struct requested_event *request = planned->request;
    struct call_graph call_graph = planned->is_tracker ? (struct call_graph){0} : options->call_graph;
    if (request->call_graph && !call_graph_parse(&call_graph, request->call_graph, error))
        return fail_in_context(error, "%s", planned->name);
    if (call_graph.method == CALL_GRAPH_BRANCHES && options->branch_filter)
        return fail(error, "--call-graph lbr takes the branch hardware for itself; with -b or -j, use -g");
    set_rate(planned, options, notices);
    set_call_graph(&planned->event.attr, &call_graph);
    if (call_graph.method == CALL_GRAPH_UNWOUND)
        set_unwinding(planned, notices);
    set_fields(planned, options);
    set_scope(planned, options);
    if (request->sample_read || (planned->event.leader->attr.sample_type & PERF_SAMPLE_READ))
        set_counter_reading(plan, planned);
    ask_for_no_needless_frames(&planned->event.attr);
    return true;
}

/* Its AUX records must say where and when each part of the trace was written. */
static bool set_tracing(const struct plan *plan, struct planned_event *planned,
                        const struct record_options *options, struct error *error)
{
    if (!cs_etm_is_event(options->events.sysfs, &planned->event.attr))
        return true;
    if (plan_trace(plan))
        return fail(error, "only one cs_etm event can be recorded at a time");
    struct perf_event_attr *attr = &planned->event.attr;
    planned->is_trace = true;
    attr->freq = false;
    attr->sample_period = 1;
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    cs_etm_configure(options->events.sysfs, &planned->cpus, attr);
    return true;
}

static struct planned_event *add_event(struct plan *plan, const struct requested_event *request,
                                       const char *name)
{
    ARRAY_PUSH(plan, (struct planned_event){.request = request, .is_tracker = request == &tracker_request});
    struct planned_event *planned = &ARRAY_LAST(plan);
    planned->event = (struct event){
        .index = plan->count - 1,
        .attr = request->attr,
        .order = ORDER_HOST,
        .leader = planned->is_tracker ? &planned->event : &plan->items[request->leader].event,
        .group_name = request->group_name,
    };
    planned->event.attr.size = sizeof planned->event.attr;
    rename_event(planned, string_copy(name));
    return planned;
}

/* Whether `first` would miss maps or tasks that samples need, by being off or absent somewhere. */
static bool needs_tracker(const struct requested_event *first, const struct record_options *options)
{
    return options->delay || options->control || options_cover_system(options) || options->cpus.count ||
           first->cpus || first->sample_read || first->inherit == SWITCH_OFF || first->time == SWITCH_OFF;
}

static void set_tracking(struct plan *plan, const struct record_options *options)
{
    struct perf_event_attr *attr =
        &(ARRAY_LAST(plan).is_tracker ? &ARRAY_LAST(plan) : plan->items)->event.attr;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
    attr->build_id = attr->ksymbol = true;
    attr->context_switch = options->context_switches;
    attr->mmap_data = options->sample_addresses;
    ARRAY_FOR_EACH (planned, plan) {
        /* perf's unwinders find a binary's base by its first map, which is not executable. */
        if (planned->event.attr.sample_type & PERF_SAMPLE_STACK_USER && !planned->is_unwound)
            attr->mmap_data = true;
        if (plan->count > 1 || options->processes.count)
            planned->event.attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
    }
}

bool plan_init(struct plan *plan, const struct record_options *options, struct notices *notices,
               struct error *error)
{
    *plan = (struct plan){0};
    ARRAY_RESERVE(plan, options->events.count + 2);
    ARRAY_FOR_EACH (request, &options->events)
        add_event(plan, request, request->name);
    if (!plan->count)
        add_event(plan, &default_request, "cycles");
    /* The kernel switches a trace event off when its buffer is full. */
    if (needs_tracker(plan->items[0].request, options) ||
        cs_etm_is_event(options->events.sysfs, &plan->items[0].event.attr))
        add_event(plan, &tracker_request, "dummy:u");

    AUTO_NUMBER_LIST struct number_list online = {0};
    if (!system_online_cpus(&online, &options->cpus, error))
        return false;
    ARRAY_FOR_EACH (planned, plan) {
        if (!configure(plan, planned, options, notices, error) ||
            !choose_cpus(planned, &online, options, error) || !set_tracing(plan, planned, options, error))
            return false;
        ARRAY_FOR_EACH (cpu, &planned->cpus)
            number_list_add(&plan->cpus, *cpu);
    }
    set_tracking(plan, options);
    return true;
}

void plan_deinit(struct plan *plan)
{
    ARRAY_FOR_EACH (planned, plan) {
        free(planned->name);
        ARRAY_FREE(&planned->event.ids);
        number_list_deinit(&planned->cpus);
    }
    number_list_deinit(&plan->cpus);
    ARRAY_FREE(plan);
}

bool plan_unwinds(const struct plan *plan)
{
    ARRAY_FOR_EACH (planned, plan)
        if (planned->is_unwound)
            return true;
    return false;
}

const struct planned_event *plan_trace(const struct plan *plan)
{
    ARRAY_FOR_EACH (planned, plan)
        if (planned->is_trace)
            return planned;
    return NULL;
}

void plan_describe(const struct plan *plan, enum event_view view, struct recording *description)
{
    ARRAY_FOR_EACH (planned, plan) {
        const struct event *draft = &planned->event;
        struct perf_event_attr attr = draft->attr;
        if (view == VIEW_OF_READERS && planned->is_unwound)
            ask_for_no_stack_copies(&attr);
        struct event *event = recording_add_event(
            description, (struct bytes){(const uint8_t *)&attr, sizeof attr},
            (struct bytes){(const uint8_t *)draft->ids.items, draft->ids.count * sizeof(uint64_t)});
        event->name = draft->name;
        event->group_name = draft->group_name;
        event->leader = description->events.items[draft->leader->index];
    }
}
