#include "resolve/filter.h"

#include "base/file.h"
#include "base/string_pool.h"
#include "branch/filter.h"
#include "image/lines.h"
#include "resolve/time_ranges.h"

struct number_range {
    int64_t first;
    int64_t last;
};

struct number_ranges {
    struct number_range *items;
    size_t count;
    size_t capacity;
};

/* An empty list admits everything. */
struct filter {
    struct string_pool comms;
    struct string_pool dsos;
    struct string_pool symbols;
    struct number_ranges pids;
    struct number_ranges tids;
    struct number_ranges cpus;
    struct time_ranges times;
    uint64_t branches;
};

static bool add_names_of_file(struct string_pool *names, const char *path, struct error *error)
{
    AUTO_TEXT struct text contents = {0};
    if (!file_read(path, &contents, error))
        return false;
    struct lines lines = lines_over(&contents);
    for (const char *line; (line = lines_next(&lines));)
        if (*line)
            string_pool_intern(names, line);
    return names->table.count || fail(error, "%s lists no names", path);
}

/* The length of a name that holds commas between brackets, as C++ templates do. */
static size_t name_length(const char *list)
{
    size_t length = 0;
    for (int depth = 0; list[length] && (list[length] != ',' || depth > 0); length++)
        depth += (list[length] == '<' || list[length] == '(') - (list[length] == '>' || list[length] == ')');
    return length;
}

static bool parse_names(const char *list, struct string_pool *names, struct error *error)
{
    static const char FILE_PREFIX[] = "file://";
    while (list && *list) {
        /* Both readings are admitted, because `operator<` opens no bracket. */
        const size_t lengths[] = {strcspn(list, ","), name_length(list)};
        for (size_t at = 0; at < COUNT_OF(lengths); at++) {
            AUTO_FREE char *name = memory_check(strndup(list, lengths[at]));
            if (!starts_with(name, FILE_PREFIX))
                string_pool_intern(names, name);
            else if (!add_names_of_file(names, name + strlen(FILE_PREFIX), error))
                return false;
        }
        list += lengths[0] + (list[lengths[0]] == ',');
    }
    return true;
}

static bool parse_numbers(const char *list, struct number_ranges *numbers, struct error *error)
{
    for (const char *rest = list; rest && *rest;) {
        char *end;
        struct number_range range;
        range.first = range.last = strtoll(rest, &end, 10);
        if (end != rest && *end == '-')
            range.last = strtoll(end + 1, &end, 10);
        if (end == rest || range.last < range.first || (*end && *end != ','))
            return fail(error, "'%s' is not a list of numbers like 1,4-7", list);
        ARRAY_PUSH(numbers, range);
        rest = end + (*end == ',');
    }
    return true;
}

static bool require_field(const struct recording *recording, uint64_t field, const char *problem,
                          struct error *error)
{
    return recording_sample_fields(recording) & field ||
           fail(error, "the samples of %s have no %s", recording->path, problem);
}

static bool parse_branches(const char *list, const struct recording *recording, uint64_t *branches,
                           struct error *error)
{
    if (!branch_filter_parse(list, branches, error))
        return false;
    if (*branches & PERF_SAMPLE_BRANCH_CALL_STACK)
        return fail(error, "'stack' is a way to record, and no class of branches; try any_call");
    return require_field(recording, PERF_SAMPLE_BRANCH_STACK, "branch stacks; record with -b", error);
}

static bool parse(struct filter *filter, const struct filter_options *options,
                  const struct recording *recording, struct error *error)
{
    if (!parse_names(options->comms, &filter->comms, error))
        return fail_in_context(error, "--comms");
    if (!parse_names(options->dsos, &filter->dsos, error))
        return fail_in_context(error, "--dsos");
    if (!parse_names(options->symbols, &filter->symbols, error))
        return fail_in_context(error, "--symbols");
    if (!parse_numbers(options->pids, &filter->pids, error))
        return fail_in_context(error, "--pid");
    if (!parse_numbers(options->tids, &filter->tids, error))
        return fail_in_context(error, "--tid");
    if (options->cpus &&
        !(require_field(recording, PERF_SAMPLE_CPU, "CPU; record with --sample-cpu", error) &&
          parse_numbers(options->cpus, &filter->cpus, error)))
        return fail_in_context(error, "--cpu");
    if (options->time && !(require_field(recording, PERF_SAMPLE_TIME, "time", error) &&
                           time_ranges_parse(options->time, recording, &filter->times, error)))
        return fail_in_context(error, "--time");
    if (options->branches && !parse_branches(options->branches, recording, &filter->branches, error))
        return fail_in_context(error, "--branch-filter");
    return true;
}

struct filter *filter_create(const struct filter_options *options, const struct recording *recording,
                             struct error *error)
{
    struct filter *filter = NEW(struct filter);
    if (parse(filter, options, recording, error))
        return filter;
    filter_destroy(filter);
    return NULL;
}

void filter_destroy(struct filter *filter)
{
    string_pool_deinit(&filter->comms);
    string_pool_deinit(&filter->dsos);
    string_pool_deinit(&filter->symbols);
    ARRAY_FREE(&filter->pids);
    ARRAY_FREE(&filter->tids);
    ARRAY_FREE(&filter->cpus);
    ARRAY_FREE(&filter->times);
    free(filter);
}

uint64_t filter_of_branches(const struct filter *filter)
{
    return filter->branches;
}

bool filter_is_empty(const struct filter *filter)
{
    return !(filter->comms.table.count || filter->dsos.table.count || filter->symbols.table.count ||
             filter->pids.count || filter->tids.count || filter->cpus.count || filter->times.count);
}

static bool admits_number(const struct number_ranges *numbers, int32_t number)
{
    ARRAY_FOR_EACH (range, numbers)
        if (range->first <= number && number <= range->last)
            return true;
    return !numbers->count;
}

static bool admits_name(const struct string_pool *names, const char *name)
{
    return !names->table.count || string_table_find(&names->table, &name);
}

bool filter_in_scope(const struct filter *filter, uint64_t time, int32_t cpu)
{
    if (cpu >= 0 && !admits_number(&filter->cpus, cpu))
        return false;
    ARRAY_FOR_EACH (range, &filter->times)
        if (range->first <= time && time <= range->last)
            return true;
    return !filter->times.count || !time;
}

static bool keeps_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm)
{
    return admits_number(&filter->pids, pid) && admits_number(&filter->tids, tid) &&
           admits_name(&filter->comms, comm);
}

/* Code with no symbol goes by its address, as `report` prints it or without the leading zeros. */
static bool admits_symbol(const struct string_pool *symbols, const struct location *location)
{
    const struct symbol_match match = location_find_symbol(location);
    if (match.symbol)
        return admits_name(symbols, symbol_name(location->image, match.symbol));
    ARRAY_FOR_EACH (name, &symbols->table)
        if (name->key[0] == '0' && name->key[1] == 'x' && strtoull(name->key, NULL, 16) == location->offset)
            return true;
    return false;
}

static bool keeps_location(const struct filter *filter, const struct location *location)
{
    const struct image *image = location->image;
    if (!admits_name(&filter->dsos, image ? image->short_name : "[unknown]") &&
        !(image && admits_name(&filter->dsos, image->path)))
        return false;
    return !filter->symbols.table.count || admits_symbol(&filter->symbols, location);
}

bool filter_keeps_sample(const struct filter *filter, const struct sample *sample)
{
    return keeps_thread(filter, sample->fields.pid, sample->fields.tid, sample->comm) &&
           keeps_location(filter, &sample->location);
}
