/* Finds the ELF file of an image, and accepts none that may be another build. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

#include "base/file.h"
#include "image/bundled.h"
#include "image/cache.h"
#include "image/image_state.h"
#include "image/memory_dump.h"
#include "image/source.h"
#include "image/unpack.h"

#define DELETED_SUFFIX " (deleted)"

struct search {
    const struct image_context *context;
    struct image_facts facts;
    struct found_binary found;
    bool found_is_newer; /* than the recording */
    char *rejection;     /* why the first file that was there would not do */
};

/* What it takes to accept a file where the recording has no build-id. */
enum trust { TRUST_NOTHING, TRUST_UNCHANGED, TRUST_SUPPLIED };

static bool reject(struct search *search, char *reason)
{
    if (search->rejection)
        free(reason);
    else
        search->rejection = reason;
    return false;
}

static wall_time first_mapped_at(const struct search *search)
{
    return provenance_map_time(&search->context->provenance, search->facts.first.time);
}

static const char *doubt(const struct search *search, const struct elf_file *file, int descriptor,
                         enum trust trust)
{
    const struct provenance *provenance = &search->context->provenance;
    if (search->facts.build_id.size)
        return build_id_equal(&file->build_id, &search->facts.build_id) ? NULL : "is another build";
    const char *reason = provenance_doubt_architecture(provenance, file);
    return reason ? reason
                  : provenance_doubt_file(provenance, &search->facts.identity, first_mapped_at(search),
                                          descriptor, trust == TRUST_SUPPLIED);
}

static struct elf_file *open_as_recorded(const struct search *search, int descriptor, struct error *error)
{
    const char *machine = search->context->recording->architecture;
    if (search->facts.module)
        return elf_file_from_packed_descriptor(descriptor, error);
    if (!machine || !build_id_names_memory_dump(&search->facts.build_id))
        return elf_file_from_descriptor(descriptor, error);
    struct elf_file *dump = memory_dump_open(descriptor, arch_from_machine_name(machine), error);
    if (dump)
        memory_dump_take_symbols(dump, search->context->recording->features[FEATURE_DUMP_SYMBOLS]);
    return dump;
}

static bool try_file(struct search *search, const char *path, enum trust trust)
{
    if (trust == TRUST_NOTHING && !search->facts.build_id.size)
        return false;
    struct error error;
    AUTO_CLOSE const int descriptor = file_open_stored(path, &error);
    if (descriptor < 0)
        return error.code != ENOENT && error.code != ENOTDIR && reject(search, string_copy(error.message));
    struct elf_file *file = open_as_recorded(search, descriptor, &error);
    if (!file)
        return reject(search, string_format("%s: %s", path, error.message));
    const char *reason = doubt(search, file, descriptor, trust);
    if (reason) {
        elf_file_close(file);
        return reject(search, string_format("%s %s", path, reason));
    }
    search->found.file = file;
    search->found_is_newer = provenance_changed_since(&search->context->provenance, descriptor);
    return true;
}

/* For places that the user does not know about, and so should not hear about. */
static bool try_quietly(struct search *search, const char *path, enum trust trust)
{
    char *earlier = search->rejection;
    const bool found = try_file(search, path, trust);
    if (!earlier)
        free(search->rejection);
    search->rejection = earlier;
    return found;
}

static bool try_cache_item(struct search *search, enum cache_item item)
{
    for (size_t at = 0; search->facts.build_id.size && at < MOST_CACHES; at++) {
        const char *cache = search->context->caches[at];
        if (!cache)
            continue;
        AUTO_FREE char *linked = cache_item_path(cache, &search->facts.build_id, item);
        AUTO_FREE char *direct = cache_entry_path(cache, search->facts.file, &search->facts.build_id, item);
        if (try_quietly(search, linked, TRUST_NOTHING) || try_quietly(search, direct, TRUST_NOTHING))
            return true;
    }
    return false;
}

static bool try_caches(struct search *search, enum cache_item item)
{
    return try_cache_item(search, item) || try_cache_item(search, CACHE_LINK);
}

/* After the recorder copied it, a binary may have been stripped, or relinked with its functions renamed.
 * Neither changes the build-id. */
