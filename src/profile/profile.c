#include "profile/profile.h"

#include "arch/arch.h"
#include "base/workers.h"
#include "profile/rows/attribution.h"
#include "profile/rows/ranking.h"
#include "profile/rows/tally.h"

enum { PREFETCH_LEAD = 12 };

struct named_image {
    const char *key;
    const struct image *image;
};

DEFINE_TABLE(image_name_table, struct named_image, string_key_hash, string_keys_equal);

/* An event's column in a section. */
struct seat {
    size_t section;
    size_t member;
};

struct merger {
    struct profile *profile;
    struct tally **tallies;
    size_t tally_count;
    struct seat *seats; /* by event index */
    uint8_t address_digits;
    struct task_name_table task_names;
    struct image_name_table images;
    uint32_t **place_numbers; /* for each tally, from its own to the profile's */
    struct job job;
};

static void seat_events(struct merger *merger)
{
    struct profile *profile = merger->profile;
    const enum grouping grouping = profile->options.grouping;
    struct event *const *events = profile->recording->events.items;
    const size_t count = profile->recording->events.count;
    bool is_one_group = grouping == GROUP_ALWAYS;
    for (size_t at = 0; at < count; at++)
        is_one_group &= events[at]->leader == events[at];

    merger->seats = NEW_ARRAY(struct seat, count);
    for (size_t at = 0; at < count; at++) {
        const size_t leader = is_one_group ? 0 : grouping == GROUP_NEVER ? at : events[at]->leader->index;
        if (leader >= at)
            ARRAY_PUSH(&profile->sections, (struct section){0});
        const size_t index = leader >= at ? profile->sections.count - 1 : merger->seats[leader].section;
        struct section *section = &profile->sections.items[index];
        merger->seats[at] = (struct seat){index, section->members.count};
        struct member member = {.event = events[at]};
        for (size_t worker = 0; worker < merger->tally_count; worker++) {
            sum_add(&member.rejected, merger->tallies[worker]->rejected[at]);
            member.branch_stack_count += merger->tallies[worker]->branch_stack_counts[at];
        }
        ARRAY_PUSH(&section->members, member);
    }
}

static const char *find_task_name(const struct merger *merger, enum fact kind, int32_t id)
{
    const struct task_name *name =
        task_name_table_find(&merger->task_names, &(uint64_t){task_name_key(kind, id)});
    return name ? name->name : NULL;
}

static uint8_t address_digits(const struct recording *recording)
{
    const struct arch *arch = arch_from_machine_name(recording->architecture);
    return arch && arch->word_size == sizeof(uint32_t) ? 8 : 16;
}

static const char *keep_string(struct profile *profile, const char *string)
{
    return string ? string_pool_intern(&profile->strings, string) : NULL;
}

__attribute__((always_inline)) static inline void prefetch_slot(const struct table_index *index,
                                                                uint64_t hash)
{
    if (index->size)
        __builtin_prefetch(table_index_home(index, hash));
}

/* Returns the context of each origin, with the profile's strings. */
static struct context *keep_strings(const struct merger *merger, const struct tally *tally)
{
    struct profile *profile = merger->profile;
    const struct origin_table *origins = &tally->origins;
    const bool has_own_traces = tally != merger->tallies[0]; /* the first one's have become the profile's */
    struct context *contexts = NEW_ARRAY(struct context, origins->count);
    for (size_t at = 0; at < origins->count; at++) {
        const char *ahead = origins->items[MIN(at + PREFETCH_LEAD, origins->count - 1)].key.context.trace;
        if (ahead && has_own_traces)
            prefetch_slot(&profile->strings.table.index, string_key_hash(&ahead));
        contexts[at] = origins->items[at].key.context;
        contexts[at].comm = keep_string(profile, contexts[at].comm);
        if (has_own_traces)
            contexts[at].trace = keep_string(profile, contexts[at].trace);
    }
    return contexts;
}

static const struct context *intern_context(struct merger *merger, struct context context)
{
    struct profile *profile = merger->profile;
    bool added;
    struct known_context *known =
        context_table_intern(&profile->contexts, &(const struct context *){&context}, &added);
    if (added) {
        context.thread_name = keep_string(profile, find_task_name(merger, FACT_THREAD, context.tid));
        context.process_name = keep_string(profile, find_task_name(merger, FACT_PROCESS, context.pid));
        context.address_digits = merger->address_digits;
        known->key = arena_copy(&profile->arena, &context, sizeof context);
    }
    return known->key;
}

