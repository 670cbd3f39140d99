#include "record/lookahead/tracer/ticker.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "record/lookahead/tracer/guardian.h"
#include "record/lookahead/tracer/task.h"

enum { HEAD_SIZE = 128 };

bool ticker_open_clock(struct ticker *ticker, int32_t thread, uint64_t period, bool on)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period,
        .disabled = !on,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    const struct f_owner_ex owner = {F_OWNER_TID, thread};
    ticker->clock = guardian_adopt((int)syscall(SYS_perf_event_open, &attr, thread, -1, -1, 0));
    return ticker->clock >= 0 && fcntl(ticker->clock, F_SETSIG, SIGSTOP) == 0 &&
           fcntl(ticker->clock, F_SETOWN_EX, &owner) == 0 && fcntl(ticker->clock, F_SETFL, O_ASYNC) == 0;
}

static const char *read_head(int file, char head[HEAD_SIZE])
{
    const ssize_t size = pread(file, head, HEAD_SIZE - 1, 0);
    head[MAX(size, 0)] = '\0';
    return head;
}

/* 0 on a kernel that does not keep it. */
static uint64_t read_cpu_time(const struct ticker *ticker)
{
    char head[HEAD_SIZE];
    return strtoull(read_head(ticker->times, head), NULL, 10);
}

bool ticker_open_polling(struct ticker *ticker, int32_t thread)
{
    ticker->times = open(task_path(thread, "schedstat").text, O_RDONLY);
    ticker->cpu_time = read_cpu_time(ticker);
    ticker->state = open(task_path(thread, "stat").text, O_RDONLY);
    return ticker->state >= 0;
}

void ticker_close(struct ticker *ticker)
{
    file_close_variable(&ticker->clock);
    file_close_variable(&ticker->state);
    file_close_variable(&ticker->times);
    *ticker = NO_TICKER;
}

void ticker_switch(struct ticker *ticker, bool on)
{
    if (ticker->clock >= 0)
        ioctl(ticker->clock, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    else
        ticker->cpu_time = read_cpu_time(ticker);
}

/* No other process can send a signal with such a code. */
bool is_tick(const siginfo_t *signal)
{
    return signal->si_signo == SIGSTOP && signal->si_code >= POLL_IN && signal->si_code <= POLL_HUP;
}

bool ticker_sees_running(const struct ticker *ticker)
{
    char head[HEAD_SIZE];
    const char *name_end = ticker->state < 0 ? NULL : strrchr(read_head(ticker->state, head), ')');
    return name_end && starts_with(name_end, ") R");
}

uint64_t ticker_take_time(struct ticker *ticker, uint64_t period)
{
    const uint64_t now = read_cpu_time(ticker);
    const uint64_t used = now ? now - ticker->cpu_time : period;
    if (used < period / 2)
        return 0;
    ticker->cpu_time = now;
    return used;
}
