#include "record/emulator/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { CAPACITY = 8 << 20, FULL_WAIT_MICROSECONDS = 1000 };

/* Both locks are robust: they come free when their holder dies. */
struct channel {
    struct emulator_settings settings;
    pthread_mutex_t listening; /* held by the recorder */
    pthread_mutex_t sending;
    atomic_bool is_stopped;
    atomic_bool is_sampling;
    atomic_bool is_stalled; /* `sending` is held by a process that does not run */
    _Atomic int32_t holder; /* of `sending`: a thread, or 0 */
    _Atomic uint64_t lost_count;
    _Atomic uint64_t sent; /* these three count bytes from the beginning */
    _Atomic uint64_t received;
    uint64_t available;
    uint8_t data[CAPACITY];
};

static struct channel *map_channel(int descriptor)
{
    void *memory = mmap(NULL, sizeof(struct channel), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct channel *channel_create(const struct emulator_settings *settings, int *descriptor, struct error *error)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct channel)) {
        fail(error, "the emulator needs a file of %zu KB in memory; raise `ulimit -f`",
             (sizeof(struct channel) >> 10) + 1);
        return NULL;
    }
    *descriptor = memfd_create("bough", MFD_CLOEXEC);
    struct channel *channel =
        *descriptor >= 0 && ftruncate(*descriptor, sizeof *channel) == 0 ? map_channel(*descriptor) : NULL;
    if (!channel) {
        fail_with_errno(error, "cannot share memory with the emulator");
        return NULL;
    }
    channel->settings = *settings;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&channel->listening, &attributes);
    pthread_mutex_init(&channel->sending, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(&channel->listening);
    return channel;
}

void channel_destroy(struct channel *channel)
{
    if (!channel)
        return;
    channel_stop(channel);
    pthread_mutex_unlock(&channel->listening);
    munmap(channel, sizeof *channel);
}

void channel_switch_sampling(struct channel *channel, bool on)
{
    channel->is_sampling = on;
}

void channel_stop(struct channel *channel)
{
    channel->is_stopped = true;
}

void channel_refresh(struct channel *channel)
{
    channel->available = channel->sent;
}

static void copy_out(const struct channel *channel, uint64_t position, void *destination, size_t size)
{
    const size_t offset = position % CAPACITY;
    const size_t first = MIN(size, CAPACITY - offset);
    memcpy(mempcpy(destination, channel->data + offset, first), channel->data, size - first);
}

static void copy_in(struct channel *channel, uint64_t position, struct bytes bytes)
{
    if (!bytes.size)
        return;
    const size_t offset = position % CAPACITY;
    const size_t first = MIN(bytes.size, CAPACITY - offset);
    memcpy(channel->data + offset, bytes.data, first);
    memcpy(channel->data, bytes.data + first, bytes.size - first);
}

bool channel_receive(struct channel *channel, struct message *message, uint8_t payload[LARGEST_PAYLOAD])
{
    const uint64_t position = channel->received;
    if (position >= channel->available)
        return false;
    copy_out(channel, position, message, sizeof *message);
    message->payload_size = MIN(message->payload_size, LARGEST_PAYLOAD);
    copy_out(channel, position + sizeof *message, payload, message->payload_size);
    atomic_store_explicit(&channel->received, position + sizeof *message + message->payload_size,
                          memory_order_release);
    return true;
}

uint64_t channel_lost_count(const struct channel *channel)
{
    return channel->lost_count;
}

struct channel *channel_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size != sizeof(struct channel))
        return NULL;
    AUTO_CLOSE const int descriptor = open(path, O_RDWR | O_CLOEXEC);
    return map_channel(descriptor);
}

const struct emulator_settings *channel_settings(const struct channel *channel)
{
    return &channel->settings;
}

bool channel_is_listening(struct channel *channel)
{
    if (!channel->is_stopped && pthread_mutex_trylock(&channel->listening) != EBUSY)
        channel_stop(channel);
    return !channel->is_stopped;
}

bool channel_is_sampling(const struct channel *channel)
{
    return channel->is_sampling && !channel->is_stopped;
}

static bool is_runnable(int32_t thread)
{
    AUTO_FREE char *path = string_format("/proc/%d/status", thread);
    AUTO_TEXT struct text status = {0};
    return file_read(path, &status, &(struct error){0}) && strstr(text_terminate(&status), "\nState:\tR");
}

/* The holder may have been stopped by a signal, and it may be the caller who is to wake it. One that only
 * waits for a processor is worth waiting for. */
static int wait_for_lock(struct channel *channel)
{
    for (;;) {
        const uint64_t sent = channel->sent;
        struct timespec limit;
        clock_gettime(CLOCK_REALTIME, &limit);
        limit.tv_sec += 2;
        const int result = pthread_mutex_timedlock(&channel->sending, &limit);
        if (result != ETIMEDOUT || (!is_runnable(channel->holder) && sent == channel->sent))
            return result;
    }
}

static bool lock(struct channel *channel)
{
    int result = pthread_mutex_trylock(&channel->sending);
    if (result == EBUSY && !channel->is_stalled)
        result = wait_for_lock(channel);
    if (result == EOWNERDEAD) /* its message was not counted as sent */
        result = pthread_mutex_consistent(&channel->sending);
    atomic_store_explicit(&channel->is_stalled, result != 0, memory_order_relaxed);
    return result == 0;
}

static bool append(struct channel *channel, struct message *message, struct bytes payload)
{
    const uint64_t position = channel->sent;
    const uint64_t end = position + sizeof *message + payload.size;
    if (end - channel->received > CAPACITY)
        return false;
    message->time = clock_now(channel->settings.clock) - (uint64_t)channel->settings.clock_offset;
    message->payload_size = (uint32_t)payload.size;
    copy_in(channel, position, (struct bytes){(const uint8_t *)message, sizeof *message});
    copy_in(channel, position + sizeof *message, payload);
    atomic_store_explicit(&channel->sent, end, memory_order_release);
    return true;
}

void channel_send(struct channel *channel, struct message message, struct bytes payload)
{
    while (!channel->is_stopped) {
        if (!lock(channel)) {
            channel->lost_count++;
            return;
        }
        atomic_store_explicit(&channel->holder, message.tid, memory_order_relaxed);
        const bool is_sent = append(channel, &message, payload);
        atomic_store_explicit(&channel->holder, 0, memory_order_relaxed);
        pthread_mutex_unlock(&channel->sending);
        if (is_sent || !channel_is_listening(channel))
            return;
        usleep(FULL_WAIT_MICROSECONDS);
    }
}