/* The workers' places have a line of their own for each address. */
static struct place intern_line(struct profile *profile, struct place place, unsigned facts)
{
    if (place.line)
        place.line =
            line_pool_intern(&profile->lines, place.line->file, facts & FACT_LINE ? place.line->line : 0);
    return place;
}

/* Keeps the facts that are sorted by. Without symbols, images that print alike are one. */
static struct place reduce_place(struct merger *merger, struct place place, unsigned facts)
{
    if (!(facts & FACT_DISPLACEMENT))
        place.displacement = 0;
    if (facts & FACT_SYMBOL || (facts & FACT_LINE && !place.line))
        return place;
    if (!(facts & FACT_IMAGE) || !place.image)
        return (struct place){.line = place.line};
    struct named_image *named = image_name_table_intern(&merger->images, &place.image->short_name, NULL);
    if (!named->image)
        named->image = place.image;
    return (struct place){.image = named->image, .line = place.line};
}

static void finish_spots(struct job *job, size_t index)
{
    spots_finish(&CONTAINER_OF(job, struct merger, job)->tallies[index]->spots);
}

/* Returns one for each origin. */
static struct destination *find_destinations(struct merger *merger, const struct tally *tally)
{
    struct profile *profile = merger->profile;
    const size_t count = tally->origins.count;
    AUTO_FREE struct context *contexts = keep_strings(merger, tally);
    struct destination *destinations = NEW_ARRAY(struct destination, count);
    for (size_t at = 0; at < count; at++) {
        prefetch_slot(&profile->contexts.index, context_hash(&contexts[MIN(at + PREFETCH_LEAD, count - 1)]));
        const struct seat *seat = &merger->seats[tally->origins.items[at].key.event->index];
        destinations[at] = (struct destination){&profile->sections.items[seat->section], seat->member,
                                                intern_context(merger, contexts[at])};
    }
    return destinations;
}

static void credit(const struct destination *to, struct place place, const struct branch_facts *branch,
                   struct sum sum)
{
    const struct row *row = section_row(to->section, &(struct subject){to->context, place, branch});
    sum_add(&row->shares[to->member].self, sum);
    sum_add(&to->section->members.items[to->member].kept, sum);
}

static void add_findings(struct merger *merger, const struct tally *tally)
{
    AUTO_FREE struct destination *destinations = find_destinations(merger, tally);
    const unsigned facts = merger->profile->options.sort.facts;
    const size_t count = spots_count(&tally->spots);
    for (size_t at = 0; at < count; at++) {
        if (at + PREFETCH_LEAD < count) {
            const struct finding_key ahead = spots_finding(&tally->spots, at + PREFETCH_LEAD).key;
            const struct destination *to = &destinations[ahead.origin];
            const struct place place = facts & FACT_SYMBOL ? ahead.place : (struct place){0};
            section_prefetch(to->section, &(struct subject){to->context, place, NULL});
        }
        const struct finding finding = spots_finding(&tally->spots, at);
        const struct place place =
            reduce_place(merger, intern_line(merger->profile, finding.key.place, facts), facts);
        credit(&destinations[finding.key.origin], place, NULL, finding.sum);
    }
}

static void merge_spots(struct merger *merger, struct notices *notices)
{
    merger->job.run = finish_spots;
    workers_run(&merger->job, merger->tally_count);
    struct unnamed_tally unnamed = {0};
    for (size_t at = 0; at < merger->tally_count; at++) {
        struct tally *tally = merger->tallies[at];
        add_findings(merger, tally);
        unnamed_tally_merge(&unnamed, &tally->spots.unnamed);
        spots_deinit(&tally->spots);
    }
    unnamed_tally_explain(&unnamed, notices);
    unnamed_tally_deinit(&unnamed);
}

