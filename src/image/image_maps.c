/* What the path, flags and offset of a map say about the image that it shows. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "image/cache.h"
#include "image/image_family.h"
#include "image/image_set_state.h"

static struct image_use use_of(const struct mmap_record *mmap)
{
    return (struct image_use){mmap->pid, mmap->start, mmap->start + MIN(mmap->size, ~mmap->start),
                              mmap->file_offset, mmap->time};
}

/* The path is the kernel's name followed by a symbol, and the file offset is that symbol's address. */
static struct image_mapping map_kernel(struct image_set *set, const struct mmap_record *mmap)
{
    const char *reference = strchrnul(mmap->path, ']');
    struct image_facts *facts = &set->kernel->state->facts;
    pthread_mutex_lock(&set->context.facts_lock);
    if (*reference && reference[1] && !facts->reference_address) {
        facts->reference = give(set->kernel, reference + 1);
        facts->reference_address = mmap->file_offset;
    }
    if (mmap->build_id.size)
        facts->build_id = mmap->build_id;
    pthread_mutex_unlock(&set->context.facts_lock);
    /* A recorder that could not see the kernel's addresses writes zeros. */
    return (struct image_mapping){set->kernel, mmap->start, mmap->size ? use_of(mmap).end : UINT64_MAX, 0};
}

static void name_module(struct image_set *set, struct image *image)
{
    struct image_facts *facts = &image->state->facts;
    const char *suffix = module_suffix(facts->file);
    const char *name = *facts->file == '[' ? facts->file + 1 : base_name(facts->file);
    AUTO_FREE char *module =
        memory_check(strndup(name, suffix ? (size_t)(suffix - name) : strcspn(name, "]")));
    for (char *dash = module; (dash = strchr(dash, '-'));)
        *dash = '_';
    facts->module = give(image, module);
    if (suffix) {
        AUTO_FREE char *bracketed = string_format("[%s]", module);
        image->short_name = give(image, bracketed);
    }
    /* perf shows the path only for the modules in the recording's list of build-ids. */
    if (suffix && !image_set_find_listed(set, facts->file)->as_module)
        image->path = image->short_name;
}

static struct image_mapping map_in_kernel(struct image_set *set, const struct mmap_record *mmap)
{
    const struct image_use use = use_of(mmap);
    if (starts_with(mmap->path, "[kernel.kallsyms"))
        return map_kernel(set, mmap);
    /* A recorder that could not see the modules' addresses puts them at zero, over the kernel. */
    if (!use.start)
        return (struct image_mapping){0};
    /* x86 kernels before 4.20 show one page of their code again for each CPU. */
    if (strcmp(mmap->path, "__entry_SYSCALL_64_trampoline") == 0)
        return (struct image_mapping){set->kernel, use.start, use.end, use.start - use.file_offset};
    const struct image_key key = {
        .file = mmap->path, .kind = IMAGE_MODULE, .build_id = mmap->build_id, .place = use.start};
    bool added;
    struct image *image = image_set_intern(set, key, use, &added);
    if (added)
        name_module(set, image);
    return (struct image_mapping){image, use.start, use.end, 0};
}

static bool has_no_file(const struct mmap_record *mmap)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage",
                                           "/SYSV",  "[stack",    "[heap]"};
    for (size_t at = 0; at < COUNT_OF(prefixes); at++)
        if (starts_with(mmap->path, prefixes[at]))
            return true;
    return mmap->flags & MAP_HUGETLB;
}

/* Some runtimes, such as .NET, put their code in memory that has a name. */
static bool is_named_memory(struct image_set *set, const struct mmap_record *mmap)
{
    if (!starts_with(mmap->path, "/memfd:") && !starts_with(mmap->path, "[anon:") &&
        !starts_with(mmap->path, "[anon_shmem:"))
        return false;
    const struct listed_file *listed = image_set_find_listed(set, mmap->path);
    return !mmap->build_id.size && !listed->build_id.size && !listed->recorded;
}

static void name_jit_code(struct image *image, int32_t pid)
{
    char name[sizeof "[JIT] tid -2147483648"];
    snprintf(name, sizeof name, "[JIT] tid %d", pid);
    image->short_name = give(image, name);
}

struct image *image_set_add_jit_image(struct image_set *set, const char *path, int32_t pid)
{
    struct image *image = image_set_add(set, IMAGE_JIT, path);
    name_jit_code(image, pid);
    return image;
}

