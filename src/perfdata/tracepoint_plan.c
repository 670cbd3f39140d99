#include "perfdata/tracepoint_plan.h"

#include <ctype.h>

#include "perfdata/tracepoint_source.h"

#define SOURCE_LABEL "print fmt:"

enum { MOST_PIECES = 256, WIDEST_NUMBER = 64 };

static struct payload_place place_of(const struct tep_format_field *field)
{
    return (struct payload_place){.offset = (uint32_t)field->offset,
                                  .size = (uint32_t)field->size,
                                  .is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC,
                                  .is_relative = field->flags & TEP_FIELD_IS_RELATIVE};
}

static bool is_number(struct payload_place place)
{
    return !place.is_dynamic && (place.size == 1 || place.size == 2 || place.size == 4 || place.size == 8);
}

/* The field after `field`, common ones first; the first for NULL. */
static const struct tep_format_field *next_field(const struct tep_event *event,
                                                 const struct tep_format_field *field)
{
    if (!field || field->next)
        return field ? field->next : event->format.common_fields;
    const struct tep_format_field *last_common = event->format.common_fields;
    while (last_common->next)
        last_common = last_common->next;
    return field == last_common ? event->format.fields : NULL;
}

#define FOR_EACH_FIELD(field, event)                                            \
    for (const struct tep_format_field *field = next_field(event, NULL); field; \
         field = next_field(event, field))

static const struct tep_format_field *find_field(const struct tep_event *event, const char *name)
{
    FOR_EACH_FIELD (field, event)
        if (name && strcmp(field->name, name) == 0)
            return field;
    return NULL;
}

/* Looks through the casts that keep all of a value. */
static const struct tep_print_arg *without_wide_casts(const struct tep_print_arg *argument)
{
    while (argument->type == TEP_PRINT_TYPE && argument->typecast.item &&
           (strpbrk(argument->typecast.type, "*") || strstr(argument->typecast.type, "long")))
        argument = argument->typecast.item;
    return argument;
}

/* REC->array[constant] */
static bool find_element(const struct tep_event *event, const struct tep_print_arg_op *operation,
                         struct payload_place *place)
{
    if (strcmp(operation->op, "[") != 0 || operation->left->type != TEP_PRINT_FIELD ||
        operation->right->type != TEP_PRINT_ATOM)
        return false;
    const struct tep_format_field *array = find_field(event, operation->left->field.name);
    const uint64_t index = strtoull(operation->right->atom.atom, NULL, 0);
    if (!array || index >= array->arraylen || (index + 1) * array->elementsize > (uint32_t)array->size)
        return false;
    *place = place_of(array);
    place->offset += (uint32_t)index * array->elementsize;
    place->size = array->elementsize;
    return is_number(*place);
}

static bool find_number(const struct tep_event *event, const struct tep_print_arg *argument,
                        struct payload_place *place)
{
    argument = without_wide_casts(argument);
    if (argument->type == TEP_PRINT_OP)
        return find_element(event, &argument->op, place);
    const struct tep_format_field *field =
        argument->type == TEP_PRINT_FIELD ? find_field(event, argument->field.name) : NULL;
    if (field)
        *place = place_of(field);
    return field && is_number(*place);
}

/* REC->array or __get_str(name) */
static bool find_string(const struct tep_event *event, const struct tep_print_arg *argument,
                        struct payload_place *place)
{
    const bool is_dynamic = argument->type == TEP_PRINT_STRING;
    if (!is_dynamic && argument->type != TEP_PRINT_FIELD)
        return false;
    const struct tep_format_field *field =
        find_field(event, is_dynamic ? argument->string.string : argument->field.name);
    if (field)
        *place = place_of(field);
    return field && (field->flags & TEP_FIELD_IS_ARRAY) && place->size && place->is_dynamic == is_dynamic;
}

struct named_kind {
    const char *letters;
    enum step_kind kind;
};

static enum step_kind kind_of(const char *letters)
{
    static const struct named_kind kinds[] = {
        {"d", STEP_SIGNED}, {"i", STEP_SIGNED},  {"u", STEP_UNSIGNED}, {"x", STEP_HEXADECIMAL},
        {"s", STEP_STRING}, {"p", STEP_POINTER}, {"ps", STEP_SYMBOL},  {"pS", STEP_SYMBOL_AND_OFFSET},
    };
    for (size_t at = 0; at < COUNT_OF(kinds); at++)
        if (strcmp(letters, kinds[at].letters) == 0)
            return kinds[at].kind;
    return STEP_LIBRARY;
}

/* Takes the length modifier off `*rest`, and returns how many bits it stands for. */
static unsigned take_length(const char **rest, size_t long_size)
{
    const struct {
        const char *letters;
        size_t size;
    } lengths[] = {{"hh", 1},        {"h", 2},         {"ll", 8},       {"L", 8},
                   {"l", long_size}, {"z", long_size}, {"Z", long_size}};
    for (size_t at = 0; at < COUNT_OF(lengths); at++) {
        if (starts_with(*rest, lengths[at].letters)) {
            *rest += strlen(lengths[at].letters);
            return (unsigned)lengths[at].size * 8;
        }
    }
    return 32;
}

