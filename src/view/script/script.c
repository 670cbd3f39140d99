#include "view/script/script.h"

#include "base/arena.h"
#include "base/workers.h"
#include "resolve/payload.h"
#include "view/layout.h"
#include "view/script/branches.h"
#include "view/script/code.h"
#include "view/script/flow.h"
#include "view/script/memo.h"
#include "view/script/values.h"

enum { ADDRESS_WIDTH = 16, PERIOD_WIDTH = 10 };

static const field_set CODE_FIELDS = FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE;
static const field_set BRANCH_FIELDS = FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF;
static const field_set INSTRUCTION_FIELDS = FIELD_INSN | FIELD_INSNLEN | FIELD_BRSTACKINSN;

struct event_format {
    struct line_format line;
    struct text name; /* padded, with its colon */
    bool is_branch;   /* the address comes after the ip, as the target */
};

/* What all the workers share. */
struct script {
    const struct script_options *options;
    ARRAY(struct event_format) events;
    const char *register_names;
    struct line_clock *clock;
    bool stacks_show_offsets;
};

/* A frame's whole line. */
struct frame_text {
    char *text; /* with room for text_append_blocks() */
    uint64_t address;
    uint32_t size;
    field_set fields; /* that it was made for */
};

struct printer {
    struct sink sink;
    const struct script *script;
    struct tracepoint_printer *tracepoints;
    struct branch_printer *branches; /* NULL unless the pass has branches */
    ARRAY(struct frame_text) frames; /* by frame index */
    struct arena arena;
    struct script_memo *memos[2];
    uint64_t sample_count;
};

static void print_symbol(struct text *output, field_set fields, const struct frame *frame)
{
    text_character(output, ' ');
    if (!frame->match.symbol) {
        text_string(output, "[unknown]");
        return;
    }
    text_name(output, symbol_name(frame->location.image, frame->match.symbol));
    if (fields & FIELD_SYMOFF) {
        text_string(output, "+0x");
        text_hexadecimal(output, frame->match.displacement, 0, ' ');
    }
}

static void print_image(struct text *output, field_set fields, const struct location *location)
{
    const struct image *image = location->image;
    text_string(output, " (");
    text_name(output, image ? image->path : "[unknown]");
    if (fields & FIELD_DSOFF && image && location->mode != MODE_KERNEL) {
        text_string(output, "+0x");
        text_hexadecimal(output, location->offset, 0, ' ');
    }
    text_character(output, ')');
}

static void print_source_line(struct text *output, const struct frame *frame)
{
    const struct location *location = &frame->location;
    if (!location->image)
        return;
    text_string(output, "\n  ");
    if (frame->line) {
        text_name(output, source_file_name(frame->line->file));
        text_character(output, ':');
        text_unsigned(output, frame->line->line, 0, ' ');
    } else {
        text_name(output, location->image->short_name);
        text_character(output, '[');
        text_hexadecimal(output, location->offset, 0, ' ');
        text_character(output, ']');
    }
}

static void print_code(struct text *output, field_set fields, const struct frame *frame)
{
    if (fields & FIELD_SYM)
        print_symbol(output, fields, frame);
    if (!frame->inlined && fields & (FIELD_DSO | FIELD_DSOFF))
        print_image(output, fields, &frame->location);
    if (fields & FIELD_SRCLINE)
        print_source_line(output, frame);
    if (frame->inlined)
        text_string(output, " (inlined)");
}

static void print_location(struct text *output, field_set fields, const struct location *location)
{
    struct frame frame = {.location = *location};
    if (fields & FIELD_SYM)
        frame.match = location_find_symbol(location);
    if (fields & FIELD_SRCLINE)
        frame.line = location_find_line(location);
    print_code(output, fields, &frame);
}

static uint64_t shown_address(const struct script *script, const struct stack_entry *entry)
{
    const struct location *location = &entry->frame->location;
    return script->stacks_show_offsets && location->mode != MODE_KERNEL ? location->offset : entry->address;
}

/* Prints a line that is new, or whose frame another process has at another address, and keeps it. */
static void print_new_frame(struct printer *printer, struct text *output, field_set fields,
                            const struct stack_entry *entry)
{
    ARRAY_EXTEND(&printer->frames, entry->frame->index + 1);
    struct frame_text *known = &printer->frames.items[entry->frame->index];
    const size_t start = output->count;
    text_character(output, '\t');
    text_hexadecimal(output, shown_address(printer->script, entry), ADDRESS_WIDTH, ' ');
    const size_t head = output->count - start;
    if (known->size && known->fields == fields) {
        text_append(output, known->text + head, known->size - head);
        memcpy(known->text, output->items + start, head);
        known->address = entry->address;
        return;
    }
    print_code(output, fields, entry->frame);
    text_character(output, '\n');
    if (known->size)
        return;
    const size_t size = output->count - start;
    char *text = memcpy(arena_allocate(&printer->arena, size + TEXT_BLOCK), output->items + start, size);
    *known = (struct frame_text){text, entry->address, (uint32_t)size, fields};
}

