#include "image/bundled.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "image/source.h"
#include "perfdata/bundle.h"

enum { LONGEST_HINT = 40 };

/* The file's name, for people who list the archive. */
static void add_hint(struct text *name, const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._";
    const char *hint = source_file_name(path);
    for (size_t at = 0; hint[at] && at < LONGEST_HINT; at++)
        if (strchr(plain, hint[at]))
            text_character(name, hint[at]);
}

/* It uses only facts that later records leave alone, because an image may be opened at any point. */
char *bundled_name(enum image_kind kind, const struct image_facts *facts, const char *item)
{
    if (kind == IMAGE_KERNEL)
        return string_format("kernel/%s", item);
    AUTO_FREE char *identity =
        string_format("%s %s %" PRIu64 " %" PRId32 " %" PRIx64, facts->file,
                      facts->build_id_by_path ? "" : build_id_format(&facts->build_id).digits,
                      facts->identity.inode, facts->first.pid, facts->first.start);
    AUTO_TEXT struct text hint = {0};
    add_hint(&hint, facts->file);
    return string_format("files/%s-%016" PRIx64 "/%s", text_terminate(&hint),
                         (uint64_t)XXH3_64bits(identity, strlen(identity)), item);
}

char *bundled_split_item(uint64_t split_id)
{
    return string_format("%016" PRIx64 ".dwo", split_id);
}

struct bytes bundled_bytes(const struct image *image, const char *item)
{
    if (!image_if_bundled(image))
        return (struct bytes){0};
    const struct image_facts facts = image_facts(image);
    AUTO_FREE char *name = bundled_name(image->kind, &facts, item);
    return bundle_find(image->state->context->recording->bundle, name);
}

struct elf_file *bundled_elf_file(const struct image *image, const char *item)
{
    const struct bytes bytes = bundled_bytes(image, item);
    struct error ignored;
    return bytes.size ? elf_file_over(bytes, &ignored) : NULL;
}

int bundled_descriptor(struct bytes bytes, struct error *error)
{
    if (!bytes.data) {
        fail(error, NOT_BUNDLED);
        return -1;
    }
    const int descriptor = memfd_create("bough", MFD_CLOEXEC);
    if (descriptor >= 0 ? file_write_all(descriptor, bytes.data, bytes.size, error)
                        : fail_with_errno(error, "memfd_create"))
        return descriptor;
    file_close_variable(&descriptor);
    return -1;
}
