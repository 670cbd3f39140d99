#include "image/debug_file.h"

#include <libdeflate.h>

#include "base/text.h"
#include "image/bundled.h"
#include "image/unpack.h"

struct debug_link {
    const char *name; /* NULL if the binary has no link */
    uint32_t checksum;
};

static struct debug_link read_debug_link(const struct elf_file *binary)
{
    const struct elf_section *section = elf_file_section(binary, ".gnu_debuglink");
    if (!section)
        return (struct debug_link){0};
    struct cursor cursor = cursor_over(section->bytes, binary->order);
    const char *name = cursor_string(&cursor);
    cursor_bytes(&cursor, -(strlen(name) + 1) % sizeof(uint32_t));
    const uint32_t checksum = cursor_u32(&cursor);
    return (struct debug_link){cursor.overrun ? NULL : name, checksum};
}

static bool belongs_to(const struct elf_file *candidate, const struct elf_file *binary)
{
    if (binary->build_id.size && candidate->build_id.size)
        return build_id_equal(&binary->build_id, &candidate->build_id);
    const struct debug_link link = read_debug_link(binary);
    return link.name && libdeflate_crc32(0, candidate->bytes.data, candidate->bytes.size) == link.checksum;
}

/* Takes over the candidate, which may be NULL. */
static struct elf_file *accept_candidate(const struct elf_file *binary, struct elf_file *candidate)
{
    if (candidate && elf_file_section_of_type(candidate, SHT_SYMTAB) && belongs_to(candidate, binary))
        return candidate;
    elf_file_close(candidate);
    return NULL;
}

static struct elf_file *open_candidate(const struct elf_file *binary, const char *path)
{
    struct error ignored;
    return accept_candidate(binary, elf_file_open(path, &ignored));
}

struct candidates {
    char **items;
    size_t count;
    size_t capacity;
};

static void list_by_path(struct candidates *paths, const char *root, const char *path, const char *link)
{
    if (link) {
        const char *slash = strrchr(path, '/');
        const int folder = slash ? (int)(slash + 1 - path) : 0;
        ARRAY_PUSH(paths, string_format("%s%.*s%s", root, folder, path, link));
        ARRAY_PUSH(paths, string_format("%s%.*s.debug/%s", root, folder, path, link));
        ARRAY_PUSH(paths, string_format("%s" DEBUG_FOLDER "%.*s%s", root, folder, path, link));
    }
    ARRAY_PUSH(paths, string_format("%s" DEBUG_FOLDER "%s.debug", root, path));
    ARRAY_PUSH(paths, string_format("%s" DEBUG_FOLDER "%s", root, path));
}

char *debug_file_path_by_id(const char *root, const struct build_id *id)
{
    const struct build_id_text text = build_id_format(id);
    return string_format("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, text.digits, text.digits + 2);
}

struct elf_file *debug_file_find(const struct elf_file *binary, const struct debug_search *search)
{
    if (search->bundled)
        return accept_candidate(binary, bundled_elf_file(search->bundled, BUNDLED_DEBUG_FILE));
    const char *root = search->root ? search->root : "";
    struct candidates paths = {0};
    if (search->cached)
        ARRAY_PUSH(&paths, string_copy(search->cached));
    if (binary->build_id.size)
        ARRAY_PUSH(&paths, debug_file_path_by_id(root, &binary->build_id));
    if (search->path)
        list_by_path(&paths, root, search->path, read_debug_link(binary).name);

    struct elf_file *found = NULL;
    ARRAY_FOR_EACH (path, &paths) {
        if (!found)
            found = open_candidate(binary, *path);
        free(*path);
    }
    ARRAY_FREE(&paths);
    AUTO_FREE char *fetched =
        found ? NULL : debuginfod_fetch(search->debuginfod, &binary->build_id, FETCH_DEBUG_FILE);
    return fetched ? open_candidate(binary, fetched) : found;
}

struct elf_file *debug_file_embedded(const struct elf_file *binary)
{
    const struct elf_section *section = elf_file_section(binary, ".gnu_debugdata");
    struct error ignored;
    return section ? elf_file_unpack(section->bytes, &ignored) : NULL;
}
