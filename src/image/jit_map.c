/* /tmp/perf-PID.map, in which a JIT compiler lists its code as lines of START SIZE NAME. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sort.h"
#include "image/bundled.h"
#include "image/growing_map.h"
#include "image/image_state.h"
#include "image/lines.h"

static inline bool starts_before(const struct symbol_definition *a, const struct symbol_definition *b)
{
    return a->start < b->start;
}

DEFINE_SORT(sort_by_start, struct symbol_definition, starts_before);

/* A map has no times, so code that two functions held in turn gets no name. Returns whether there is any. */
static bool blank_reused_code(struct symbol_table *table, struct symbol_definition *symbols, size_t count)
{
    sort_by_start(symbols, count);
    bool found = false;
    const struct symbol_definition *furthest = symbols;
    for (size_t at = 1; at < count; at++) {
        const struct symbol_definition *symbol = &symbols[at];
        const uint64_t reach = furthest->size - MIN(furthest->size, symbol->start - furthest->start);
        if (reach && symbol->size && strcmp(symbol->name, furthest->name) != 0) {
            symbol_table_add(
                table, &(struct symbol_definition){NULL, symbol->start, .size = MIN(reach, symbol->size)});
            found = true;
        }
        if (symbol->size > reach)
            furthest = symbol;
    }
    return found;
}

bool jit_map_next(struct lines *lines, struct symbol_definition *symbol)
{
    *symbol = (struct symbol_definition){0};
    for (char *line; !symbol->name && (line = lines_next(lines));)
        if (line_take_number(&line, &symbol->start) && line_take_number(&line, &symbol->size))
            symbol->name = line;
    return symbol->name != NULL;
}

static void parse(struct loaded_symbols *loaded)
{
    struct symbol_table *table = symbol_table_create(OVERLAP_LATER_WINS, false);
    ARRAY(struct symbol_definition) symbols = {0};
    struct lines lines = lines_over(&loaded->contents);
    for (struct symbol_definition symbol; jit_map_next(&lines, &symbol);) {
        symbol_table_add(table, &symbol);
        ARRAY_PUSH(&symbols, symbol);
    }
    if (symbols.count && blank_reused_code(table, symbols.items, symbols.count))
        loaded->trouble = string_copy("it gives some addresses to several functions, and no times; have the "
                                      "runtime write a jitdump, as `node --perf-prof` does");
    ARRAY_FREE(&symbols);
    symbol_table_finish(table);
    loaded->symbols.table = table;
}

/* Anybody can write to /tmp. */
static bool trusts(const struct image_context *context, uid_t owner, struct error *error)
{
    return context->options.force || owner == 0 || owner == geteuid() ||
           fail(error, "it belongs to another user; give -f to trust it");
}

bool jit_file_is_trusted(const struct image_context *context, int descriptor, struct error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_with_errno(error, "cannot examine");
    return trusts(context, status.st_uid, error);
}

/* Maps stay in /tmp, and process ids are used again. Code is listed after its memory has been mapped. */
static bool check_age(const struct image *image, int descriptor, struct error *error)
{
    const struct image_context *context = image->state->context;
    const uint64_t mapped = image_facts(image).first.time;
    struct stat status;
    return !mapped || !context->provenance.clock.wall || context->options.symfs ||
           fstat(descriptor, &status) != 0 ||
           wall_time_from(status.st_mtime, 0) >=
               provenance_wall_time(&context->provenance, mapped) - 2LL * SECOND ||
           fail(error, "it is older than the code, so an earlier process with this id wrote it");
}

/* Another user's link could lead to any file of ours. */
int jit_map_open(const struct image *image, const char *path, struct error *error)
{
    const struct image_context *context = image->state->context;
    const int descriptor = file_open_stored(path, error);
    struct stat link;
    if (descriptor < 0 ||
        (jit_file_is_trusted(context, descriptor, error) && check_age(image, descriptor, error) &&
         (lstat(path, &link) != 0 || trusts(context, link.st_uid, error))))
        return descriptor;
    close(descriptor);
    fail_in_context(error, "%s", path);
    return -1;
}

/* Returns NULL if there is no such file. */
static char *path_under(const char *root, int32_t pid)
{
    char *path = string_format("%s/tmp/perf-%d.map", root, pid);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

/* A process in a container writes to its own /tmp, under the id that it has there. */
static char *path_of_process(const struct provenance *provenance, int32_t pid)
{
    AUTO_FREE char *root = string_format("/proc/%d/root", pid);
    const bool runs =
        !provenance->other_host && host_process_ran_at(pid, provenance->finished) && access(root, X_OK) == 0;
    return runs ? path_under(root, host_inner_pid(pid)) : NULL;
}

char *jit_map_path(const struct image *image)
{
    const struct image_context *context = image->state->context;
    const int32_t pid = image_facts(image).first.pid;
    char *path = context->options.symfs ? path_under(context->options.symfs, pid) : NULL;
    if (!path)
        path = path_of_process(&context->provenance, pid);
    return path ? path : path_under("", pid);
}

static void load_path(const struct image *image, const char *path)
{
    struct loaded_symbols *loaded = &image->state->loaded;
    struct error error;
    AUTO_CLOSE const int descriptor = jit_map_open(image, path, &error);
    if (descriptor < 0)
        loaded->trouble = string_copy(error.message);
    else if (!loaded->growing && !lines_read(descriptor, &loaded->contents, &error))
        loaded->trouble = string_format("%s: %s", path, error.message);
    else if (!loaded->growing)
        parse(loaded);
}

static void load_bundled(const struct image *image)
{
    struct loaded_symbols *loaded = &image->state->loaded;
    const struct bytes map = bundled_bytes(image, BUNDLED_JIT_MAP);
    text_append(&loaded->contents, map.data, map.size);
    if (map.data)
        parse(loaded);
    else if (!image_load_from_recording(image))
        loaded->trouble = string_copy(NOT_BUNDLED);
}

void jit_map_load(const struct image *image)
{
    if (image_if_bundled(image)) {
        load_bundled(image);
        return;
    }
    if (image_load_from_recording(image))
        return;
    if (image->state->context->options.live)
        image->state->loaded.growing = growing_map_create(image);
    AUTO_FREE char *path = jit_map_path(image);
    if (path)
        load_path(image, path);
    else
        image->state->loaded.trouble = string_format(
            "there is no /tmp/perf-%d.map; have the runtime write one, as `node --perf-basic-prof` does",
            image_facts(image).first.pid);
}
