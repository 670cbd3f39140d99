#include "profile/listing/instruction_profile.h"

#include <stdatomic.h>

#include "base/sort.h"
#include "base/spelling.h"
#include "base/workers.h"
#include "image/symbol_table.h"

enum { MOST_SUGGESTIONS = 5 };

/* A recording with this many samples in the wanted function keeps the other workers busy for a while. */
enum { SAMPLES_BEFORE_SOURCE = 256 };

/* A version follows an '@', but name@plt is not the function itself. */
static bool is_spelt(const char *known, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(known, name, length) == 0 &&
           (!known[length] || (known[length] == '@' && strcmp(known + length, "@plt") != 0));
}

static bool is_named(const struct function *function, const char *name)
{
    const char *shown = symbol_name(function->image, function->symbol);
    return is_spelt(shown, name) ||
           (strcmp(symbol_raw_name(function->symbol), name) == 0 && !strstr(shown, "@plt"));
}

/* One event's samples in one function. Unless it is wanted, they all count at the first offset met. */
struct met_function {
    struct met_key {
        const struct image *image;
        const struct symbol *symbol;
        size_t event;
    } key;
    uint64_t offset;
    struct sum sum;
    bool is_wanted;
};

static inline uint64_t met_key_hash(const struct met_key *key)
{
    return hash_word((uint64_t)key->event << 48, (uintptr_t)key->symbol);
}

static inline bool met_keys_equal(const struct met_key *a, const struct met_key *b)
{
    return a->symbol == b->symbol && a->image == b->image && a->event == b->event;
}

DEFINE_TABLE(met_function_table, struct met_function, met_key_hash, met_keys_equal);

struct gatherer {
    struct sink sink;
    const struct wanted_function *only;
    uint64_t wanted_count;
    atomic_bool *has_read_source;        /* one worker reads the debug information, while the others go on */
    struct met_function_table functions; /* empty without `only` */
    struct instruction_counter *instructions;
    struct branch_counter *branches;
    bool has_begun;
};

/* Returns false if the sample may be in the wanted function, and has not been counted. */
static bool count_as_unwanted(struct gatherer *gatherer, const struct sample *sample)
{
    const struct location *code = &sample->code;
    if (!gatherer->only || !code->image || !image_try_load(code->image))
        return false;
    const struct met_key key = {code->image, image_find_symbol(code->image, code->offset).symbol,
                                sample->event->index};
    if (!key.symbol)
        return true;
    bool added;
    struct met_function *function = met_function_table_intern(&gatherer->functions, &key, &added);
    if (added) {
        function->offset = code->offset;
        function->is_wanted = is_named(&(struct function){key.image, key.symbol, 0}, gatherer->only->name);
    }
    if (!function->is_wanted)
        sum_add(&function->sum, sum_of_sample(sample));
    else if (gatherer->only->source && ++gatherer->wanted_count == SAMPLES_BEFORE_SOURCE &&
             !atomic_exchange(gatherer->has_read_source, true))
        location_find_line(code);
    return !function->is_wanted;
}

static void take_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    (void)output;
    struct gatherer *gatherer = CONTAINER_OF(sink, struct gatherer, sink);
    if (UNLIKELY(!gatherer->has_begun))
        disassembler_preload();
    gatherer->has_begun = true;
    if (count_as_unwanted(gatherer, sample))
        instruction_counter_add_to_totals(gatherer->instructions, sample);
    else
        instruction_counter_add(gatherer->instructions, sample);
    branch_counter_add(gatherer->branches, sample);
}

static void absorb(struct instruction_profile *profile, struct gatherer *gatherer)
{
    ARRAY_FOR_EACH (function, &gatherer->functions)
        if (!function->is_wanted)
            instruction_counter_add_sum(
                gatherer->instructions, function->key.image,
                (struct instruction_sum){{function->offset, function->key.event}, function->sum});
    instruction_counts_absorb(&profile->counts, gatherer->instructions);
}

static void take_rejected(struct sink *sink, const struct sample *sample)
{
    instruction_counter_add_to_totals(CONTAINER_OF(sink, struct gatherer, sink)->instructions, sample);
}

static void find_groups(struct instruction_profile *profile, const struct recording *recording)
{
    ARRAY_FOR_EACH (leader, &recording->events) {
        if ((*leader)->leader != *leader)
            continue;
        struct event_group group = {0};
        ARRAY_FOR_EACH (event, &recording->events)
            if ((*event)->leader == *leader)
                ARRAY_PUSH(&group.events, *event);
        ARRAY_PUSH(&profile->groups, group);
    }
}

