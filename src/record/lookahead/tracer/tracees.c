#include "record/lookahead/tracer/tracees.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/sort.h"

static size_t place_of(const struct tracer *tracer, int32_t thread)
{
    return PARTITION_POINT(at, tracer->tracees.count, tracer->tracees.items[at]->tid < thread);
}

struct tracee *tracees_find(const struct tracer *tracer, int32_t thread)
{
    const size_t at = place_of(tracer, thread);
    return at < tracer->tracees.count && tracer->tracees.items[at]->tid == thread ? tracer->tracees.items[at]
                                                                                  : NULL;
}

static struct traced_process *intern_process(const struct tracer *tracer, int32_t pid)
{
    ARRAY_FOR_EACH (tracee, &tracer->tracees)
        if ((*tracee)->process->pid == pid)
            return (*tracee)->process;
    struct traced_process *process = NEW(struct traced_process);
    process->pid = pid;
    return process;
}

struct tracee *tracees_add(struct tracer *tracer, int32_t thread, const struct task_status *status)
{
    struct tracee *tracee = NEW(struct tracee);
    *tracee = (struct tracee){thread, intern_process(tracer, status->process), .ticker = NO_TICKER};
    tracee->process->thread_count++;
    const size_t place = place_of(tracer, thread);
    ARRAY_PUSH(&tracer->tracees, tracee);
    for (size_t at = tracer->tracees.count - 1; at > place; at--)
        tracer->tracees.items[at] = tracer->tracees.items[at - 1];
    tracer->tracees.items[place] = tracee;
    return tracee;
}

static void destroy_process(struct traced_process *process)
{
    if (process->is_guarded)
        guardian_deinit(&process->guardian);
    lookahead_cache_destroy(process->cache);
    ARRAY_FREE(&process->maps);
    free(process);
}

void tracees_remove(struct tracer *tracer, struct tracee *tracee)
{
    for (size_t at = place_of(tracer, tracee->tid) + 1; at < tracer->tracees.count; at++)
        tracer->tracees.items[at - 1] = tracer->tracees.items[at];
    tracer->tracees.count--;
    ticker_close(&tracee->ticker);
    if (!--tracee->process->thread_count)
        destroy_process(tracee->process);
    free(tracee);
}

static bool open_ticker(const struct tracer *tracer, struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    if (tracer->settings.polls)
        return ticker_open_polling(&tracee->ticker, tracee->tid);
    if (!process->is_guarded) {
        process->is_guarded = guardian_init(&process->guardian);
        guardian_arm(&process->guardian, process->pid);
    }
    return process->is_guarded &&
           ticker_open_clock(&tracee->ticker, tracee->tid, tracer->settings.period, tracer->is_sampling);
}

void tracee_start_ticker(struct tracer *tracer, struct tracee *tracee)
{
    ticker_close(&tracee->ticker);
    if (tracer->is_leaving || tracee->process->leak_checker || open_ticker(tracer, tracee))
        return;
    if (errno != ESRCH && errno != ENOENT) {
        tracer->failed_tickers++;
        tracer->ticker_failure = errno;
    }
}

void tracer_report_failed_tickers(const struct tracer *tracer)
{
    if (tracer->failed_tickers)
        tracer_notice(tracer, "threads with no samples, for lack of a clock: %zu (%s)%s",
                      tracer->failed_tickers, strerror(tracer->ticker_failure),
                      tracer->ticker_failure == EMFILE ? "; raise `ulimit -Hn`" : "");
}

void tracee_interrupt(struct tracee *tracee)
{
    tracee->is_interrupted = task_request(PTRACE_INTERRUPT, tracee->tid, 0);
}

void tracer_notice(const struct tracer *tracer, const char *format, ...)
{
    struct message message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    conduit_send(tracer->conduit, MESSAGE_NOTICE, message.text);
}

struct encoder *tracer_encoder(struct tracer *tracer)
{
    const struct record_options *options = tracer->settings.options;
    tracer->encoder.time = clock_now(options->clock) - (uint64_t)options->clock_offset;
    return &tracer->encoder;
}
