#include "resolve/scan.h"

#include "base/sort.h"
#include "perfdata/format.h"
#include "resolve/counters.h"
#include "resolve/deferred.h"

/* Small enough for a window's text to stay in the cache, large enough for the hand-over not to matter. */
enum { WINDOW_BYTES = 128 << 10, SMALLEST_WINDOW = 64 };

/* The buffers of a trace arrive long after their time, so its recording is released in large steps. The trace
 * of a file waits on disk, and that of a pipe in memory. */
enum { TRACED_FILE_STEP = 1 << 30, TRACED_PIPE_STEP = 8 << 20 };

/* The latest moment that a lifetime can cover. */
static const uint64_t LAST_MOMENT = FOREVER - 1;

/* A record that the scan itself must see in time order. */
struct change {
    struct turn turn;
    struct holding *holding;
};

struct scan {
    struct reader *reader;
    struct image_set *images;
    struct machine *machine;
    struct scan_options options;
    bool timed; /* otherwise file order is the only order */
    bool plain; /* no sample depends on its neighbours */

    struct holdings holdings;
    struct counter_table counters;
    struct deferred *deferred;
    struct turns turns;
    ARRAY(struct change) changes;
    const struct record *damaged;
    const char *excess; /* the limit that `damaged` goes past, if it is otherwise whole */

    uint64_t latest;       /* of all the moments read */
    uint64_t round_latest; /* the same, as of the last FINISHED_ROUND */
    uint64_t earliest;     /* the first moment that has not been released */
    uint64_t start_time;   /* of the first sample, once that has been released; else 0 */
    uint64_t record_count;
    uint64_t byte_count;
    uint64_t window_count;
    bool gathers; /* short rounds share a window, because nobody waits for them */
    struct open_window {
        struct window *window; /* NULL if there is none */
        size_t capacity;
        uint64_t byte_count; /* when it was opened */
    } open;
    size_t left_waiting; /* turns and changes, by the last release at a horizon */

    /* A release that lasts while its trace is decoded. */
    struct traced_release {
        bool under_way;
        uint64_t watermark;
        uint64_t byte_count;     /* when it began */
        size_t turns_taken;      /* by windows of the trace */
        enum read_result result; /* of the input, to give when it is over */
    } traced;
};

static inline bool turn_before(const struct turn *a, const struct turn *b)
{
    return a->moment < b->moment;
}

static inline bool change_before(const struct change *a, const struct change *b)
{
    return turn_before(&a->turn, &b->turn);
}

DEFINE_SORT(sort_turns, struct turn, turn_before);
DEFINE_SORT(sort_changes, struct change, change_before);

struct scan *scan_create(struct reader *reader, struct image_set *images, struct machine *machine,
                         struct scan_options options)
{
    struct scan *scan = NEW(struct scan);
    *scan = (struct scan){
        .reader = reader,
        .images = images,
        .machine = machine,
        .options = options,
        .plain = true,
        .gathers = !options.live && !options.trace && (!options.ordered || reader_progress(reader) >= 0),
        .holdings.reader = reader,
        .deferred = deferred_create(),
    };
    ARRAY_FOR_EACH (event, &reader_recording(reader)->events) {
        scan->timed |= (*event)->attr.sample_id_all && (*event)->attr.sample_type & PERF_SAMPLE_TIME;
        scan->plain &= !event_reads_counters(*event) && !event_defers_chains(*event);
    }
    if (scan->timed && !options.trace)
        reader_survey(reader);
    return scan;
}

void scan_destroy(struct scan *scan)
{
    holdings_deinit(&scan->holdings);
    counter_table_deinit(&scan->counters);
    deferred_destroy(scan->deferred);
    free(scan->open.window);
    ARRAY_FREE(&scan->turns);
    ARRAY_FREE(&scan->changes);
    free(scan);
}

static struct turn amended(struct turn turn, struct holding *holding)
{
    turn.amendment = ARENA_NEW(&holding->amendments, struct amendment);
    return turn;
}

static void queue_sample(struct scan *scan, struct turn turn, struct holding *holding, bool waits)
{
    if (waits)
        ARRAY_PUSH(&scan->changes, (struct change){turn, holding});
    else
        ARRAY_PUSH(&scan->turns, turn);
}

