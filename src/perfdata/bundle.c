#include "perfdata/bundle.h"

#include <xxhash.h>

#include "base/hash.h"
#include "base/table.h"
#include "base/text.h"
#include "library/archive.h"

enum { TAR_MAGIC_OFFSET = 257, CHECKSUM_DIGITS = 16, HASHED_AT_ONCE = 4 << 20, LARGEST_MANIFEST = 64 << 20 };

struct content {
    uint64_t key; /* its checksum */
    struct bytes bytes;
    time_t modified;
};

DEFINE_TABLE(content_table, struct content, word_key_hash, word_keys_equal);

struct listed_member {
    const char *key;
    const struct content *content;
};

DEFINE_TABLE(member_table, struct listed_member, string_key_hash, string_keys_equal);

struct bundle {
    struct input *input;
    struct content_table contents;
    struct text manifest;
    struct member_table members;
};

bool bundle_is_in(const struct input *input)
{
    const struct bytes file = input->mapping;
    return file.size > TAR_MAGIC_OFFSET + strlen("ustar") &&
           memcmp(file.data + TAR_MAGIC_OFFSET, "ustar", strlen("ustar")) == 0 &&
           memcmp(file.data, "PERF", strlen("PERF")) != 0 && memcmp(file.data, "2ELI", strlen("2ELI")) != 0;
}

static uint64_t checksum_of(struct input *input, struct bytes bytes)
{
    XXH3_state_t *state = memory_check(XXH3_createState());
    XXH3_64bits_reset(state);
    for (size_t done = 0; done < bytes.size; done += HASHED_AT_ONCE) {
        const struct bytes piece = {bytes.data + done, MIN(bytes.size - done, HASHED_AT_ONCE)};
        XXH3_64bits_update(state, piece.data, piece.size);
        input_forget(input, piece);
    }
    const uint64_t checksum = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return checksum;
}

static bool stays_inside(const char *name)
{
    AUTO_FREE char *enclosed = string_format("/%s/", name);
    return *name != '/' && !strstr(enclosed, "/../");
}

static bool take_entry(struct bundle *bundle, struct archive_entry *entry, uint64_t offset,
                       struct error *error)
{
    const char *name = archive_entry_pathname(entry);
    if (!name || !stays_inside(name))
        return fail(error, "the member %s leads outside it", name ? name : "with no name");
    const mode_t type = archive_entry_filetype(entry);
    if (type == AE_IFDIR)
        return true;
    if (type != AE_IFREG || archive_entry_hardlink(entry))
        return fail(error, "the member %s is a link or a special file", name);
    const struct bytes file = bundle->input->mapping;
    const uint64_t size = (uint64_t)archive_entry_size(entry);
    if (offset > file.size || size > file.size - offset)
        return fail(error, "it is cut short, in %s", name);

    const struct bytes bytes = {file.data + offset, (size_t)size};
    if (strcmp(name, BUNDLE_MANIFEST) == 0 || strcmp(name, "./" BUNDLE_MANIFEST) == 0) {
        bundle->manifest.count = 0;
        text_append(&bundle->manifest, bytes.data, MIN(bytes.size, LARGEST_MANIFEST));
        return true;
    }
    const struct content content = {checksum_of(bundle->input, bytes), bytes, archive_entry_mtime(entry)};
    *content_table_intern(&bundle->contents, &content.key, NULL) = content;
    return true;
}

static bool read_entries(struct bundle *bundle, struct error *error)
{
    struct archive *handle = memory_check(archive_read_new());
    archive_read_support_format_tar(handle);
    int status = archive_read_open_memory(handle, bundle->input->mapping.data, bundle->input->mapping.size);
    bool sound = true;
    struct archive_entry *entry;
    while (sound && status == ARCHIVE_OK && (status = archive_read_next_header(handle, &entry)) == ARCHIVE_OK)
        sound = take_entry(bundle, entry, (uint64_t)archive_filter_bytes(handle, 0), error);
    sound = sound && (status == ARCHIVE_EOF || fail_with_archive_error(handle, error));
    archive_read_free(handle);
    return sound;
}

static bool check_version(struct bundle *bundle, struct error *error)
{
    const char *manifest = text_terminate(&bundle->manifest);
    if (!starts_with(manifest, BUNDLE_SIGNATURE))
        return fail(error, "it has no " BUNDLE_MANIFEST
                           " of `bough archive`: it is another kind of tar, or cut short");
    const unsigned long version = strtoul(manifest + strlen(BUNDLE_SIGNATURE), NULL, 10);
    return version == BUNDLE_VERSION ||
           fail(error, "it has version %lu of the format, and this Bough reads %d", version, BUNDLE_VERSION);
}

/* The last line is the checksum of the others. Takes it off. */
static bool check_manifest(struct text *manifest, struct error *error)
{
    manifest->count -= MIN(manifest->count, CHECKSUM_DIGITS + strlen("\n"));
    const uint64_t stated = strtoull(manifest->items + manifest->count, NULL, 16);
    manifest->items[manifest->count] = '\0';
    return stated == XXH3_64bits(manifest->items, manifest->count) ||
           fail(error, "its " BUNDLE_MANIFEST " is damaged");
}

static bool list_members(struct bundle *bundle, struct error *error)
{
    char *rest = strchrnul(bundle->manifest.items, '\n');
    for (char *line; (line = strtok_r(NULL, "\n", &rest));) {
        char *name;
        const uint64_t checksum = strtoull(line, &name, 16);
        name += strspn(name, " ");
        name[strcspn(name, " ")] = '\0';
        const struct content *content = content_table_find(&bundle->contents, &checksum);
        if (!content)
            return fail(error, "the member %s is damaged or missing", name);
        member_table_intern(&bundle->members, &(const char *){name}, NULL)->content = content;
    }
    return bundle_find(bundle, BUNDLE_RECORDING).data || fail(error, "it holds no " BUNDLE_RECORDING);
}

struct bundle *bundle_open(struct input *input, struct error *error)
{
    struct bundle *bundle = NEW(struct bundle);
    bundle->input = input;
    if (library_load(LIBARCHIVE, error) && read_entries(bundle, error) && check_version(bundle, error) &&
        check_manifest(&bundle->manifest, error) && list_members(bundle, error))
        return bundle;
    fail_in_context(error, "cannot use the archive %s", input->name);
    bundle_close(bundle);
    return NULL;
}

void bundle_close(struct bundle *bundle)
{
    if (!bundle)
        return;
    member_table_deinit(&bundle->members);
    text_deinit(&bundle->manifest);
    content_table_deinit(&bundle->contents);
    input_close(bundle->input);
    free(bundle);
}

struct bytes bundle_find(const struct bundle *bundle, const char *name)
{
    const struct listed_member *member = member_table_find(&bundle->members, &name);
    return member ? member->content->bytes : (struct bytes){0};
}

struct input *bundle_input(const struct bundle *bundle, const char *name)
{
    const struct listed_member *member = member_table_find(&bundle->members, &name);
    if (!member)
        return NULL;
    AUTO_FREE char *shown = string_format("%s(%s)", bundle->input->name, name);
    struct input *input = input_over(shown, member->content->bytes, 0);
    input->mapping = member->content->bytes;
    input->borrows_mapping = true;
    input->status.st_mtime = member->content->modified;
    return input;
}

void bundle_forget(struct bundle *bundle)
{
    input_forget_all(bundle->input);
}

char *bundle_recording_name(size_t number)
{
    return number ? string_format(BUNDLE_RECORDING ".%zu", number - 1) : string_copy(BUNDLE_RECORDING);
}
