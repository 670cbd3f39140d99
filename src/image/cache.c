#include "image/cache.h"
#include "image/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "image/host.h"
#include "image/memory_dump.h"

enum { COPY_SIZE = 1 << 30 };

static const char *const item_names[] = {
    [CACHE_BINARY] = "/elf", [CACHE_DEBUG_FILE] = "/debug",
    [CACHE_VDSO] = "/vdso",  [CACHE_KALLSYMS] = "/kallsyms",
    [CACHE_LINK] = "",
};

char *cache_folder(void)
{
    const char *folder = getenv("PERF_BUILDID_DIR");
    if (folder && *folder)
        return string_copy(folder);
    const char *home = getenv("HOME");
    return home && *home ? string_format("%s/.debug", home) : NULL;
}

char *cache_entry_path(const char *folder, const char *path, const struct build_id *id, enum cache_item item)
{
    return string_format("%s/%s/%s%s", folder, path + strspn(path, "/"), build_id_format(id).digits,
                         item_names[item]);
}

char *cache_item_path(const char *folder, const struct build_id *id, enum cache_item item)
{
    if (item == CACHE_KALLSYMS) /* perf does not follow the link for this one */
        return cache_entry_path(folder, KERNEL_NAME, id, item);
    const struct build_id_text text = build_id_format(id);
    return string_format("%s/.build-id/%.2s/%s%s", folder, text.digits, text.digits + 2, item_names[item]);
}

/* Returns -1 if the cache lacks the item. */
static int open_item(const struct build_id *id, enum cache_item item)
{
    AUTO_FREE char *folder = cache_folder();
    AUTO_FREE char *path = folder ? cache_item_path(folder, id, item) : NULL;
    struct error ignored;
    return path ? file_open_regular(path, &ignored) : -1;
}

static bool holds_build(int descriptor, const struct build_id *id)
{
    const struct build_id found = build_id_names_memory_dump(id) ? memory_dump_build_id(descriptor)
                                                                 : elf_descriptor_build_id(descriptor);
    return build_id_equal(&found, id);
}

static bool make_parents(char *path, struct error *error)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const bool made = mkdir(path, S_IRWXU) == 0 || errno == EEXIST || fail_with_errno(error, "%s", path);
        *slash = '/';
        if (!made)
            return false;
    }
    return true;
}

/* What goes into an entry: `bytes` if there are any, or else the file `descriptor`. */
struct entry {
    const char *path;
    const struct build_id *id;
    enum cache_item item;
    struct bytes bytes;
    int descriptor;
};

static bool write_contents(int output, const struct entry *entry, struct error *error)
{
    if (entry->bytes.size)
        return file_write_all(output, entry->bytes.data, entry->bytes.size, error);
    if (ioctl(output, FICLONE, entry->descriptor) != 0) {
        off_t offset = 0;
        for (ssize_t size; (size = sendfile(output, entry->descriptor, &offset, COPY_SIZE)) != 0;)
            if (size < 0 && errno != EINTR)
                return fail_with_errno(error, "cannot copy");
    }
    return holds_build(output, entry->id) || fail(error, "the file has changed since it was mapped");
}

/* Gives `draft` its final name if it is `complete`, and removes it otherwise. */
static bool publish(const char *draft, bool complete, const char *path, struct error *error)
{
    if (complete && (rename(draft, path) == 0 || fail_with_errno(error, "%s", path)))
        return true;
    unlink(draft);
    return false;
}

static bool write_item(char *path, const struct entry *entry, struct error *error)
{
    if (!make_parents(path, error))
        return false;
    AUTO_FREE char *draft = string_format("%s.XXXXXX", path);
    AUTO_CLOSE const int output = mkostemp(draft, O_CLOEXEC);
    if (output < 0)
        return fail_with_errno(error, "%s", path);
    return publish(draft, write_contents(output, entry, error), path, error);
}

static bool write_link(char *path, const char *target, struct error *error)
{
    if (!make_parents(path, error))
        return false;
    AUTO_FREE char *draft = string_format("%s.%d", path, gettid());
    return publish(draft, symlink(target, draft) == 0 || fail_with_errno(error, "%s", path), path, error);
}

/* To drop perf's hard link would move the original's change time, and recordings with no build-ids would then
 * take it for another file. */
static void keep_hard_link(const char *item)
{
    struct stat status;
    AUTO_FREE char *aside = string_format("%s.link", item);
    if (lstat(item, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1)
        (void)!link(item, aside);
}

static bool store(const struct entry *entry, struct error *error)
{
    AUTO_FREE char *folder = cache_folder();
    if (!folder)
        return fail(error, "cannot cache %s: neither HOME nor PERF_BUILDID_DIR is set", entry->path);
    AUTO_FREE char *target = cache_entry_path("../..", entry->path, entry->id, CACHE_LINK);
    if (strstr(target + strlen("../.."), "/../"))
        return fail(error, "cannot cache %s: the path leads out of the cache", entry->path);
    AUTO_FREE char *item = cache_entry_path(folder, entry->path, entry->id, entry->item);
    AUTO_FREE char *link = cache_item_path(folder, entry->id, CACHE_LINK);
    keep_hard_link(item);
    return (write_item(item, entry, error) && write_link(link, target, error)) ||
           fail_in_context(error, "cannot cache %s", entry->path);
}

/* perf's entries are hard links, which change when the original is rewritten in place. A smaller file with
 * the same build-id has been stripped. */
static bool has_own_copy(const struct build_id *id, enum cache_item item, off_t size)
{
    AUTO_CLOSE const int cached = open_item(id, item);
    struct stat status;
    return cached >= 0 && fstat(cached, &status) == 0 && status.st_nlink == 1 && status.st_size >= size &&
           holds_build(cached, id);
}

bool cache_store_file(int descriptor, const char *path, const struct build_id *id, struct error *error)
{
    const struct entry entry = {.path = path, .id = id, .item = CACHE_BINARY, .descriptor = descriptor};
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_with_errno(error, "cannot cache %s", path);
    return !id->size || has_own_copy(id, CACHE_BINARY, status.st_size) || store(&entry, error);
}

bool cache_store_bytes(char *path, struct bytes bytes, struct error *error)
{
    return write_item(path, &(struct entry){.bytes = bytes}, error);
}

bool cache_store_vdso(struct error *error)
{
    const struct build_id id = host_vdso_build_id();
    const struct entry entry = {.path = VDSO_NAME, .id = &id, .item = CACHE_VDSO, .bytes = host_vdso()};
    return !id.size || has_own_copy(&id, CACHE_VDSO, 0) || store(&entry, error);
}

bool cache_store_kernel(struct error *error)
{
    const struct build_id id = host_kernel_build_id();
    if (!id.size)
        return true;
    AUTO_CLOSE const int cached = open_item(&id, CACHE_KALLSYMS);
    if (kallsyms_shows_addresses(cached))
        return true;
    AUTO_CLOSE const int live = file_open_regular(HOST_KALLSYMS, error);
    if (!kallsyms_shows_addresses(live))
        return true;
    AUTO_TEXT struct text text = {0};
    if (!file_read_rest(live, &text, error))
        return fail_in_context(error, HOST_KALLSYMS);
    const struct bytes bytes = {(uint8_t *)text.items, text.count};
    return store(&(struct entry){.path = KERNEL_NAME, .id = &id, .item = CACHE_KALLSYMS, .bytes = bytes},
                 error);
}