static void take_dependent_sample(struct scan *scan, struct turn turn, struct holding *holding)
{
    const struct event *event = turn.record->event;
    struct sample_fields fields;
    if (!sample_parse(turn.record, &fields)) {
        scan->damaged = turn.record;
        return;
    }
    uint64_t cookie;
    const bool waits = deferred_cookie(event, &fields, &cookie);
    if (!event_reads_counters(event)) {
        queue_sample(scan, waits ? amended(turn, holding) : turn, holding, waits);
        return;
    }
    for (struct sample_counter counter; sample_next_counter(event, &fields.counters, &counter);) {
        const struct event *member = recording_find_event(reader_recording(scan->reader), counter.id);
        const uint64_t period = member ? counters_advance(&scan->counters, event, fields.tid, counter) : 0;
        if (!period)
            continue;
        turn = amended(turn, holding);
        *turn.amendment = (struct amendment){.event = member, .period = period};
        queue_sample(scan, turn, holding, waits);
    }
}

static void take_other_record(struct scan *scan, struct turn turn, struct holding *holding)
{
    const struct record *record = turn.record;
    if (scan->options.trace)
        aux_trace_take_record(scan->options.trace, record, turn.moment);
    if (record->type == RECORD_HEADER_BUILD_ID) {
        struct recorded_file file;
        if (record_parse_build_id(record, reader_recording(scan->reader)->order, &file))
            image_set_add_build_id(scan->images, &file);
    } else if (record->type < RECORD_HEADER_ATTR) {
        if (scan->options.records) {
            turn = amended(turn, holding);
            ARRAY_PUSH(&scan->turns, turn);
        }
        ARRAY_PUSH(&scan->changes, (struct change){turn, holding});
    }
}

static void take_batch(struct scan *scan, struct batch *batch)
{
    struct holding *holding = holdings_add(&scan->holdings, batch);
    const bool timed = scan->timed;
    const uint64_t first_number = scan->record_count + 1;
    uint64_t latest = 0;
    uint64_t bytes = 0;
    for (size_t at = 0; at < batch->count && !scan->damaged; at++) {
        const struct record *record = &batch->records[at];
        const struct turn turn = {.moment = timed ? MIN(record->time, LAST_MOMENT) : first_number + at,
                                  .record = record};
        latest = MAX(latest, turn.moment);
        bytes += record->size;
        if (UNLIKELY(record->type != PERF_RECORD_SAMPLE))
            take_other_record(scan, turn, holding);
        else if (UNLIKELY(!scan->plain))
            take_dependent_sample(scan, turn, holding);
        else
            ARRAY_PUSH(&scan->turns, turn);
    }
    holding->latest = latest;
    scan->latest = MAX(scan->latest, latest);
    scan->record_count += batch->count;
    scan->byte_count += bytes;
}

static bool apply_change(struct scan *scan, const struct change *change)
{
    const struct record *record = change->turn.record;
    if (record->type == PERF_RECORD_SAMPLE) {
        struct sample_fields fields;
        uint64_t cookie = 0;
        if (sample_parse(record, &fields) && deferred_cookie(record->event, &fields, &cookie))
            deferred_wait(scan->deferred, fields.tid, cookie, change->turn, change->holding);
        return true;
    }
    if (record->type == RECORD_CALLCHAIN_DEFERRED) {
        struct deferred_chain_record chain;
        struct record_origin origin;
        if (!record_parse_deferred_chain(record, &chain) || !record_parse_origin(record, &origin))
            return false;
        deferred_complete(scan->deferred, origin.tid, &chain, change->turn.moment, &scan->turns);
    }
    const char *comm;
    const bool whole = machine_apply(scan->machine, record, MAX(change->turn.moment, scan->earliest), &comm);
    if (change->turn.amendment)
        change->turn.amendment->comm = comm;
    return whole;
}

static void apply_changes(struct scan *scan, uint64_t watermark)
{
    struct change *changes = scan->changes.items;
    sort_changes(changes, scan->changes.count);
    size_t due = 0;
    for (; due < scan->changes.count && changes[due].turn.moment <= watermark; due++) {
        if (!apply_change(scan, &changes[due]) && !scan->damaged) {
            scan->damaged = changes[due].turn.record;
            scan->excess = machine_excess(scan->machine);
        }
    }
    scan->changes.count -= due;
    if (due)
        memmove(changes, changes + due, scan->changes.count * sizeof *changes);
}