static void prefer_cached_copy(struct search *search)
{
    struct elf_file *original = search->found.file;
    if ((!search->found_is_newer && elf_file_section_of_type(original, SHT_SYMTAB)) ||
        build_id_names_memory_dump(&original->build_id))
        return;
    search->found.file = NULL;
    if (try_caches(search, CACHE_BINARY) && elf_file_section_of_type(search->found.file, SHT_SYMTAB)) {
        elf_file_close(original);
    } else {
        elf_file_close(search->found.file);
        search->found.file = original;
    }
}

/* With --symfs, this machine's own file serves only if its build-id proves it right. */
static bool try_path(struct search *search, const char *path, enum trust trust)
{
    const char *symfs = search->context->options.symfs;
    if (*path != '/')
        return false;
    if (symfs) {
        AUTO_FREE char *under = string_format("%s%s", symfs, path);
        if (try_file(search, under, trust == TRUST_NOTHING ? trust : TRUST_SUPPLIED))
            return true;
    }
    if (!(symfs ? try_quietly(search, path, TRUST_NOTHING) : try_file(search, path, trust)))
        return false;
    free(search->found.root);
    search->found.root = NULL;
    return true;
}

/* A process that still runs shows the file under its own root, and keeps it even if it is deleted. */
static bool try_process(struct search *search, const struct image_use *use)
{
    const enum trust trust = search->facts.identity.inode ? TRUST_UNCHANGED : TRUST_NOTHING;
    AUTO_FREE char *root = string_format("/proc/%d/root", use->pid);
    AUTO_FREE char *under = string_format("%s%s", root, search->found.path);
    AUTO_FREE char *mapped =
        string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, use->pid, use->start, use->end);
    AUTO_FREE char *program = string_format("/proc/%d/exe", use->pid);
    if (!try_quietly(search, under, trust) && !try_quietly(search, mapped, trust) &&
        !try_quietly(search, program, trust))
        return false;
    if (!search->found.root)
        search->found.root = string_copy(root);
    return true;
}

static bool try_debuginfod(struct search *search)
{
    AUTO_FREE char *path =
        debuginfod_fetch(search->context->debuginfod, &search->facts.build_id, FETCH_BINARY);
    return path && try_quietly(search, path, TRUST_NOTHING);
}

static bool find_file(struct search *search)
{
    struct image_facts *facts = &search->facts;
    const char *path = search->found.path;
    /* perf lists the build-id of whatever is at the path when it finishes. */
    if (facts->build_id_by_path && search->context->recording->writer == WRITER_PERF &&
        provenance_replaced_meanwhile(&search->context->provenance, &facts->identity, first_mapped_at(search),
                                      path))
        facts->build_id = (struct build_id){0};
    if (!try_path(search, path, TRUST_UNCHANGED) && !try_process(search, &facts->latest) &&
        !try_process(search, &facts->first))
        return try_caches(search, CACHE_BINARY);
    prefer_cached_copy(search);
    return true;
}

/* With no build-id to go by, the vdso of the --symfs folder serves if it is the only one there. */
static bool try_supplied_vdso(struct search *search)
{
    const char *symfs = search->context->options.symfs;
    AUTO_FREE char *folder = symfs ? string_format("%s/.debug/%s", symfs, search->facts.file) : NULL;
    DIR *listing = folder ? opendir(folder) : NULL;
    if (!listing)
        return false;
    AUTO_FREE char *path = NULL;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) // NOLINT(concurrency-mt-unsafe)
        if (*entry->d_name != '.' && count++ == 0)
            path = string_format("%s/%s/vdso", folder, entry->d_name);
    closedir(listing);
    return count == 1 && try_file(search, path, TRUST_SUPPLIED);
}

static bool find_vdso(struct search *search)
{
    const struct build_id own = host_vdso_build_id();
    const struct image_facts *facts = &search->facts;
    const bool is_native = (facts->first.start > UINT32_MAX) == (sizeof(void *) > sizeof(uint32_t));
    struct error ignored;
    if (facts->build_id.size ? build_id_equal(&facts->build_id, &own)
                             : is_native && kernel_is_running(search->context))
        search->found.file = elf_file_from_memory(host_vdso(), &ignored);
    return search->found.file ||
           (facts->build_id.size ? try_caches(search, CACHE_VDSO) : try_supplied_vdso(search));
}

static bool try_given_vmlinux(struct search *search)
{
    const char *given = search->context->options.vmlinux;
    if (given && try_file(search, given, TRUST_SUPPLIED))
        return true;
    if (given)
        notice(search->context->notices, "--vmlinux is not used: %s",
               search->rejection ? search->rejection : "the file is gone");
    return false;
}