bool instruction_profile_read(struct instruction_profile *profile, struct session *session,
                              const struct filter *filter, const struct wanted_function *only,
                              struct notices *about_names, struct error *error)
{
    const size_t count = workers_count();
    atomic_bool has_read_source = false;
    AUTO_FREE struct gatherer **gatherers = NEW_ARRAY(struct gatherer *, count);
    AUTO_FREE struct branch_counter **branches = NEW_ARRAY(struct branch_counter *, count);
    AUTO_FREE struct sink **sinks = NEW_ARRAY(struct sink *, count);
    for (size_t at = 0; at < count; at++) {
        gatherers[at] = NEW(struct gatherer);
        gatherers[at]->sink = (struct sink){.take_sample = take_sample, .take_rejected = take_rejected};
        gatherers[at]->only = only;
        gatherers[at]->has_read_source = &has_read_source;
        gatherers[at]->instructions = instruction_counter_create();
        gatherers[at]->branches = branches[at] = branch_counter_create();
        sinks[at] = &gatherers[at]->sink;
    }
    const struct pass pass = {.sinks = sinks,
                              .sink_count = count,
                              .filter = filter,
                              .branches = branch_counter_needs_decoding(filter),
                              .about_names = about_names};
    const bool succeeded = session_run(session, &pass, error);
    if (succeeded) {
        for (size_t at = 0; at < count; at++)
            absorb(profile, gatherers[at]);
        profile->branches = branch_counts_merge(branches, count);
        find_groups(profile, session_recording(session));
    }
    for (size_t at = 0; at < count; at++) {
        instruction_counter_destroy(gatherers[at]->instructions);
        branch_counter_destroy(branches[at]);
        met_function_table_deinit(&gatherers[at]->functions);
        free(gatherers[at]);
    }
    return succeeded;
}

void instruction_profile_deinit(struct instruction_profile *profile)
{
    instruction_counts_deinit(&profile->counts);
    if (profile->branches)
        branch_counts_destroy(profile->branches);
    ARRAY_FOR_EACH (group, &profile->groups)
        ARRAY_FREE(&group->events);
    ARRAY_FREE(&profile->groups);
}

struct candidate {
    struct function function;
    uint64_t weight;
};

struct candidates {
    struct candidate *items;
    size_t count;
    size_t capacity;
};

static bool candidate_before(const struct candidate *a, const struct candidate *b)
{
    if (a->weight != b->weight)
        return a->weight > b->weight;
    if (a->function.image != b->function.image)
        return a->function.image->index < b->function.image->index;
    return symbol_compare(a->function.symbol, b->function.symbol) < 0;
}

DEFINE_SORT(sort_candidates, struct candidate, candidate_before);

/* Appends the group's sampled functions, heaviest first. */
static void rank(const struct instruction_profile *profile, const struct event_group *group, const char *name,
                 struct candidates *candidates)
{
    const size_t start = candidates->count;
    ARRAY_FOR_EACH (function, &profile->counts.functions) {
        struct sum sum = {0};
        for (size_t at = 0; at < group->events.count && !sum.samples; at++)
            sum = sampled_function_sum(function, group->events.items[at]);
        if (sum.samples && (!name || is_named(&function->key, name)))
            ARRAY_PUSH(candidates, (struct candidate){function->key, sum.period});
    }
    if (candidates->count)
        sort_candidates(candidates->items + start, candidates->count - start);
}

struct suggestions {
    const char *names[MOST_SUGGESTIONS];
    size_t count;
};

static void suggest(struct suggestions *suggestions, const char *name)
{
    for (size_t at = 0; at < suggestions->count; at++)
        if (strcmp(suggestions->names[at], name) == 0)
            return;
    if (suggestions->count < MOST_SUGGESTIONS)
        suggestions->names[suggestions->count++] = name;
}

/* The name that is spelt most alike, then those that hold the typed one, or else the hottest. */
static bool fail_with_nearest(const struct instruction_profile *profile, const char *typed,
                              struct error *error)
{
    struct candidates all = {0};
    ARRAY_FOR_EACH (group, &profile->groups)
        rank(profile, group, NULL, &all);
    struct spelling spelling = {.typed = typed};
    ARRAY_FOR_EACH (candidate, &all)
        spelling_offer(&spelling, symbol_name(candidate->function.image, candidate->function.symbol));
    struct suggestions near = {0};
    struct suggestions hottest = {0};
    if (*spelling.nearest)
        suggest(&near, spelling.nearest);
    ARRAY_FOR_EACH (candidate, &all) {
        const char *name = symbol_name(candidate->function.image, candidate->function.symbol);
        suggest(&hottest, name);
        if (strcasestr(name, typed))
            suggest(&near, name);
    }
    ARRAY_FREE(&all);

    const struct suggestions *chosen = near.count ? &near : &hottest;
    AUTO_TEXT struct text list = {0};
    for (size_t at = 0; at < chosen->count; at++)
        text_format(&list, "%s'%s'",
                    at           ? ", "
                    : near.count ? "; nearest: "
                                 : "; hottest: ",
                    chosen->names[at]);
    return fail(error, "no samples fell in a function named '%s'%s", typed, text_terminate(&list));
}

bool instruction_profile_choose(const struct instruction_profile *profile, const char *name,
                                struct listing_requests *requests, struct error *error)
{
    ARRAY_FOR_EACH (group, &profile->groups) {
        struct candidates candidates = {0};
        rank(profile, group, name, &candidates);
        ARRAY_FOR_EACH (candidate, &candidates)
            ARRAY_PUSH(requests,
                       (struct listing_request){candidate->function, group->events.items, group->events.count,
                                                &profile->counts, profile->branches});
        ARRAY_FREE(&candidates);
    }
    if (requests->count)
        return true;
    if (!profile->counts.totals.count)
        return fail(error, "the recording has no samples");
    return name ? fail_with_nearest(profile, name, error)
                : fail(error, "no samples fell in a known function");
}