/* The first windows are small, so that the workers share the loading of symbols even in a short recording. */
static size_t window_capacity(const struct scan *scan)
{
    const size_t full = WINDOW_BYTES * scan->record_count / MAX(scan->byte_count, 1);
    return MAX(SMALLEST_WINDOW, MIN(full, SMALLEST_WINDOW * scan->window_count));
}

static void find_start_time(struct scan *scan, uint64_t watermark)
{
    uint64_t start = UINT64_MAX;
    ARRAY_FOR_EACH (turn, &scan->turns)
        if (turn->moment <= watermark && turn->record->type == PERF_RECORD_SAMPLE)
            start = MIN(start, turn->record->time);
    scan->start_time = start == UINT64_MAX ? 0 : start;
}

/* `wanted` turns are at hand. */
static void open_window(struct scan *scan, size_t wanted)
{
    const size_t capacity = scan->gathers ? window_capacity(scan) : MIN(window_capacity(scan), wanted);
    struct window *window = memory_resize(NULL, 1, sizeof *window + capacity * sizeof(struct turn));
    *window = (struct window){.earliest = scan->earliest};
    scan->open = (struct open_window){window, capacity, scan->byte_count};
    scan->window_count++;
}

/* Adds the open window to a list, and returns the list's new end. */
static struct window **close_window(struct scan *scan, struct window **link)
{
    *link = scan->open.window;
    (*link)->start_time = scan->start_time;
    scan->open.window = NULL;
    return &(*link)->next;
}

static struct window *cut_windows(struct scan *scan, uint64_t watermark)
{
    if (scan->options.finds_start && !scan->start_time)
        find_start_time(scan, watermark);
    if (scan->options.ordered)
        sort_turns(scan->turns.items, scan->turns.count);
    struct turn *const turns = scan->turns.items;
    const size_t count = scan->turns.count;
    const uint64_t earliest = scan->earliest;
    struct window *first = NULL;
    struct window **link = &first;
    size_t kept = 0;
    for (size_t at = 0; at < count;) {
        if (!scan->open.window)
            open_window(scan, count - at);
        struct window *window = scan->open.window;
        const size_t capacity = scan->open.capacity;
        size_t taken = window->count;
        for (; at < count && taken < capacity; at++) {
            if (turns[at].moment > watermark) {
                turns[kept++] = turns[at];
                continue;
            }
            window->turns[taken] = turns[at];
            window->turns[taken++].moment =
                scan->gathers ? MAX(turns[at].moment, earliest) : turns[at].moment;
        }
        window->count = taken;
        if (taken == capacity)
            link = close_window(scan, link);
    }
    scan->turns.count = kept;
    if (scan->open.window && (!scan->gathers || watermark == LAST_MOMENT ||
                              scan->byte_count - scan->open.byte_count >= WINDOW_BYTES))
        close_window(scan, link);
    return first;
}

static struct window *finish_release(struct scan *scan, uint64_t watermark)
{
    struct window *windows = cut_windows(scan, watermark);
    holdings_seal(&scan->holdings, watermark, scan->window_count);
    scan->earliest = MIN(watermark + 1, LAST_MOMENT);
    return windows;
}

/* Takes over `samples`, and adds the turns that must be merged with them. */
static struct window *cut_traced_window(struct scan *scan, struct traced_samples samples)
{
    const uint64_t end = MIN(traced_sample_order(&ARRAY_LAST(&samples)), scan->traced.watermark);
    const size_t first = scan->traced.turns_taken;
    size_t count = 0;
    while (scan->options.ordered && first + count < scan->turns.count &&
           scan->turns.items[first + count].moment <= end)
        count++;
    struct window *window = memory_resize(NULL, 1, sizeof *window + count * sizeof(struct turn));
    if (scan->options.finds_start && !scan->start_time)
        scan->start_time = samples.items->time;
    *window = (struct window){
        .start_time = scan->start_time, .earliest = scan->earliest, .traced = samples, .count = count};
    for (size_t at = 0; at < count; at++)
        window->turns[at] = scan->turns.items[first + at];
    scan->traced.turns_taken += count;
    scan->window_count++;
    return window;
}

