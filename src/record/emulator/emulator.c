/* qemu-user, with Bough's plugin in it, as a source of records. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/companion.h"
#include "base/file.h"
#include "image/elf_file.h"
#include "perfdata/encode.h"
#include "perfdata/event_names.h"
#include "perfdata/writer_features.h"
#include "record/describe.h"
#include "record/emulator/events.h"
#include "record/emulator/launch.h"
#include "record/source.h"
#include "record/system.h"

struct emulator {
    struct source source;
    const struct record_options *options;
    struct notices *notices;
    char *path;
    struct executable program;
    struct emulator_settings settings;
    struct string_list command;
    struct channel *channel;
    int descriptor; /* of the channel */
    const struct event *events[EMULATED_EVENT_COUNT];
    const struct event *tracking; /* the event of all records but samples */
    bool has_started;             /* a plugin has reported */
    struct encoder encoder;
    uint8_t payload[LARGEST_PAYLOAD + 1];
};

static struct emulator *emulator_of(struct source *source)
{
    return CONTAINER_OF(source, struct emulator, source);
}

/* Only the emulator can run a foreign program, or count taken-branches. */
static bool is_needed(const struct record_options *options)
{
    ARRAY_FOR_EACH (request, &options->events)
        if (request->attr.type == PERF_TYPE_HARDWARE &&
            (uint32_t)request->attr.config == HARDWARE_TAKEN_BRANCHES)
            return true;
    if (!options_follow_command(options))
        return false;
    struct error ignored;
    AUTO_FREE char *path = file_find_program(options->command[0], NULL, &ignored);
    AUTO_EXECUTABLE struct executable program = {0};
    return path && executable_read(&program, path, &ignored) && !target_is_native(program.target);
}

static bool find_plugin(char plugin[PATH_MAX], struct error *error)
{
    AUTO_FREE char *path = companion_find("bough-qemu.so", error);
    if (path)
        memcpy(plugin, path, strlen(path) + 1);
    return path;
}

static bool prepare(struct emulator *emulator, struct error *error)
{
    const struct record_options *options = emulator->options;
    struct emulator_settings *settings = &emulator->settings;
    if (!emulated_events_plan(options, settings, emulator->notices, error))
        return false;
    emulator->path = file_find_program(options->command[0], NULL, error);
    if (!emulator->path || !executable_read(&emulator->program, emulator->path, error) ||
        !find_plugin(settings->plugin, error))
        return false;
    if (options->sysroot && !realpath(options->sysroot, settings->sysroot))
        return fail_with_errno(error, "cannot use --sysroot %s", options->sysroot);
    settings->recorder = getpid();
    settings->emulates_native = target_is_native(emulator->program.target);
    const char *search_path = getenv("PATH");
    snprintf(settings->search_path, sizeof settings->search_path, "%s",
             search_path ? search_path : "/bin:/usr/bin");
    emulator->channel = channel_create(settings, &emulator->descriptor, error);
    if (!emulator->channel)
        return false;
    AUTO_FREE char *channel = string_format("/proc/%d/fd/%d", settings->recorder, emulator->descriptor);
    const struct launch launch = {emulator->path, &emulator->program, options->command, settings, channel};
    return launch_command(&launch, &emulator->command, emulator->notices, error);
}

/* The host's processor, counters, kernel and vdso have no part in the samples. */
static bool describe(struct source *source, int32_t command, struct recording *description,
                     struct error *error)
{
    (void)command, (void)error;
    struct emulator *emulator = emulator_of(source);
    const struct qemu_target *target = emulator->program.target;
    system_describe(description, emulator->options);
    description->architecture = target->machine;
    description->features[FEATURE_PMU_MAPPINGS] = (struct bytes){0};
    ARRAY_FOR_EACH (file, &description->files)
        file->build_id = (struct build_id){0};
    AUTO_FREE char *processor = string_format("emulated by qemu-%s", target->name);
    AUTO_TEXT struct text body = {0};
    put_feature_string(&body, processor);
    describe_feature(description, FEATURE_CPUDESC, &body);

    emulated_events_describe(emulator->options, &emulator->settings, description, emulator->events);
    emulator->tracking = description->events.items[0];
    notice(emulator->notices, "%s is for %s, and runs emulated under qemu-%s: samples follow %s, not time",
           emulator->options->command[0], target->machine, target->name, emulator->tracking->name);
    return true;
}

static void switch_sampling(struct source *source, bool on)
{
    channel_switch_sampling(emulator_of(source)->channel, on);
}

static bool start(struct source *source, struct sink *sink, struct error *error)
{
    (void)sink, (void)error;
    switch_sampling(source, !emulator_of(source)->options->delay);
    return true;
}

static bool take_sample(struct emulator *emulator, const struct message *message, struct sink *sink,
                        struct error *error)
{
    const uint32_t chain_size = message->sample.chain_size;
    const struct event *event =
        message->sample.event < EMULATED_EVENT_COUNT ? emulator->events[message->sample.event] : NULL;
    if (!event || chain_size > message->payload_size)
        return fail(error, "the program has overwritten the emulator's samples");
    const struct sample_fields fields = {
        .ip = message->sample.ip,
        .time = message->time,
        .period = event->attr.sample_period,
        .pid = message->pid,
        .tid = message->tid,
        .mode = MODE_USER,
        .chain = {emulator->payload, chain_size},
        .branches = {emulator->payload + chain_size, message->payload_size - chain_size},
    };
    emulator->encoder.event = event;
    return sink_take(sink, encode_sample(&emulator->encoder, &fields), error);
}

