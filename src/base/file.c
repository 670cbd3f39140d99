#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16 };

void file_close_variable(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

int file_open_regular(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        fail(error, "%s: not a regular file", path);
        return -1;
    }
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        fail_with_errno(error, "%s", path);
    return descriptor;
}

int file_open_stored(const char *path, struct error *error)
{
    struct statfs system;
    if (statfs(path, &system) != 0)
        fail_with_errno(error, "%s", path);
    else if (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
             system.f_type == TRACEFS_MAGIC || system.f_type == DEBUGFS_MAGIC)
        fail(error, "%s: not a regular file", path);
    else
        return file_open_regular(path, error);
    return -1;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool file_read_rest(int descriptor, struct text *contents, struct error *error)
{
    for (;;) {
        ARRAY_RESERVE(contents, READ_SIZE);
        const ssize_t size =
            read(descriptor, contents->items + contents->count, contents->capacity - contents->count);
        if (size == 0)
            return true;
        if (size > 0)
            contents->count += (size_t)size;
        else if (errno != EINTR)
            return fail_with_errno(error, "cannot read");
    }
}

bool file_read(const char *path, struct text *contents, struct error *error)
{
    AUTO_CLOSE const int descriptor = file_open_regular(path, error);
    return descriptor >= 0 &&
           (file_read_rest(descriptor, contents, error) || fail_in_context(error, "%s", path));
}

uint8_t *file_map(int descriptor, size_t *size)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return NULL;
    *size = (size_t)status.st_size;
    uint8_t *start = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    return start == MAP_FAILED ? NULL : start;
}

bool file_write_all(int descriptor, const void *data, size_t size, struct error *error)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(descriptor, (const char *)data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* any process that shares a pipe can make it non-blocking */
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return fail_with_errno(error, "cannot write");
    }
    return true;
}

/* Sets errno if not. */
static bool is_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *file_find_program(const char *name, const char *search_path, struct error *error)
{
    if (strchr(name, '/'))
        return is_runnable(name) || fail_with_errno(error, "cannot run %s", name) ? string_copy(name) : NULL;
    search_path = search_path ? search_path : getenv("PATH");
    AUTO_FREE char *folders = string_copy(search_path ? search_path : "/bin:/usr/bin");
    for (char *rest = folders; rest;) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = string_format("%s/%s", *folder ? folder : ".", name);
        if (is_runnable(path))
            return string_copy(path);
    }
    if (is_runnable(name))
        fail(error, "cannot run %s: it is not in PATH; write ./%s", name, name);
    else
        fail(error, "cannot run %s: command not found", name);
    return NULL;
}