static void add_branches(struct merger *merger, const struct tally *tally)
{
    AUTO_FREE struct destination *destinations = find_destinations(merger, tally);
    struct profile *profile = merger->profile;
    const unsigned *facts = tally->branches.facts;
    for (size_t at = 0; at < tally->branches.branches.count; at++) {
        struct named_branch branch = branch_tally_read(&tally->branches, at);
        for (enum branch_end end = END_FROM; end < END_COUNT; end++)
            branch.ends[end] =
                reduce_place(merger, intern_line(profile, branch.ends[end], facts[end]), facts[end]);
        const struct branch_facts source = {branch.ends[END_FROM], branch.flags};
        credit(&destinations[branch.origin], branch.ends[END_TO],
               branch_facts_intern(&profile->branch_facts, &profile->arena, &source),
               (struct sum){branch.count, branch.count});
    }
}

static void finish_branches(struct job *job, size_t index)
{
    branch_tally_finish(&CONTAINER_OF(job, struct merger, job)->tallies[index]->branches);
}

static void merge_branches(struct merger *merger)
{
    merger->job.run = finish_branches;
    workers_run(&merger->job, merger->tally_count);
    for (size_t at = 0; at < merger->tally_count; at++) {
        add_branches(merger, merger->tallies[at]);
        branch_statistics_merge(&merger->profile->branch_statistics, &merger->tallies[at]->branch_statistics);
        branch_tally_deinit(&merger->tallies[at]->branches);
    }
}

static void finish_tree(struct job *job, size_t index)
{
    const struct merger *merger = CONTAINER_OF(job, struct merger, job);
    stack_tree_finish(&merger->profile->trees[index], merger->place_numbers[index]);
    free(merger->place_numbers[index]);
}

/* The trees stay apart, because sums and graphs can be read from several as well as from one. */
static void adopt_trees(struct merger *merger)
{
    struct profile *profile = merger->profile;
    profile->tree_count = merger->tally_count;
    profile->trees = NEW_ARRAY(struct stack_tree, profile->tree_count);
    merger->place_numbers = NEW_ARRAY(uint32_t *, profile->tree_count);
    for (size_t tree = 0; tree < profile->tree_count; tree++) {
        struct tally *tally = merger->tallies[tree];
        profile->trees[tree] = tally->stacks;
        tally->stacks = (struct stack_tree){0};
        merger->place_numbers[tree] = NEW_ARRAY(uint32_t, tally->places.count);
        for (size_t at = 0; at < tally->places.count; at++) {
            const size_t ahead = MIN(at + PREFETCH_LEAD, tally->places.count - 1);
            prefetch_slot(&profile->places.index, place_hash(&tally->places.items[ahead].key));
            const struct place place =
                intern_line(profile, tally->places.items[at].key, profile->options.sort.facts);
            merger->place_numbers[tree][at] = place_number(&profile->places, &place);
        }
        place_table_deinit(&tally->places);
    }
    merger->job.run = finish_tree;
    workers_run(&merger->job, profile->tree_count);
    free(merger->place_numbers);
}

static void merge_stacks(struct merger *merger)
{
    struct profile *profile = merger->profile;
    adopt_trees(merger);
    AUTO_FREE struct place *row_places = NEW_ARRAY(struct place, profile->places.count);
    for (size_t at = 0; at < profile->places.count; at++)
        row_places[at] = reduce_place(merger, profile->places.items[at].key, profile->options.sort.facts);

    struct attribution *attribution = attribution_create(&profile->options, &profile->places, row_places);
    for (size_t tree = 0; tree < profile->tree_count; tree++) {
        const struct origin_table *origins = &merger->tallies[tree]->origins;
        AUTO_FREE struct destination *destinations = find_destinations(merger, merger->tallies[tree]);
        for (uint32_t root = 0; root < origins->count; root++) {
            const struct destination destination = destinations[root];
            attribution_add(attribution, profile->trees, (uint8_t)tree, root, &destination);
            ARRAY_PUSH(&profile->roots,
                       (struct stack_root){origins->items[root].key.event, destination.context, tree, root});
        }
    }
    attribution_destroy(attribution);
}

static void merge_instructions(const struct merger *merger)
{
    AUTO_FREE struct branch_counter **counters = NEW_ARRAY(struct branch_counter *, merger->tally_count);
    for (size_t at = 0; at < merger->tally_count; at++) {
        instruction_counts_absorb(&merger->profile->instructions, merger->tallies[at]->instruction_counter);
        counters[at] = merger->tallies[at]->branch_counter;
    }
    merger->profile->branches = branch_counts_merge(counters, merger->tally_count);
}