/* The part of a map that shows a segment of code, in whole pages. It may be empty. */
static struct mmap_record narrow_to_segment(struct mmap_record map, const struct elf_segment *segment)
{
    const uint64_t page_mask = 4096 - 1;
    if (segment->type != PT_LOAD || !(segment->flags & PF_X))
        return (struct mmap_record){0};
    const uint64_t first = MAX(map.file_offset, segment->offset & ~page_mask);
    const uint64_t end =
        MIN(map.file_offset + map.size, (segment->offset + segment->file_size + page_mask) & ~page_mask);
    map.start += first - map.file_offset;
    map.size = first < end ? end - first : 0;
    map.file_offset = first;
    return map;
}

/* QEMU maps no guest code as executable, so the host joins it to the data beside it. perf2bolt and
 * llvm-profgen take only a map that starts where the code's segment does. */
static bool take_map(struct encoder *encoder, const struct message *message, const char *path,
                     struct sink *sink, struct error *error)
{
    const struct mmap_record map = {
        .pid = message->pid,
        .tid = message->tid,
        .mode = MODE_USER,
        .start = message->map.start,
        .size = message->map.size,
        .file_offset = message->map.file_offset,
        .device_major = message->map.device_major,
        .device_minor = message->map.device_minor,
        .inode = message->map.inode,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
        .path = path,
    };
    struct elf_file *file = elf_file_open(path, &(struct error){0});
    bool has_code = false;
    bool succeeded = true;
    for (size_t at = 0; file && succeeded && at < file->segment_count; at++) {
        const struct mmap_record part = narrow_to_segment(map, &file->segments[at]);
        has_code |= part.size != 0;
        succeeded = !part.size || sink_take(sink, encode_mmap(encoder, &part), error);
    }
    elf_file_close(file);
    return has_code ? succeeded : sink_take(sink, encode_mmap(encoder, &map), error);
}

static bool take_message(struct emulator *emulator, const struct message *message, struct sink *sink,
                         struct error *error)
{
    struct encoder *encoder = &emulator->encoder;
    encoder->event = emulator->tracking;
    encoder->time = message->time;
    emulator->payload[message->payload_size] = '\0';
    const char *string = (const char *)emulator->payload;
    const struct comm_record comm = {message->pid, message->tid, message->kind == MESSAGE_EXEC, string};
    const struct task_record task = {message->pid, message->parent.pid, message->tid, message->parent.tid,
                                     message->time};
    switch (message->kind) {
    case MESSAGE_SAMPLE:
        return take_sample(emulator, message, sink, error);
    case MESSAGE_MAP:
        return take_map(encoder, message, string, sink, error);
    case MESSAGE_EXEC:
    case MESSAGE_NAME:
        emulator->has_started = true;
        return sink_take(sink, encode_comm(encoder, &comm), error);
    case MESSAGE_FORK:
        return sink_take(sink, encode_fork(encoder, &task), error);
    case MESSAGE_EXIT:
        return sink_take(sink, encode_exit(encoder, &task), error);
    case MESSAGE_NOTICE:
        notice(emulator->notices, "%s", string);
        break;
    }
    return true;
}

static bool drain(struct source *source, struct sink *sink, struct error *error)
{
    struct emulator *emulator = emulator_of(source);
    channel_refresh(emulator->channel);
    bool succeeded = true;
    for (struct message message;
         succeeded && channel_receive(emulator->channel, &message, emulator->payload);)
        succeeded = take_message(emulator, &message, sink, error);
    if (succeeded && sink->end_pass(sink, error))
        return true;
    channel_stop(emulator->channel);
    return false;
}

static int no_descriptor(struct source *source)
{
    (void)source;
    return -1;
}

static bool has_targets(struct source *source)
{
    (void)source;
    return true;
}

/* The kernel's buffers have no part in it. */
static uint64_t lost_count(struct source *source)
{
    (void)source;
    return 0;
}

static bool finish(struct source *source, struct sink *sink, struct error *error)
{
    struct emulator *emulator = emulator_of(source);
    channel_stop(emulator->channel);
    if (!drain(source, sink, error))
        return false;
    if (!emulator->has_started)
        notice(emulator->notices, "nothing was recorded: %s did not start the program with Bough's plugin",
               emulator->command.items[0]);
    const uint64_t lost = channel_lost_count(emulator->channel);
    if (!lost)
        return true;
    notice(emulator->notices, "%" PRIu64 " records were lost while a part of the program was stopped", lost);
    emulator->encoder.event = emulator->tracking;
    return sink_take(sink, encode_lost_samples(&emulator->encoder, lost), error);
}

static void destroy(struct source *source)
{
    struct emulator *emulator = emulator_of(source);
    channel_destroy(emulator->channel);
    file_close_variable(&emulator->descriptor);
    string_list_deinit(&emulator->command);
    executable_deinit(&emulator->program);
    encoder_deinit(&emulator->encoder);
    free(emulator->path);
    free(emulator);
}

static struct source *create(const struct record_options *options, struct notices *notices,
                             struct error *error)
{
    static const struct source_operations operations = {
        .open = describe,
        .start = start,
        .drain = drain,
        .descriptor = no_descriptor,
        .has_targets = has_targets,
        .switch_sampling = switch_sampling,
        .finish = finish,
        .lost_count = lost_count,
        .destroy = destroy,
    };
    struct emulator *emulator = NEW(struct emulator);
    emulator->options = options;
    emulator->notices = notices;
    emulator->descriptor = -1;
    if (!prepare(emulator, error)) {
        destroy(&emulator->source);
        return NULL;
    }
    emulator->source = (struct source){&operations, emulator->command.items, emulator->path};
    return &emulator->source;
}

const struct source_kind emulator_source = {
    .origin = "emulated", .always_named = true, .is_needed = is_needed, .create = create};
