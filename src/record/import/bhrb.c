#include "branch/bhrb.h"
#include "record/import/branches.h"
#include "record/import/hardware.h"

enum setting { SETTING_IFM, SETTING_GENERATION };

struct program_code {
    struct bhrb_code code;
    const struct program *program;
};

static const char *machine_name(const struct elf_file *file)
{
    if (file->arch != &arch_ppc64 && file->arch != &arch_ppc)
        return NULL;
    return file->order == ORDER_BIG ? "ppc64" : "ppc64le";
}

static enum bhrb_mode mode_of(const struct dump *dump)
{
    return bhrb_mode_of((unsigned)dump->settings[SETTING_IFM].number,
                        (unsigned)dump->settings[SETTING_GENERATION].number);
}

static bool find_setup(const struct dump *dump, struct dump_setup *setup, struct error *error)
{
    const struct dump_value *ifm = &dump->settings[SETTING_IFM];
    if (ifm->number > 1 && !dump->settings[SETTING_GENERATION].line)
        return fail(
            error,
            "line %zu: this IFM means one thing before Power10 and another since; add power=8, 9, 10 or 11",
            ifm->line);
    *setup =
        (struct dump_setup){BHRB_CAPACITY, bhrb_mode_classes(mode_of(dump)) | PERF_SAMPLE_BRANCH_NO_CYCLES};
    return true;
}

static bool decode_instruction(struct bhrb_code *code, uint64_t address, struct instruction *instruction)
{
    return program_decode(CONTAINER_OF(code, struct program_code, code)->program, address, instruction);
}

static size_t decode(const struct dump *dump, const struct dump_buffer *buffer, const struct program *program,
                     struct branch *branches)
{
    uint64_t entries[BHRB_CAPACITY] = {0};
    for (size_t at = 0; at < buffer->count; at++)
        entries[at] = dump->records.items[buffer->first + at].words[0];
    struct program_code reader = {{decode_instruction}, program};
    return bhrb_decode(entries, buffer->count, mode_of(dump), &reader.code, branches);
}

const struct dump_hardware bhrb_dump_hardware = {
    .syntax.name = "BHRB",
    .syntax.example = "BHRB[0] 0x10000734",
    .syntax.word_names = {"the entry in hexadecimal"},
    .syntax.capacity = BHRB_CAPACITY,
    .syntax.valid_bits = UINT64_MAX,
    .syntax.settings[SETTING_IFM] = {"IFM", 0, 3, false},
    .syntax.settings[SETTING_GENERATION] = {"power", 8, 11, false},
    .event_name = "bhrb",
    .architecture = "POWER",
    .machine_name = machine_name,
    .find_setup = find_setup,
    .decode = decode,
};