struct profile *profile_merge(struct session *session, const struct profile_options *options,
                              struct tally **tallies, size_t count, struct notices *notices)
{
    struct profile *profile = NEW(struct profile);
    profile->options = *options;
    profile->recording = session_recording(session);
    profile->lost_samples = session_lost_samples(session);
    profile->strings = tallies[0]->traces;
    tallies[0]->traces = (struct string_pool){0};

    struct merger merger = {.profile = profile, .tallies = tallies, .tally_count = count};
    merger.address_digits = address_digits(profile->recording);
    seat_events(&merger);
    for (size_t at = 0; at < count; at++)
        ARRAY_FOR_EACH (name, &tallies[at]->task_names)
            task_names_offer(&merger.task_names, name);
    if (options->branches)
        merge_branches(&merger);
    else if (profile_needs_trees(options))
        merge_stacks(&merger);
    else
        merge_spots(&merger, notices);
    if (options->instructions)
        merge_instructions(&merger);
    free(merger.seats);
    task_name_table_deinit(&merger.task_names);
    image_name_table_deinit(&merger.images);

    ARRAY_FOR_EACH (section, &profile->sections)
        if (!options->unranked)
            ranking_make(section, options);
    return profile;
}

struct pass profile_pass(const struct profile_options *options, const struct filter *filter,
                         struct sink *const *sinks, size_t count)
{
    const bool names_stacks =
        options->graphs || (options->children && options->sort.facts & FACTS_OF_ADDRESS);
    const unsigned facts = options->sort.facts | options->sort.from_facts;
    const bool names_branches = options->branches && facts & FACTS_OF_ADDRESS;
    return (struct pass){
        .sinks = sinks,
        .sink_count = count,
        .filter = filter,
        .stacks = profile_needs_stacks(options),
        .branches = options->branches || options->history || options->instructions,
        .history = options->history,
        .inlines = names_stacks,
        .lines = facts & FACTS_OF_SOURCE,
        .exact = facts & (FACTS_OF_SOURCE | FACT_DISPLACEMENT) || options->by_address,
        .coarse = tally_needs_only_images(options),
        .nameless = !names_stacks && !names_branches, /* spots are named at the end */
    };
}

struct profile *profile_create(struct session *session, const struct filter *filter,
                               const struct profile_options *options, struct notices *notices,
                               struct error *error)
{
    const size_t count = options->worker_count ? options->worker_count : workers_count();
    AUTO_FREE struct tally **tallies = NEW_ARRAY(struct tally *, count);
    AUTO_FREE struct sink **sinks = NEW_ARRAY(struct sink *, count);
    for (size_t at = 0; at < count; at++) {
        tallies[at] = tally_create(options, session_recording(session));
        sinks[at] = &tallies[at]->sink;
    }
    const struct pass pass = profile_pass(options, filter, sinks, count);
    const struct tally_check *check = options->check;
    const bool succeeded = session_run(session, &pass, error) &&
                           (!check || check->run(check, session_recording(session), tallies, count, error));
    struct profile *profile = succeeded ? profile_merge(session, options, tallies, count, notices) : NULL;
    for (size_t at = 0; at < count; at++)
        tally_destroy(tallies[at]);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    ARRAY_FOR_EACH (section, &profile->sections)
        section_deinit(section);
    ARRAY_FREE(&profile->sections);
    for (size_t at = 0; at < profile->tree_count; at++)
        stack_tree_deinit(&profile->trees[at]);
    free(profile->trees);
    ARRAY_FREE(&profile->roots);
    place_table_deinit(&profile->places);
    instruction_counts_deinit(&profile->instructions);
    if (profile->branches)
        branch_counts_destroy(profile->branches);
    context_table_deinit(&profile->contexts);
    branch_facts_table_deinit(&profile->branch_facts);
    string_pool_deinit(&profile->strings);
    line_pool_deinit(&profile->lines);
    arena_deinit(&profile->arena);
    free(profile);
}

uint64_t profile_sample_count(const struct profile *profile)
{
    uint64_t count = 0;
    ARRAY_FOR_EACH (section, &profile->sections)
        ARRAY_FOR_EACH (member, &section->members)
            count += member->kept.samples;
    return count;
}

bool recording_has_stacks(const struct recording *recording)
{
    ARRAY_FOR_EACH (event, &recording->events)
        if (event_has_stacks(*event))
            return true;
    return false;
}
