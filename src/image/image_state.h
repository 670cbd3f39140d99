/* What the files of this folder know about an image, and the steps that load it. */
#pragma once

#include "image/code_map.h"
#include "image/elf_symbols.h"
#include "image/image_set.h"
#include "image/kallsyms.h"
#include "image/kallsyms_index.h"
#include "image/once.h"
#include "image/provenance.h"

enum kallsyms_source {
    KALLSYMS_OPTION,
    KALLSYMS_RECORDING,
    KALLSYMS_HOST,
    KALLSYMS_BUNDLED,
    KALLSYMS_SOURCES
};

enum { MOST_CACHES = 2 };

/* What all the images of a set share. */
struct image_context {
    const struct recording *recording;
    struct image_options options;
    struct notices *notices;
    struct provenance provenance;
    char *caches[MOST_CACHES]; /* build-id caches; any may be NULL */
    const struct image *kernel;
    struct debuginfod *debuginfod; /* may be NULL */

    /* Guards the `facts` of every image, which the stream may add to while another thread loads. */
    pthread_mutex_t facts_lock;

    struct kallsyms_slot {
        struct once once;
        struct kallsyms *kallsyms;
    } kallsyms[KALLSYMS_SOURCES];
};

/* What the recording says about an image. */
struct image_facts {
    const char *file; /* the path that was mapped */
    struct build_id build_id;
    bool build_id_by_path; /* from the recording's list of paths, and not from the map itself */
    struct file_identity identity;
    const struct recorded_file *recorded; /* set where the recording holds its symbols */

    /* Its first map, and its latest: their processes are the ones to ask for the file. */
    struct image_use {
        int32_t pid;
        uint64_t start;
        uint64_t end;
        uint64_t file_offset;
        uint64_t time;
    } first, latest;

    const char *module;         /* as kallsyms and /sys/module spell it */
    const char *reference;      /* the kernel symbol, such as _text, that shows where the kernel was */
    uint64_t reference_address; /* 0 if unknown */
};

/* The outcome of looking for an image's ELF file. */
struct found_binary {
    struct elf_file *file; /* NULL if there is none */
    char *root;            /* the root folder that it belongs under, or NULL for / */
    char *path;            /* without the root */
    char *trouble;         /* why there is none */
};

/* The outcome of loading an image's symbols. */
struct loaded_symbols {
    struct elf_symbols symbols;   /* its table is NULL if there are none */
    struct kallsyms_index *index; /* stands in for the table */
    struct growing_map *growing;  /* the same, for a JIT map that is read live */
    uint64_t shift;               /* position in the table = offset + shift */
    char *list_path;              /* the kallsyms file that gave the names, if any */
    struct kallsyms *list;        /* an archive's, for this image alone */
    struct text contents;         /* a file that the names point into */
    char *trouble;
};

/* Where an image's code is. */
struct loaded_code {
    struct code_map *map; /* NULL if the bytes cannot be had */
    uint64_t shift;       /* in the kernel, link-time address = offset + shift */
};

struct image_state {
    struct once symbols_once;
    struct loaded_symbols loaded;
    struct once binary_once;
    struct found_binary binary;
    struct once code_once;
    struct loaded_code code;
    struct once debug_once;
    struct elf_file *debug_file;
    struct once source_once;
    struct source_info *source;          /* NULL without DWARF */
    struct jit_functions *jit_functions; /* of a jitdump */
    struct image_context *context;
    struct image_facts facts;
    ARRAY(char *) strings; /* what its names and facts point to */
    atomic_size_t holds;
    bool is_spared;
};

/* Completes an image whose other members are set. */
void image_init(struct image *image, struct image_state *state, struct image_context *context);
void image_deinit(struct image *image);

struct image_facts image_facts(const struct image *image);

/* NULL if no server is to be asked for the image's files. A kernel's are too large to fetch unasked. */
struct debuginfod *image_debuginfod(const struct image *image);

/* Looks for the file on the first call. */
const struct found_binary *image_found_binary(const struct image *image);

/* Each returns false, and changes nothing, if it has no symbols to give. */
bool image_load_from_binary(const struct image *image, enum symbol_positions positions);
bool image_load_from_recording(const struct image *image);

/* Looks in every place where the file of an image may be. In binary_finder.c. */
struct found_binary binary_find(const struct image *image);

/* Each fills `image->state->loaded`. In kernel_symbols.c and jit_map.c. */
void kernel_symbols_load(const struct image *image);
void module_symbols_load(const struct image *image);
void jit_map_load(const struct image *image);

/* In jit_map.c. The path is to be freed, and is NULL if there is no such file. The second takes the next line
 * that defines a symbol, and returns false after the last. */
struct lines;
char *jit_map_path(const struct image *image);
int jit_map_open(const struct image *image, const char *path, struct error *error); /* -1 unless trusted */
bool jit_map_next(struct lines *lines, struct symbol_definition *symbol);

/* Whether a JIT compiler's open file may be believed. In jit_map.c. */
bool jit_file_is_trusted(const struct image_context *context, int descriptor, struct error *error);

/* In jit_dump.c. The first fills `image->state->loaded`, or returns false if the image is not of a dump. */
bool jit_dump_load(const struct image *image);
void jit_functions_destroy(struct jit_functions *functions); /* takes NULL */

/* For jit_dump.c. Each call of the second adds an image. */
struct image_context *image_set_context(struct image_set *set);
struct image *image_set_add_jit_image(struct image_set *set, const char *path, int32_t pid);

/* NULL without DWARF. In source.c. */
struct dwarf_file *image_dwarf_file(const struct image *image);

/* Finds the `shift` from where the kernel ran to where it was linked, and leaves it alone if there is no
 * reference symbol. It then fails unless the user has said, with --vmlinux, that the kernel did not move. */
bool kernel_find_shift(const struct image *image, const struct elf_file *vmlinux, uint64_t *shift);

/* Whether a source of the kernel's symbols is at hand that needs no record of where the kernel was. */
bool kernel_has_names_without_map(const struct image *kernel);

/* Whether the recording was made under the very kernel that runs now, though perhaps before a reboot. */
bool kernel_is_running(const struct image_context *context);
