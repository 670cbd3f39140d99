#include "branch/brbe.h"
#include "branch/filter.h"
#include "record/import/branches.h"
#include "record/import/hardware.h"

enum setting { SETTING_IDENTITY, SETTING_CONTROL, SETTING_FILTER };
enum { SMALLEST_DEPTH = 8 };

static struct brbe_record record_of(const struct dump_record *record)
{
    return (struct brbe_record){record->words[BRBE_INFO], record->words[BRBE_SOURCE],
                                record->words[BRBE_TARGET]};
}

static bool check(const struct dump_record *record, struct error *error)
{
    const struct brbe_record registers = record_of(record);
    return brbe_check(&registers, error);
}

static const char *machine_name(const struct elf_file *file)
{
    if (file->arch != &arch_arm64)
        return NULL;
    return file->order == ORDER_BIG ? "aarch64_be" : "aarch64";
}

/* A register that the dump does not give is taken to record everything. */
static struct brbe_controls controls_of(const struct dump *dump)
{
    struct brbe_controls controls;
    brbe_controls_for(PERF_SAMPLE_BRANCH_ANY | BRANCH_PRIVILEGE_BITS, &controls);
    if (dump->settings[SETTING_CONTROL].line)
        controls.control = dump->settings[SETTING_CONTROL].number;
    if (dump->settings[SETTING_FILTER].line)
        controls.filter = dump->settings[SETTING_FILTER].number;
    return controls;
}

static bool read_identity(const struct dump_value *identity, size_t *depth, struct error *error)
{
    *depth = (size_t)brbe_get(identity->number, BRBIDR0_NUMREC);
    if (*depth < SMALLEST_DEPTH || *depth > BRBE_CAPACITY || *depth & (*depth - 1))
        return fail(error, "line %zu: BRBIDR0 gives %zu records, but hardware has 8, 16, 32 or 64",
                    identity->line, *depth);
    return !(identity->number & BRBIDR0_FORMAT) ||
           fail(error, "line %zu: BRBIDR0 gives an unknown record FORMAT", identity->line);
}

/* Views take the code between the branches of `any` to have run straight through, which is wrong if the
 * hardware filtered. So without BRBFCR, only a dump that shows no sign of a filter is `any`. */
static uint64_t classes_seen(const struct dump *dump)
{
    const uint64_t usual =
        PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN;
    uint64_t seen = 0;
    ARRAY_FOR_EACH (record, &dump->records) {
        const struct brbe_record registers = record_of(record);
        const enum branch_type type = brbe_decode(&registers, 0).type;
        seen |= type == BRANCH_UNCONDITIONAL ? usual : branch_classes_of_type(type) & BRANCH_KIND_BITS;
    }
    return !seen || (seen & usual) == usual ? PERF_SAMPLE_BRANCH_ANY : seen;
}

/* Without BRBIDR0 the depth is the least that fits. More could join a full buffer, which has lost records, to
 * the records saved before it. */
static bool find_setup(const struct dump *dump, struct dump_setup *setup, struct error *error)
{
    setup->filter = brbe_filter_of(controls_of(dump));
    if (!dump->settings[SETTING_FILTER].line)
        setup->filter = (setup->filter & ~(uint64_t)BRANCH_CLASS_BITS) | classes_seen(dump);
    if (dump->settings[SETTING_IDENTITY].line)
        return read_identity(&dump->settings[SETTING_IDENTITY], &setup->depth, error);
    setup->depth = SMALLEST_DEPTH;
    ARRAY_FOR_EACH (buffer, &dump->buffers)
        while (setup->depth < buffer->count)
            setup->depth *= 2;
    return true;
}

static size_t decode(const struct dump *dump, const struct dump_buffer *buffer, const struct program *program,
                     struct branch *branches)
{
    (void)program;
    const uint64_t control = controls_of(dump).control;
    for (size_t at = 0; at < buffer->count; at++) {
        const struct brbe_record record = record_of(&dump->records.items[buffer->first + at]);
        branches[at] = brbe_decode(&record, control);
    }
    return buffer->count;
}

const struct dump_hardware brbe_dump_hardware = {
    .syntax.name = "BRBE",
    .syntax.firmware_name = "BRBINF",
    .syntax.example = "BRBE[0] 0x400000000203 0x400610 0x400580",
    .syntax.word_names = {"BRBINF in hexadecimal", "the source address", "the target address"},
    .syntax.capacity = BRBE_CAPACITY,
    .syntax.valid_bits = BRBINF_VALID,
    .syntax.settings[SETTING_IDENTITY] = {"BRBIDR0", 0, UINT64_MAX, true},
    .syntax.settings[SETTING_CONTROL] = {"BRBCR", 0, UINT64_MAX, true},
    .syntax.settings[SETTING_FILTER] = {"BRBFCR", 0, UINT64_MAX, true},
    .syntax.check = check,
    .event_name = "brbe",
    .architecture = "arm64",
    .machine_name = machine_name,
    .find_setup = find_setup,
    .decode = decode,
};
