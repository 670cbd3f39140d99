#include "perfdata/bundle_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/hash.h"
#include "base/table.h"
#include "base/text.h"
#include "library/archive.h"
#include "perfdata/bundle.h"

enum { MEMBER_MODE = AE_IFREG | 0600, WRITTEN_AT_ONCE = 16 << 20 };

struct stored_content {
    uint64_t key; /* its checksum */
};

DEFINE_TABLE(stored_table, struct stored_content, word_key_hash, word_keys_equal);

struct bundle_writer {
    struct archive *handle;
    int64_t modified;
    struct stored_table stored;
    uint64_t stored_bytes;
    struct text manifest;
    bool failed;
    struct error failure;
};

void bundle_writer_fail(struct bundle_writer *writer, const struct error *error)
{
    if (!writer->failed)
        writer->failure = *error;
    writer->failed = true;
}

static void check(struct bundle_writer *writer, bool succeeded)
{
    if (succeeded)
        return;
    struct error error;
    errno = archive_errno(writer->handle);
    if (errno > 0)
        fail_with_errno(&error, "cannot write");
    else
        fail_with_archive_error(writer->handle, &error);
    bundle_writer_fail(writer, &error);
}

struct bundle_writer *bundle_writer_create(int descriptor, int64_t modified, struct error *error)
{
    if (!library_load(LIBARCHIVE, error))
        return NULL;
    struct bundle_writer *writer = NEW(struct bundle_writer);
    *writer = (struct bundle_writer){.handle = memory_check(archive_write_new()), .modified = modified};
    archive_write_set_format_pax_restricted(writer->handle);
    archive_write_set_bytes_per_block(writer->handle, 0); /* no copy through a buffer */
    check(writer, archive_write_open_fd(writer->handle, descriptor) == ARCHIVE_OK);
    text_format(&writer->manifest, BUNDLE_SIGNATURE "%d\n", BUNDLE_VERSION);
    return writer;
}

void bundle_writer_destroy(struct bundle_writer *writer)
{
    archive_write_free(writer->handle);
    stored_table_deinit(&writer->stored);
    text_deinit(&writer->manifest);
    free(writer);
}

static void write_member(struct bundle_writer *writer, const char *name, struct bytes bytes)
{
    if (writer->failed)
        return;
    struct archive_entry *entry = memory_check(archive_entry_new());
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, MEMBER_MODE);
    archive_entry_set_mtime(entry, (time_t)writer->modified, 0);
    archive_entry_set_size(entry, (la_int64_t)bytes.size);
    check(writer, archive_write_header(writer->handle, entry) == ARCHIVE_OK);
    archive_entry_free(entry);
    for (size_t done = 0; done < bytes.size && !writer->failed; done += WRITTEN_AT_ONCE) {
        const size_t size = MIN(bytes.size - done, WRITTEN_AT_ONCE);
        check(writer, archive_write_data(writer->handle, bytes.data + done, size) == (la_ssize_t)size);
    }
}

void bundle_writer_add(struct bundle_writer *writer, const char *name, const char *origin, struct bytes bytes)
{
    const uint64_t checksum = XXH3_64bits(bytes.data, bytes.size);
    text_format(&writer->manifest, "%016" PRIx64 " %s ", checksum, name);
    text_name(&writer->manifest, origin);
    text_character(&writer->manifest, '\n');
    bool is_new;
    stored_table_intern(&writer->stored, &checksum, &is_new);
    if (!is_new)
        return;
    write_member(writer, name, bytes);
    writer->stored_bytes += bytes.size;
}

bool bundle_writer_finish(struct bundle_writer *writer, struct error *error)
{
    struct text *manifest = &writer->manifest;
    text_format(manifest, "%016" PRIx64 "\n", (uint64_t)XXH3_64bits(manifest->items, manifest->count));
    write_member(writer, BUNDLE_MANIFEST, (struct bytes){(const uint8_t *)manifest->items, manifest->count});
    check(writer, archive_write_close(writer->handle) == ARCHIVE_OK);
    *error = writer->failure;
    return !writer->failed;
}

struct bundle_size bundle_writer_size(const struct bundle_writer *writer)
{
    return (struct bundle_size){writer->stored.count, writer->stored_bytes};
}
