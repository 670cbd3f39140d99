#include "perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum { FORGET_STEP = 2 << 20, NARROW_PIPE_SIZE = 64 << 10, PIPE_SIZE = 1 << 20 };

struct input *input_over(const char *name, struct bytes bytes, uint64_t offset)
{
    struct input *input = NEW(struct input);
    *input = (struct input){
        .name = string_copy(name), .stream = {.unread = bytes, .offset = offset}, .descriptor = -1};
    return input;
}

static void stop_reading(struct input *input)
{
    file_close_variable(&input->descriptor);
    input->descriptor = -1;
}

void input_close(struct input *input)
{
    if (input->mapping.size && !input->borrows_mapping)
        munmap((void *)(uintptr_t)input->mapping.data, input->mapping.size);
    stop_reading(input);
    stream_deinit(&input->stream);
    free(input->name);
    free(input);
}

static bool map_whole(struct input *input, struct error *error)
{
    const size_t size = (size_t)input->status.st_size;
    const void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, input->descriptor, 0);
    if (data == MAP_FAILED)
        return fail_with_errno(error, "cannot map %s", input->name);
    input->stream.unread = input->mapping = (struct bytes){data, size};
    stop_reading(input);
    return true;
}

static bool prepare(struct input *input, bool force, struct error *error)
{
    if (input->descriptor < 0 || fstat(input->descriptor, &input->status) != 0)
        return fail_with_errno(error, "cannot open %s", input->name);
    if (isatty(input->descriptor))
        return fail(error, "%s is a terminal, not a recording", input->name);
    if (!S_ISREG(input->status.st_mode))
        return true;
    if (!force && input->status.st_uid != 0 && input->status.st_uid != geteuid())
        return fail(error, "%s belongs to neither you nor root; -f reads it all the same", input->name);
    return !input->status.st_size || map_whole(input, error);
}

struct input *input_open(const char *path, bool force, struct error *error)
{
    const bool standard = strcmp(path, "-") == 0;
    struct input *input = input_over(standard ? "standard input" : path, (struct bytes){0}, 0);
    input->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (prepare(input, force || standard, error))
        return input;
    input_close(input);
    return NULL;
}

/* A wide pipe has fewer wake-ups, but is slow to close while it is full. So it waits until much is read. */
static void widen_pipe(struct input *input)
{
    if (input->is_wide || input->stream.offset + input->stream.unread.size < NARROW_PIPE_SIZE)
        return;
    input->is_wide = true;
    fcntl(input->descriptor, F_SETPIPE_SZ, PIPE_SIZE); /* where it is allowed */
}

bool input_fill(struct input *input, size_t size, struct error *error)
{
    while (input->stream.unread.size < size && input->descriptor >= 0) {
        widen_pipe(input);
        const struct room room = stream_make_room(&input->stream, size);
        const ssize_t count = read(input->descriptor, room.data, room.size);
        if (count > 0)
            input->stream.unread.size += (size_t)count;
        else if (count == 0)
            stop_reading(input);
        else if (errno != EINTR)
            return fail_with_errno(error, "cannot read %s", input->name);
    }
    return true;
}

void input_forget(struct input *input, struct bytes bytes)
{
    if (!input_maps(input, bytes))
        return;
    /* Batches come back nearly in order, so one range that grows to take in each of them is close enough. */
    const uint8_t *start = input->spent.size ? MIN(input->spent.data, bytes.data) : bytes.data;
    const uint8_t *end = bytes.data + bytes.size;
    if (input->spent.size)
        end = MAX(end, input->spent.data + input->spent.size);
    input->spent = (struct bytes){start, (size_t)(end - start)};
    if (input->spent.size < FORGET_STEP)
        return;
    const uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
    const uintptr_t first_page = (uintptr_t)start & page_mask;
    madvise((void *)first_page, ((uintptr_t)end & page_mask) - first_page, MADV_DONTNEED);
    input->spent.size = 0;
}

void input_forget_all(struct input *input)
{
    if (input->mapping.size && !input->borrows_mapping)
        madvise((void *)(uintptr_t)input->mapping.data, input->mapping.size, MADV_DONTNEED);
}

bool input_fail_at(const struct input *input, uint64_t offset, const char *cause, struct error *error)
{
    return fail(error, "%s: at offset %" PRIu64 ": %s", input->name, offset, cause);
}
