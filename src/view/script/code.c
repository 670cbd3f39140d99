#include "view/script/code.h"

#include "image/code.h"
#include "resolve/branches.h"
#include "view/layout.h"
#include "view/percent.h"

enum {
    LONGEST_RUN = 16368, /* a longer way between two branches means that some are missing, as in perf */
    BYTES_WIDTH = 30,
};

/* A walk through the code that one sample's branches ran. */
struct walk {
    struct text *output;
    const struct sample *sample;
    const struct symbol *symbol; /* the last that was named */
    uint64_t cycles;

    /* The next instruction. */
    uint64_t address;
    struct location location;
    struct code code;
};

static void print_sampled(struct text *output, field_set fields, const struct sample *sample)
{
    const struct location *location = &sample->location;
    struct code code;
    struct instruction instruction = {0};
    if (location->image && image_code_at(location->image, location->offset, &code)) {
        if (sample->traced) /* it knows better than the symbols */
            code.decoder.set = arm_decoder(sample->traced->set).set;
        instruction_decode(&code.decoder, code.bytes, code.address, &instruction);
    }
    if (fields & FIELD_INSNLEN) {
        text_string(output, " ilen: ");
        text_unsigned(output, instruction.length, 0, ' ');
    }
    if (!(fields & FIELD_INSN) || !instruction.length)
        return;
    text_string(output, " insn:");
    for (size_t at = 0; at < instruction.length; at++) {
        text_character(output, ' ');
        text_hexadecimal(output, code.bytes.data[at], 2, '0');
    }
}

/* Fails where the bytes are not at hand. */
static bool go_to(struct walk *walk, uint64_t address)
{
    walk->address = address;
    walk->location = sample_find_frame(walk->sample, address)->location;
    return walk->location.image && image_code_at(walk->location.image, walk->location.offset, &walk->code);
}

static void print_label(struct walk *walk)
{
    const struct symbol_match match = location_find_symbol(&walk->location);
    if (!match.symbol || match.symbol == walk->symbol)
        return;
    walk->symbol = match.symbol;
    text_character(walk->output, '\t');
    text_name(walk->output, symbol_name(walk->location.image, match.symbol));
    if (match.displacement) {
        text_character(walk->output, '+');
        text_unsigned(walk->output, match.displacement, 0, ' ');
    }
    text_string(walk->output, ":\n");
}

/* Starts a line with the next instruction, padded to `width`, and moves past it. Bad bytes have no length. */
static struct instruction print_instruction(struct walk *walk, size_t width)
{
    struct text *output = walk->output;
    struct code *code = &walk->code;
    struct instruction instruction;
    text_character(output, '\t');
    text_hexadecimal(output, walk->address, 2 * sizeof walk->address, '0');
    text_character(output, '\t');
    const size_t end = output->count + width;
    const bool is_valid = instruction_decode(&code->decoder, code->bytes, walk->address, &instruction);
    text_string(output, is_valid ? "insn: " : "<bad>");
    for (size_t at = 0; at < instruction.length; at++) {
        text_hexadecimal(output, code->bytes.data[at], 2, '0');
        text_character(output, ' ');
    }
    layout_pad_to(output, end);
    code->bytes =
        (struct bytes){code->bytes.data + instruction.length, code->bytes.size - instruction.length};
    walk->address += instruction.length;
    walk->location.offset += instruction.length;
    return instruction;
}