static bool find_vmlinux(struct search *search)
{
    static const struct {
        const char *before_release;
        const char *after_release;
    } places[] = {
        {"/boot/vmlinux-", ""},
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/lib/modules/", "/build/vmlinux"},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
    };
    if (try_given_vmlinux(search) || try_path(search, search->found.path, TRUST_NOTHING) ||
        try_caches(search, CACHE_BINARY) || try_quietly(search, "vmlinux", TRUST_NOTHING))
        return true;
    const char *release = search->context->recording->os_release;
    for (size_t at = 0; release && at < COUNT_OF(places); at++) {
        AUTO_FREE char *path =
            string_format("%s%s%s", places[at].before_release, release, places[at].after_release);
        if (try_path(search, path, TRUST_NOTHING))
            return true;
    }
    return false;
}

static char *describe_missing(const struct search *search, enum image_kind kind)
{
    const char *cause = search->rejection ? search->rejection : "the file is missing";
    const struct build_id *id = &search->facts.build_id;
    if (context_is_bundled(search->context))
        return string_copy(NOT_BUNDLED);
    if (kind == IMAGE_VDSO && !id->size)
        return string_copy("the recording has no build-id for it; read it under the kernel that made it");
    if (kind == IMAGE_VDSO)
        return string_copy("it is another kernel's; copy ~/.debug from the machine that made the recording");
    if (id->size)
        return string_format("%s; give --symfs a folder that has build %s at this path", cause,
                             build_id_format(id).digits);
    return string_format("%s; give --symfs a folder that has the recorded binary at this path", cause);
}

static char *path_before_deletion(const char *path)
{
    char *copy = string_copy(path);
    const size_t length = strlen(copy);
    if (length > strlen(DELETED_SUFFIX) &&
        strcmp(copy + length - strlen(DELETED_SUFFIX), DELETED_SUFFIX) == 0)
        copy[length - strlen(DELETED_SUFFIX)] = '\0';
    return copy;
}

static bool try_supplied_binary(struct search *search)
{
    const char *given = search->context->options.binary;
    if (!given ||
        (!search->facts.build_id.size &&
         strcmp(source_file_name(given), source_file_name(search->found.path)) != 0) ||
        !try_quietly(search, given, TRUST_SUPPLIED))
        return false;
    /* Its debug files are beside it, wherever it was when it ran. */
    char *path = realpath(given, NULL);
    if (path) {
        free(search->found.root);
        free(search->found.path);
        search->found.root = NULL;
        search->found.path = path;
    }
    return true;
}

static bool find_bundled(struct search *search, const struct image *image)
{
    if (((image->kind == IMAGE_FILE || image->kind == IMAGE_KERNEL) && try_supplied_binary(search)) ||
        (image->kind == IMAGE_KERNEL && try_given_vmlinux(search)))
        return true;
    if (!build_id_names_memory_dump(&search->facts.build_id)) {
        search->found.file = bundled_elf_file(image, BUNDLED_BINARY);
        return search->found.file;
    }
    struct error ignored;
    AUTO_CLOSE const int descriptor = bundled_descriptor(bundled_bytes(image, BUNDLED_BINARY), &ignored);
    search->found.file = descriptor >= 0 ? open_as_recorded(search, descriptor, &ignored) : NULL;
    return search->found.file;
}

static bool find(struct search *search, enum image_kind kind)
{
    switch (kind) {
    case IMAGE_FILE:
        return try_supplied_binary(search) || find_file(search) || try_debuginfod(search);
    case IMAGE_VDSO:
        return find_vdso(search);
    case IMAGE_KERNEL:
        return try_supplied_binary(search) || find_vmlinux(search);
    case IMAGE_MODULE:
        return try_path(search, search->found.path, TRUST_UNCHANGED) || try_caches(search, CACHE_BINARY);
    default:
        return false;
    }
}

struct found_binary binary_find(const struct image *image)
{
    struct search search = {.context = image->state->context, .facts = image_facts(image)};
    const char *symfs = search.context->options.symfs;
    search.found.root = symfs ? string_copy(symfs) : NULL;
    search.found.path = path_before_deletion(search.facts.file);
    if (!(image_if_bundled(image) ? find_bundled(&search, image) : find(&search, image->kind)))
        search.found.trouble = describe_missing(&search, image->kind);
    free(search.rejection);
    return search.found;
}
