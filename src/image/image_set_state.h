/* What image_set.c, which keeps the images, shares with image_maps.c, which finds the one for a map. */
#pragma once

#include "base/string_pool.h"
#include "image/image_set.h"
#include "image/image_state.h"

/* What tells two images apart. Members that do not matter for a kind are zero. */
struct image_key {
    const char *file; /* interned */
    enum image_kind kind;
    struct build_id build_id;
    struct file_identity identity;
    uint64_t place; /* the process of JIT code; the address of a module or a ksymbol */
    uint32_t size;  /* of a ksymbol */
};

struct image_entry {
    struct image_key key;
    struct image *image;
};

static inline uint64_t image_key_hash(const struct image_key *key)
{
    const uint64_t build = load_u64(key->build_id.bytes, ORDER_HOST);
    return hash_word(hash_word(hash_word((uintptr_t)key->file, build), key->identity.inode), key->place);
}

static inline bool image_keys_equal(const struct image_key *a, const struct image_key *b)
{
    /* Maps that a recorder reads from /proc have no generation, so it is compared elsewhere. */
    return a->file == b->file && a->kind == b->kind && build_id_equal(&a->build_id, &b->build_id) &&
           a->identity.device == b->identity.device && a->identity.inode == b->identity.inode &&
           a->place == b->place && a->size == b->size;
}

DEFINE_TABLE(image_table, struct image_entry, image_key_hash, image_keys_equal);

/* What the recording says about a path. */
struct listed_file {
    const char *key;
    struct build_id build_id; /* none if the recording lists several */
    bool has_several_builds;
    bool as_module; /* the header lists it as part of the kernel */
    const struct recorded_file *recorded;
    struct image *newest; /* the latest image that took its build-id from here */
};

DEFINE_TABLE(listed_table, struct listed_file, string_key_hash, string_keys_equal);

struct image_set {
    struct image_context context;
    struct string_pool strings;   /* of the two tables' keys */
    ARRAY(struct image *) images; /* NULL where one was swept away */
    ARRAY(size_t) vacancies;      /* those positions */
    struct image_table table;
    struct listed_table listed;
    struct image *kernel;
};

static inline const char *keep(struct image_set *set, const char *string)
{
    return string_pool_intern(&set->strings, string);
}

/* Returns a copy that lives as long as the image. */
static inline const char *give(struct image *image, const char *string)
{
    char *copy = string_copy(string);
    ARRAY_PUSH(&image->state->strings, copy);
    return copy;
}

static inline const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

/* Where a module's name ends in "name.ko" or "name.ko.xz"; NULL for any other file. */
static inline const char *module_suffix(const char *path)
{
    const char *suffix = strstr(base_name(path), ".ko");
    return suffix && (!suffix[strlen(".ko")] || suffix[strlen(".ko")] == '.') ? suffix : NULL;
}

struct listed_file *image_set_find_listed(struct image_set *set, const char *path);

struct image *image_set_add(struct image_set *set, enum image_kind kind, const char *file);

/* Sets `added` for a new image, which no other thread can see yet. */
struct image *image_set_intern(struct image_set *set, struct image_key key, struct image_use use,
                               bool *added);
