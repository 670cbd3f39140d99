#include "cli/record.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "library/zstd.h"
#include "record/binaries.h"
#include "record/output.h"
#include "record/recorder.h"

enum { DEFAULT_COMPRESSION = 1 };

static const char *output_path = "perf.data";
static int compression_level;
static bool skip_cache;
static bool quiet;

static bool parse_compression(const char *value, struct error *error)
{
    uint64_t level = DEFAULT_COMPRESSION;
    const bool parsed = !value || options_parse_number(value, 0, (uint64_t)ZSTD_maxCLevel(), &level, error);
    compression_level = (int)level;
    return parsed;
}

const struct option writing_options[] = {
    {'z', "compression-level", VALUE_ATTACHED, "N", "compress with zstd, at level 1 by default",
     .parse = parse_compression},
    {'N', "no-buildid-cache", .help = "copy no binaries to the build-id cache", .flag = &skip_cache},
    {'q', "quiet", .help = "print only errors", .flag = &quiet},
    {0},
};

static const struct option output_options[] = {
    {'o', "output", VALUE_REQUIRED, "FILE", "perf.data by default; - is standard output",
     .string = &output_path},
    {0},
};

static void show_notices(struct notices *notices)
{
    if (quiet)
        terminal_drop_notices(notices);
    terminal_flush_notices(notices);
}

static void tell_losses(const struct recorder *recorder, const struct output *output, struct notices *notices)
{
    if (output->throttle_count)
        notice(notices,
               "the kernel paused sampling %" PRIu64
               " times, to keep to kernel.perf_event_max_sample_rate; use a lower rate",
               output->throttle_count);
    const uint64_t lost = recorder_lost_count(recorder);
    if (lost)
        notice(notices, "the kernel dropped %" PRIu64 " records (%.1f%%); use a larger -m%s or a lower rate",
               lost, 100.0 * (double)lost / (double)(lost + output->sample_count),
               measurement.call_graph.method == CALL_GRAPH_UNWOUND ? ", --call-graph fp" : "");
    const uint64_t written = writer_sample_count(output->writer);
    if (written < output->sample_count)
        notice(notices,
               "wrote the first %" PRIu64 " samples; the next %" PRIu64 " are lost, and no more were taken",
               written, output->sample_count - written);
}

static void summarise(const struct output *output, struct notices *notices)
{
    AUTO_FREE char *trace =
        sampling_has_trace() ? string_format(" and %" PRIu64 " bytes of trace", output->trace_size) : NULL;
    notice(notices, "wrote %" PRIu64 " sample%s%s to %s (%.3f MB)", output->sample_count,
           output->sample_count == 1 ? "" : "s", trace ? trace : "", terminal_output_name(output_path),
           (double)writer_size(output->writer) / (1 << 20));
}

/* Takes over `writer`. Sets `*status` once the command has run. */
static bool record_to(struct writer *writer, struct recorder *recorder, int *status, struct outcome *outcome)
{
    struct output output;
    output_init(&output, writer);
    const enum cache_timing timing = options_cover_system(&measurement) ? CACHE_AT_END : CACHE_AT_ONCE;
    struct binaries *binaries = binaries_create(&output.sink, recorder_program(recorder),
                                                skip_cache ? CACHE_NEVER : timing, outcome->notices);
    if (!recorder_start(recorder, binaries_sink(binaries), &outcome->error)) {
        binaries_destroy(binaries);
        writer_discard(writer);
        return false;
    }
    if (!measurement.command && options_cover_system(&measurement))
        notice(outcome->notices, "recording all processes until Ctrl-C");
    show_notices(outcome->notices);
    bool succeeded = recorder_run(recorder, binaries_sink(binaries), &outcome->error);
    binaries_list(binaries, writer);
    succeeded = succeeded && writer_finish(writer, &outcome->error);
    binaries_destroy(binaries);
    if (!succeeded && recorder_command_runs(recorder))
        notice(outcome->notices, "%s; %s runs on unrecorded", outcome->error.message, measurement.command[0]);
    tell_losses(recorder, &output, outcome->notices);
    if (succeeded)
        summarise(&output, outcome->notices);
    writer_destroy(writer);
    show_notices(outcome->notices);
    *status = recorder_wait(recorder);
    return succeeded;
}

/* Whether what the command prints would land in the recording. */
static bool writes_to_standard_output(void)
{
    struct stat named;
    struct stat standard;
    return strcmp(output_path, "-") == 0 ||
           (stat(output_path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
            !S_ISCHR(named.st_mode) && named.st_dev == standard.st_dev && named.st_ino == standard.st_ino);
}

/* Opening one waits for its reader. */
static bool writes_to_fifo(void)
{
    struct stat status;
    return stat(output_path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static bool record(int *status, struct outcome *outcome)
{
    struct recorder *recorder =
        recorder_create(&measurement, writes_to_standard_output(), outcome->notices, &outcome->error);
    if (!recorder) {
        terminal_drop_notices(outcome->notices); /* they tell of fallbacks that did not help */
        return false;
    }
    show_notices(outcome->notices);
    if (!writes_to_fifo()) /* a file that has been created must get its header */
        recorder_hold_signals();
    struct writer *writer =
        writer_create(output_path, recorder_description(recorder), compression_level, &outcome->error);
    const bool succeeded = writer && record_to(writer, recorder, status, outcome);
    recorder_destroy(recorder);
    return succeeded;
}

bool record_is_quiet(void)
{
    return quiet;
}

bool record_with_stacks(char **command, const char *path, int *status, struct outcome *outcome)
{
    sampling_ask_for_stacks();
    output_path = path;
    return sampling_settle(command, &outcome->error) && record(status, outcome);
}

static bool run(char **operands, struct outcome *outcome)
{
    int status = 0;
    const bool succeeded = sampling_settle(operands, &outcome->error) && record(&status, outcome);
    target_pass_on_status(status, succeeded, outcome);
    return succeeded;
}

const struct command record_command = {
    .name = "record",
    .summary = "Sample a command, running processes or the whole system into perf.data",
    .operands = "[--] [COMMAND [ARGUMENTS]]",
    .runs_operands = true,
    .example = "bough record -g -F 999 ./program input.txt",
    .options = (const struct option *const[]){sampling_options, target_options, recording_options,
                                              writing_options, output_options, NULL},
    .run = run,
};
