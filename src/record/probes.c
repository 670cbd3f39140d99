#include "record/probes.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "base/file.h"
#include "image/host.h"
#include "record/event/list.h"
#include "record/recorder.h"
#include "record/refusal.h"
#include "record/source.h"
#include "record/system.h"
#include "unwind/unwinder.h"

enum { PROBE_PERIOD = 1000000, PROBE_STACK_SIZE = 8192 };

/* The event is never enabled. */
static bool open_event(const struct probe *probe, struct error *error)
{
    struct event_list list = {0};
    const bool parsed = event_list_parse(&list, probe->event, error);
    struct event event = {.name = probe->event, .leader = &event};
    if (parsed)
        event.attr = list.items[0].attr;
    event_list_deinit(&list);
    if (!parsed)
        return false;
    event.attr.size = sizeof event.attr;
    event.attr.disabled = true;
    event.attr.sample_period = PROBE_PERIOD;
    event.attr.sample_type = PERF_SAMPLE_IP;
    if (probe->adjust)
        probe->adjust(&event.attr);

    const int32_t thread = probe->whole_cpu ? -1 : 0;
    AUTO_CLOSE const int descriptor =
        system_open_event(event.attr, thread, probe->whole_cpu ? sched_getcpu() : -1, -1);
    if (descriptor >= 0)
        return true;
    if (probe->lacking && refusal_means_unsupported(errno))
        return fail(error, "%s", probe->lacking);
    return refusal_explain_cause(&event, thread, errno, error);
}

static bool read_kernel_names(const struct probe *probe, struct error *error)
{
    (void)probe;
    AUTO_CLOSE const int descriptor = file_open_regular(HOST_KALLSYMS, error);
    return descriptor >= 0 &&
           (kallsyms_shows_addresses(descriptor) ||
            fail(error, "the kernel hides its addresses; run as root, or set kernel.kptr_restrict to 0 and "
                        "kernel.perf_event_paranoid to 1"));
}

/* Attaches to a command that is never started. */
static bool start_tracer(const struct probe *probe, struct error *error)
{
    (void)probe;
    char program[] = "/proc/self/exe";
    const struct record_options options = {.command = (char *[]){program, NULL},
                                           .branch_filter = PERF_SAMPLE_BRANCH_ANY,
                                           .branch_source = &lookahead_source,
                                           .has_clock = true};
    struct notices *ignored = notices_create();
    struct recorder *recorder = recorder_create(&options, false, ignored, error);
    const bool has_attached = recorder;
    if (recorder)
        recorder_destroy(recorder);
    notices_destroy(ignored);
    return has_attached;
}

static void ask_for_stack(struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = unwind_register_mask(system_arch());
    attr->sample_stack_user = PROBE_STACK_SIZE;
}

static void ask_for_switches(struct perf_event_attr *attr)
{
    attr->context_switch = true;
}

static void ask_for_payload(struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_RAW;
}

static void ask_for_branches(struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
}

const struct probe probes[] = {
    {"your own programs", "-e cpu-clock:u", open_event, .event = "cpu-clock:u"},
    {"whole call stacks", "-g", open_event, "cpu-clock:u", ask_for_stack,
     .lacking = "this kernel cannot copy registers and stacks; use --call-graph fp"},
    {"context switches", "--switch-events", open_event, "cpu-clock:u", ask_for_switches,
     .lacking = "they need Linux 4.3"},
    {"kernel samples", "-e cpu-clock:k", open_event, .event = "cpu-clock:k"},
    {"kernel names", "", .run = read_kernel_names},
    {"the whole system", "-a", open_event, "cpu-clock:u", .whole_cpu = true},
    {"tracepoints", "-e sched:sched_switch", open_event, "sched:sched_switch", .adjust = ask_for_payload},
    {"breakpoints", "-e mem:ADDRESS", open_event, "mem:0x10000:w:u",
     .lacking = "the kernel offers no debug registers"},
    {"hardware counters", "-e cycles", open_event, "cycles:u",
     .lacking = "there is no PMU that can sample, as is usual in a virtual machine; cpu-clock stands in"},
    {"precise samples", "-e cycles:pp", open_event, "cycles:upp",
     .lacking = "there is no PMU that samples without skid"},
    {"branch hardware", "", open_event, "cycles:u", ask_for_branches,
     .lacking = "there is no PMU with branch records, such as LBR, BRBE or BHRB"},
    {"look-ahead", "-b", .run = start_tracer},
    {0},
};