/* Returns false unless the conversion is a plain one of a plain field. */
static bool plan_directly(struct step *step, const char *conversion, size_t long_size)
{
    const char *rest = conversion + 1;
    step->padding = *rest == '0' ? '0' : ' ';
    for (; isdigit((unsigned char)*rest) && step->width <= WIDEST_NUMBER; rest++)
        step->width = step->width * 10 + (unsigned)(*rest - '0');
    step->bits = take_length(&rest, long_size);
    step->kind = kind_of(rest);
    const bool is_integer = step->kind >= STEP_SIGNED && step->kind <= STEP_HEXADECIMAL;
    if (step->kind == STEP_LIBRARY || (!is_integer && rest != conversion + 1))
        return false;
    return (step->kind == STEP_STRING ? find_string : find_number)(step->event, step->event->print_fmt.args,
                                                                   &step->place);
}

/* libtraceevent takes a long to be the host's, whatever kernel was traced. */
static char *with_explicit_length(const char *conversion, size_t long_size)
{
    const int start = (int)strcspn(conversion, "lzZp");
    const char *length = conversion + start;
    if (!length[0] || length[0] == 'p' || length[1] == 'l')
        return string_copy(conversion);
    return string_format("%.*s%s%s", start, conversion, long_size == 8 ? "ll" : "", length + 1);
}

static void find_inputs(struct step *step, const char *expressions)
{
    step->is_repeatable = true;
    FOR_EACH_FIELD (field, step->event) {
        if (!tracepoint_source_mentions(expressions, field->name))
            continue;
        if (step->input_count < STEP_MOST_INPUTS && is_number(place_of(field)))
            step->inputs[step->input_count++] = place_of(field);
        else
            step->is_repeatable = false;
    }
}

static bool failed_to_parse(const struct tep_event *event)
{
    return (unsigned)event->flags & TEP_EVENT_FL_FAILED;
}

static bool plan_conversion(struct tracepoint_plan *plan, struct step *step, const struct source_piece *piece)
{
    const size_t long_size = tracepoint_library_long_size(plan->library);
    AUTO_FREE char *conversion = with_explicit_length(piece->conversion, long_size);
    AUTO_FREE char *source = string_format("\"%s\"%s", conversion, piece->arguments);
    step->event = tracepoint_library_parse(plan->library, source);
    if (!step->event || failed_to_parse(step->event) || !step->event->print_fmt.args)
        return false;
    if (!plan_directly(step, piece->conversion, long_size)) {
        step->kind = STEP_LIBRARY;
        find_inputs(step, piece->arguments);
    }
    return true;
}

static bool plan_pieces(struct tracepoint_plan *plan, const char *source)
{
    struct source_pieces pieces;
    if (!tracepoint_source_split(source, &plan->arena, &pieces) || pieces.count > MOST_PIECES)
        return false;
    ARRAY_FOR_EACH (piece, &pieces) {
        AUTO_TEXT struct text literal = {0};
        tracepoint_text_lines(&literal, piece->literal);
        struct step step = {
            .literal = {arena_copy(&plan->arena, literal.items, literal.count), literal.count}};
        if (piece->conversion && !plan_conversion(plan, &step, piece))
            return false;
        ARRAY_PUSH(&plan->steps, step);
    }
    return true;
}

static bool measure_fields(struct tracepoint_plan *plan, const struct tep_event *event)
{
    FOR_EACH_FIELD (field, event) {
        const struct payload_place place = place_of(field);
        if (place.is_dynamic && place.size != sizeof(uint32_t) && place.size != sizeof(uint16_t))
            return false;
        if (place.is_dynamic)
            ARRAY_PUSH(&plan->dynamic_fields, place);
        /* ftrace's own events end in an array that is declared larger than the kernel writes it. */
        const bool is_open_ended = (event->flags & TEP_EVENT_FL_ISFTRACE) && !field->next && place.size > 8;
        plan->fixed_size = MAX(plan->fixed_size, (uint64_t)place.offset + (is_open_ended ? 0 : place.size));
    }
    return true;
}

void tracepoint_plan_init(struct tracepoint_plan *plan, const struct tracing_data *data,
                          const struct tracing_format *format)
{
    *plan = (struct tracepoint_plan){0};
    char *fields = strstr(arena_copy(&plan->arena, format->text.data, format->text.size), "format:");
    char *source = fields ? strstr(fields, "\n" SOURCE_LABEL) : NULL;
    if (!source)
        return;
    source[1] = '\0';
    source += strlen("\n" SOURCE_LABEL);

    plan->library = tracepoint_library_create(data, format, fields);
    const struct tep_event *whole = tracepoint_library_parse(plan->library, source);
    if (!whole) /* a print format that is plainly wrong still gives the raw fields */
        whole = tracepoint_library_parse(plan->library, "?");
    if (!whole || !measure_fields(plan, whole))
        return;
    /* The arguments of bprint are packed into its payload. */
    if (!(whole->flags & TEP_EVENT_FL_ISBPRINT) && plan_pieces(plan, source))
        return;
    plan->keeps_lines = !failed_to_parse(whole);
    plan->steps.count = 0;
    ARRAY_PUSH(&plan->steps, (struct step){.kind = STEP_LIBRARY, .event = whole});
}

void tracepoint_plan_deinit(struct tracepoint_plan *plan)
{
    ARRAY_FREE(&plan->steps);
    ARRAY_FREE(&plan->dynamic_fields);
    tracepoint_library_destroy(plan->library);
    arena_deinit(&plan->arena);
}

void tracepoint_text_lines(struct text *output, const char *string)
{
    const size_t start = output->count;
    text_name(output, string);
    for (const char *space = string; (space = strpbrk(space, "\t\n")); space++)
        output->items[start + (size_t)(space - string)] = *space;
}