static struct image_mapping map_jit_code(struct image_set *set, const struct mmap_record *mmap, bool named)
{
    char name[sizeof "/tmp/perf--2147483648.map"];
    snprintf(name, sizeof name, "/tmp/perf-%d.map", mmap->pid);
    const struct image_key key = {
        .file = named ? mmap->path : name, .kind = IMAGE_JIT, .place = (uint32_t)mmap->pid};
    const struct image_use use = use_of(mmap);
    bool added;
    struct image *image = image_set_intern(set, key, use, &added);
    if (added && !named)
        name_jit_code(image, mmap->pid);
    return (struct image_mapping){image, use.start, use.end, 0};
}

/* A 32-bit process under a 64-bit kernel has another vdso than the one that the recording lists as [vdso]. */
static struct image_mapping map_vdso(struct image_set *set, const struct mmap_record *mmap)
{
    const struct arch *arch = set->context.provenance.arch;
    const bool narrow = arch && arch->word_size == sizeof(uint64_t) && mmap->start <= UINT32_MAX;
    const struct image_key key = {
        .file = narrow ? "[vdso32]" : VDSO_NAME, .kind = IMAGE_VDSO, .build_id = mmap->build_id};
    struct image_use use = use_of(mmap);
    use.file_offset = 0;
    bool added;
    struct image *image = image_set_intern(set, key, use, &added);
    if (added)
        image->path = image->short_name = VDSO_NAME;
    return (struct image_mapping){image, use.start, use.end, use.start};
}

/* `perf inject --jit` writes such a file after the recording, and makes up its map's generation. */
static bool is_injected_code(const struct mmap_record *mmap)
{
    return mmap->inode_generation == 1 && starts_with(basename(mmap->path), "jitted-");
}

static struct image_mapping map_own_image(struct image_set *set, const struct mmap_record *mmap)
{
    if (mmap->mode == MODE_KERNEL)
        return map_in_kernel(set, mmap);
    if (strcmp(mmap->path, VDSO_NAME) == 0)
        return map_vdso(set, mmap);
    const bool anonymous = has_no_file(mmap);
    if (mmap->protection & PROT_EXEC && (anonymous || is_named_memory(set, mmap)))
        return map_jit_code(set, mmap, !anonymous);
    struct image_key key = {.file = mmap->path, .kind = IMAGE_ANONYMOUS};
    if (!anonymous && *mmap->path != '[') {
        key.kind = IMAGE_FILE;
        const bool is_hiperfs =
            set->context.recording->writer == WRITER_HIPERF; /* its generations are junk */
        key.build_id = mmap->build_id;
        key.identity = (struct file_identity){makedev(mmap->device_major, mmap->device_minor), mmap->inode,
                                              is_hiperfs ? 0 : mmap->inode_generation};
    }
    struct image_use use = use_of(mmap);
    if (is_injected_code(mmap)) {
        key.identity.generation = 0;
        use.time = INT64_MAX; /* only a change after the recording's end counts */
    }
    bool added;
    return (struct image_mapping){image_set_intern(set, key, use, &added), use.start, use.end,
                                  anonymous ? 0 : use.start - use.file_offset};
}

struct image_mapping image_set_map(struct image_set *set, const struct mmap_record *mmap)
{
    struct image_family *family = set->context.options.family;
    const struct image_mapping mapping = map_own_image(set, mmap);
    return family ? image_family_share(family, mapping) : mapping;
}

struct image_mapping image_set_map_ksymbol(struct image_set *set, const struct ksymbol_record *ksymbol)
{
    const struct image_use use = {.start = ksymbol->address,
                                  .end = ksymbol->address + MIN(ksymbol->size, ~ksymbol->address)};
    const struct image_key key = {
        .file = ksymbol->name, .kind = IMAGE_KSYMBOL, .place = use.start, .size = ksymbol->size};
    bool added;
    return (struct image_mapping){image_set_intern(set, key, use, &added), use.start, use.end, 0};
}

struct image_mapping image_set_map_kernel(struct image_set *set)
{
    const bool has_names = kernel_has_names_without_map(set->kernel);
    return (struct image_mapping){.image = has_names ? set->kernel : NULL, .end = UINT64_MAX};
}