/* Gives one window of the trace or none, and after the last of them the turns that are left. */
static struct window *continue_release(struct scan *scan)
{
    struct traced_samples samples;
    scan->traced.under_way = aux_trace_read(scan->options.trace, &samples);
    struct window *window = samples.count ? cut_traced_window(scan, samples) : NULL;
    if (!window)
        traced_samples_deinit(&samples);
    if (scan->traced.under_way)
        return window;
    const size_t taken = scan->traced.turns_taken;
    scan->turns.count -= taken;
    if (taken)
        memmove(scan->turns.items, scan->turns.items + taken, scan->turns.count * sizeof(struct turn));
    *(window ? &window->next : &window) = finish_release(scan, scan->traced.watermark);
    return window;
}

/* Lets go of everything up to `watermark`: no earlier record should still arrive. */
static struct window *release(struct scan *scan, uint64_t watermark, bool last)
{
    watermark = MIN(MAX(watermark, scan->earliest), LAST_MOMENT);
    machine_follow_dumps(scan->machine, scan->earliest);
    apply_changes(scan, watermark);
    if (last)
        deferred_abandon(scan->deferred, watermark, &scan->turns);
    if (!scan->options.trace)
        return finish_release(scan, watermark);
    if (scan->options.ordered)
        sort_turns(scan->turns.items, scan->turns.count);
    aux_trace_release(scan->options.trace, watermark, last);
    scan->traced =
        (struct traced_release){.under_way = true, .watermark = watermark, .byte_count = scan->byte_count};
    return NULL;
}

static struct window *release_if_due(struct scan *scan, uint64_t watermark)
{
    const uint64_t step = reader_progress(scan->reader) < 0 ? TRACED_PIPE_STEP : TRACED_FILE_STEP;
    const bool waits = scan->options.trace && scan->byte_count - scan->traced.byte_count < step;
    return waits ? NULL : release(scan, watermark, false);
}

/* A release goes over all that waits, so it is put off until as much again has come. */
static struct window *release_before(struct scan *scan, uint64_t horizon)
{
    if (horizon <= scan->earliest || scan->turns.count + scan->changes.count < 2 * scan->left_waiting)
        return NULL;
    struct window *windows = release(scan, horizon - 1, false);
    scan->left_waiting = scan->turns.count + scan->changes.count;
    return windows;
}

/* A round is one sweep over all the rings, so what is still unread is later than all of the round before. */
static struct window *finish_batch(struct scan *scan, const struct batch *batch)
{
    if (!scan->timed)
        return release_if_due(scan, scan->latest);
    if (batch->horizon)
        return release_before(scan, batch->horizon);
    if (!batch->count || batch->records[batch->count - 1].type != RECORD_FINISHED_ROUND)
        return NULL;
    const uint64_t watermark = scan->round_latest;
    scan->round_latest = scan->latest;
    return release_if_due(scan, watermark);
}

static enum read_result read_on(struct scan *scan, uint64_t finished_windows, struct window **windows,
                                struct error *error)
{
    enum read_result result = READ_BATCH;
    if (!scan->damaged)
        holdings_reclaim(&scan->holdings, finished_windows);
    for (struct batch *batch;
         !scan->damaged && (result = reader_read(scan->reader, &batch, error)) == READ_BATCH;) {
        take_batch(scan, batch);
        *windows = finish_batch(scan, batch);
        if (*windows || scan->traced.under_way || scan->options.live)
            return READ_BATCH;
    }
    *windows = release(scan, LAST_MOMENT, true);
    if (!scan->damaged)
        return result;
    if (scan->excess)
        holdings_fail_at(&scan->holdings, scan->damaged, scan->excess, error);
    else
        scan_fail_at(scan, scan->damaged, error);
    return READ_FAILED;
}

enum read_result scan_advance(struct scan *scan, uint64_t finished_windows, struct window **windows,
                              struct error *error)
{
    if (scan->traced.under_way)
        *windows = continue_release(scan);
    else
        scan->traced.result = read_on(scan, finished_windows, windows, error);
    return scan->traced.under_way ? READ_BATCH : scan->traced.result;
}

uint64_t scan_earliest(const struct scan *scan)
{
    return scan->earliest;
}

bool scan_fail_at(const struct scan *scan, const struct record *record, struct error *error)
{
    const char *cause = record->type == PERF_RECORD_SAMPLE ? "a sample is too short for its event's fields"
                                                           : "a record is too short for its fields";
    return holdings_fail_at(&scan->holdings, record, cause, error);
}