static void print_stack(struct printer *printer, struct text *output, field_set fields,
                        const struct sample *sample)
{
    static const struct frame_text unknown;
    const size_t depth = sample_depth_within(sample, printer->script->options->max_stack);
    text_character(output, '\n');
    for (size_t at = 0; at < depth; at++) {
        const struct stack_entry *entry = &sample->stack[at];
        const size_t index = entry->frame->index;
        const struct frame_text *known =
            index < printer->frames.count ? &printer->frames.items[index] : &unknown;
        if (known->address == entry->address && known->fields == fields && known->size)
            text_append_blocks(output, known->text, known->size);
        else
            print_new_frame(printer, output, fields, entry);
    }
}

/* For page faults the address is worth a name; for other events it is data in the heap or on a stack. */
static bool names_its_address(const struct event *event)
{
    const uint64_t config = event->attr.config;
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           (config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void print_payload(struct printer *printer, struct text *output, field_set fields,
                          const struct sample *sample)
{
    if (fields & FIELD_TRACE)
        payload_print(printer->tracepoints, sample, output);
    if (fields & FIELD_ADDR) {
        text_hexadecimal(output, sample->fields.address, ADDRESS_WIDTH, ' ');
        if (names_its_address(sample->event))
            print_location(output, fields & ~FIELD_SRCLINE, &sample->target);
    }
    script_print_access(output, fields, &sample->fields);
}

/* Each of the trace's two events has its own, since their fields may differ. */
static struct script_memo *memo_for(struct printer *printer, const struct event *event)
{
    struct script_memo **memo = &printer->memos[event->index % COUNT_OF(printer->memos)];
    if (UNLIKELY(!*memo))
        *memo = NEW(struct script_memo);
    return *memo;
}

/* `memo` may be NULL, here and below. */
static void print_start(struct script_memo *memo, struct text *output, const struct event_format *format,
                        const struct sample *sample)
{
    const field_set fields = format->line.fields;
    const size_t start = output->count;
    const struct record_origin origin = {sample->fields.pid, sample->fields.tid, sample->fields.cpu};
    script_line_start(output, &format->line, sample->comm, &origin, script_mode_letter(sample->fields.mode),
                      sample->fields.time);
    if (fields & FIELD_PERIOD) {
        text_unsigned(output, sample->fields.period, PERIOD_WIDTH, ' ');
        text_character(output, ' ');
    }
    if (fields & FIELD_EVENT)
        text_append(output, format->name.items, format->name.count);
    if (memo)
        memo_keep_start(memo, sample, output, start);
}

static inline void print_place(struct script_memo *memo, struct text *output, field_set fields,
                               uint64_t address, const struct location *location)
{
    struct memo_place *known = memo ? memo_place_of(memo, address) : NULL;
    if (known && memo_recall_place(known, address, location, output))
        return;
    const size_t start = output->count;
    text_hexadecimal(output, address, ADDRESS_WIDTH, ' ');
    print_location(output, fields, location);
    if (known)
        memo_keep_place(known, address, location, output, start);
}

static void take_sample(struct sink *sink, const struct sample *sample, struct text *output)
{
    struct printer *printer = CONTAINER_OF(sink, struct printer, sink);
    const struct event_format *format = &printer->script->events.items[sample->event->index];
    const field_set fields = format->line.fields;
    printer->sample_count++;
    if (!fields)
        return;
    struct script_memo *memo =
        sample->traced && !format->line.clock ? memo_for(printer, sample->event) : NULL;
    if (!memo || !memo_recall_start(memo, sample, output))
        print_start(memo, output, format, sample);
    if (fields & FIELD_FLAGS)
        script_print_flags(output, sample->traced ? sample->traced->flags : 0);
    print_payload(printer, output, format->is_branch ? fields & ~FIELD_ADDR : fields, sample);
    if (format->line.with_stack) {
        print_stack(printer, output, fields & CODE_FIELDS, sample);
    } else if (fields & FIELD_IP) {
        text_character(output, ' ');
        print_place(memo, output, fields, sample->fields.ip, &sample->location);
    }
    if (format->is_branch && fields & FIELD_ADDR) {
        text_string(output, " => ");
        print_place(fields & FIELD_SRCLINE ? NULL : memo, output, fields & ~FIELD_SRCLINE,
                    sample->fields.address, &sample->target);
    }
    const char *names = printer->script->register_names;
    if (fields & FIELD_IREGS)
        script_print_registers(output, names, &sample->fields.interrupt_registers, sample->event->order);
    if (fields & FIELD_UREGS)
        script_print_registers(output, names, &sample->fields.user_registers, sample->event->order);
    if (fields & BRANCH_FIELDS)
        branch_printer_print(printer->branches, fields, sample, output);
    if (fields & INSTRUCTION_FIELDS)
        script_print_code(output, fields, sample);
    script_print_pages(output, fields, &sample->fields);
    text_character(output, '\n');
}

static void take_record(struct sink *sink, const struct record *record, const char *comm, struct text *output)
{
    const struct script *script = CONTAINER_OF(sink, struct printer, sink)->script;
    script_print_record(output, &script->options->records, &script->events.items[record->event->index].line,
                        record, comm);
}

static void take_trace_error(struct sink *sink, const struct traced_sample *error, struct text *output)
{
    (void)sink;
    script_print_trace_error(output, error);
}

static bool shows_records(const struct shown_records *shown)
{
    return shown->mmaps || shown->tasks || shown->switches || shown->losses;
}

/* llvm-profgen asks for bare addresses, and takes a call stack to be that at the newest branch. */
static bool would_mislead(const struct event *event, field_set fields)
{
    return event->looks_ahead && fields & FIELD_BRSTACK && !(fields & FIELD_SYM);
}

static bool choose_formats(struct script *script, const struct recording *recording, struct error *error)
{
    const unsigned release = layout_release(recording);
    const bool has_narrow_ids = release < PERF_RELEASE(6, 5);
    script->stacks_show_offsets = release >= PERF_RELEASE(5, 16) && release < PERF_RELEASE(6, 4);
    script->register_names = script_register_names(recording->architecture);
    struct cursor clock_data = cursor_over(recording->features[FEATURE_CLOCK_DATA], recording->order);
    const struct clock_reference reference = feature_clock_reference(&clock_data);
    size_t name_width = 0;
    ARRAY_FOR_EACH (event, &recording->events)
        name_width = MAX(name_width, strlen((*event)->name));

    bool any_fields = !recording->events.count;
    ARRAY_FOR_EACH (event, &recording->events) {
        struct event_format format = {.line = {.nanoseconds = script->options->nanoseconds,
                                               .id_width = has_narrow_ids ? 5 : 7,
                                               .clock = script->clock,
                                               .to_wall_clock = reference.wall - reference.reading}};
        const bool has_stacks = event_has_stacks(*event) && !script->options->hide_stacks;
        if (!field_choice_apply(&script->options->fields, recording, *event, has_stacks, &format.line.fields,
                                error))
            return false;
        format.is_branch = event_samples_branches(*event);
        format.line.with_stack =
            has_stacks && format.line.fields & FIELD_IP && !would_mislead(*event, format.line.fields);
        text_padded_name(&format.name, (*event)->name, (int)name_width);
        text_string(&format.name, ": ");
        ARRAY_PUSH(&script->events, format);
        any_fields |= format.line.fields != 0;
    }
    return any_fields || shows_records(&script->options->records) ||
           fail(error, "-F leaves no field to print for any event of %s", recording->path);
}

static bool print_all(const struct script *script, struct session *session, struct pass pass,
                      uint64_t *sample_count, struct error *error)
{
    pass.sink_count = script->clock ? 1 : workers_count();
    AUTO_FREE struct sink **sinks = NEW_ARRAY(struct sink *, pass.sink_count);
    pass.sinks = sinks;
    for (size_t at = 0; at < pass.sink_count; at++) {
        struct printer *printer = NEW(struct printer);
        printer->sink =
            (struct sink){.take_sample = take_sample,
                          .take_trace_error = take_trace_error,
                          .take_record = shows_records(&script->options->records) ? take_record : NULL};
        printer->script = script;
        printer->tracepoints = tracepoint_printer_create(session_recording(session));
        if (pass.branches)
            printer->branches = branch_printer_create(session_recording(session));
        sinks[at] = &printer->sink;
    }

    const bool succeeded = session_run(session, &pass, error);
    for (size_t at = 0; at < pass.sink_count; at++) {
        struct printer *printer = CONTAINER_OF(sinks[at], struct printer, sink);
        *sample_count += printer->sample_count;
        tracepoint_printer_destroy(printer->tracepoints);
        if (printer->branches)
            branch_printer_destroy(printer->branches);
        ARRAY_FREE(&printer->frames);
        arena_deinit(&printer->arena);
        for (size_t memo = 0; memo < COUNT_OF(printer->memos); memo++)
            free(printer->memos[memo]);
        free(printer);
    }
    return succeeded;
}

enum script_result script_write(struct session *session, const struct filter *filter,
                                const struct script_options *options, int output, uint64_t *sample_count,
                                struct error *error)
{
    struct line_clock clock = {.restarts = options->since_last};
    struct script script = {.options = options,
                            .clock = options->since_first || options->since_last ? &clock : NULL};
    enum script_result result = SCRIPT_FIELD_MISSING;
    *sample_count = 0;
    if (choose_formats(&script, session_recording(session), error)) {
        struct pass pass = {.filter = filter, .nameless = true, .ordered = true, .output = output};
        ARRAY_FOR_EACH (format, &script.events) {
            pass.stacks |= format->line.with_stack;
            pass.nameless &= !(format->line.fields & (FIELD_SYM | FIELD_BRSTACKSYM));
            pass.branches |= (format->line.fields & (BRANCH_FIELDS | FIELD_BRSTACKINSN)) != 0;
            pass.lines |= (format->line.fields & FIELD_SRCLINE) != 0;
        }
        pass.inlines = pass.stacks && (!pass.nameless || pass.lines);
        result = print_all(&script, session, pass, sample_count, error) ? SCRIPT_DONE : SCRIPT_FAILED;
    }
    ARRAY_FOR_EACH (format, &script.events)
        text_deinit(&format->name);
    ARRAY_FREE(&script.events);
    return result;
}