/* `run_length` counts the instructions since the branch before, or is 0 if that is unknown. */
static void print_branch(struct walk *walk, const struct branch *branch, size_t run_length)
{
    static const char *const PREDICTIONS[] = {
        [PREDICTION_UNKNOWN] = "\t#", [PREDICTION_WRONG] = "\t# MISPRED", [PREDICTION_RIGHT] = "\t# PRED"};
    struct text *output = walk->output;
    print_label(walk);
    const struct instruction instruction = print_instruction(walk, BYTES_WIDTH);
    text_string(output, PREDICTIONS[branch->prediction]);
    text_string(output, branch->in_transaction ? " INTX" : "");
    text_string(output, branch->aborted ? " ABORT" : "");
    if (branch->cycles) {
        walk->cycles += branch->cycles;
        text_character(output, ' ');
        text_unsigned(output, branch->cycles, 0, ' ');
        text_string(output, " cycles [");
        text_unsigned(output, walk->cycles, 0, ' ');
        text_character(output, ']');
    }
    if (branch->cycles && run_length) {
        text_character(output, ' ');
        text_hundredths(output, (double)((float)run_length / (float)branch->cycles), 0);
        text_string(output, " IPC");
    }
    text_character(output, '\n');
    if (instruction.delay_slot && (!instruction.annul || instruction.conditional)) {
        print_instruction(walk, 0);
        text_character(output, '\n');
    }
}

static void print_run(struct walk *walk, uint64_t start, const struct branch *end)
{
    if (end->from - start > LONGEST_RUN || !go_to(walk, start))
        return;
    size_t length = 1;
    for (bool is_valid = true; is_valid && walk->address < end->from; length++) {
        print_label(walk);
        is_valid = print_instruction(walk, 0).length;
        text_character(walk->output, '\n');
    }
    if (walk->address == end->from)
        print_branch(walk, end, length);
    else
        text_string(walk->output, "\tmismatch of LBR data and executable\n");
}

/* The hardware may have missed the last branches, so the way from the newest need not lead to the sample. */
static void print_last_run(struct walk *walk, uint64_t start)
{
    const uint64_t ip = walk->sample->fields.ip;
    if (ip - start > LONGEST_RUN || !go_to(walk, start)) {
        if (!go_to(walk, ip))
            return;
    }
    print_label(walk);
    while (walk->address <= ip) {
        const bool is_sampled = walk->address == ip;
        const struct instruction instruction = print_instruction(walk, 0);
        text_character(walk->output, '\n');
        if (is_sampled || !instruction.length)
            return;
        if (instruction.kind != INSTRUCTION_PLAIN && instruction.kind != INSTRUCTION_SYSTEM_CALL &&
            !instruction.conditional)
            break;
    }
    text_string(walk->output, "\t... not reaching sample ...\n");
}

static void print_runs(struct walk *walk)
{
    const struct sample *sample = walk->sample;
    text_character(walk->output, '\n');
    const bool follows_on = event_has_every_branch(sample->event) && !sample->branch_builder->filter;
    const bool looks_ahead = sample->event->looks_ahead;
    for (size_t at = sample->branch_count; at--;) {
        const bool starts_at_sample = looks_ahead && follows_on && at + 1 == sample->branch_count;
        const uint64_t start = starts_at_sample ? sample->fields.ip : sample->branches[at].run_start;
        /* A filter on user code hides the entry to the kernel, but not the return. The run goes on after it.
         */
        if (at && start && likely_mode(start) != likely_mode(sample->branches[at].branch.from) &&
            sample->branches[at - 1].run_start == sample->branches[at].branch.to)
            at--;
        const struct branch *branch = &sample->branches[at].branch;
        if (start)
            print_run(walk, start, branch);
        else if (go_to(walk, branch->from))
            print_branch(walk, branch, 0);
    }
    const struct branch *newest = &sample->branches[0].branch;
    if (!looks_ahead && newest->from != sample->fields.ip && !newest->aborted)
        print_last_run(walk, follows_on ? newest->to : sample->fields.ip);
}

void script_print_code(struct text *output, field_set fields, const struct sample *sample)
{
    if (fields & (FIELD_INSN | FIELD_INSNLEN))
        print_sampled(output, fields, sample);
    if (fields & FIELD_BRSTACKINSN && sample->branch_count)
        print_runs(&(struct walk){.output = output, .sample = sample});
}
