#include "view/describe/brbe_list.h"

#include "arch/arch.h"
#include "branch/brbe.h"

static void print_register(struct text *output, const struct brbe_register *entry)
{
    AUTO_FREE char *generic =
        string_format("S%u_%u_C%u_C%u_%u", entry->op0, entry->op1, entry->crn, entry->crm, entry->op2);
    text_format(output, "  %-14s %3u %3u %3u %3u %3u  %-14s %08x\n", entry->name, entry->op0, entry->op1,
                entry->crn, entry->crm, entry->op2, generic, brbe_read_instruction(entry));
}

static void print_registers(struct text *output)
{
    static const char columns[] = "  name           op0 op1 CRn CRm op2  generic name   mrs x0\n";
    text_format(output,
                "Record registers. Register n shows record 32 * BRBFCR_EL1.BANK + n; 0 is the newest.\n%s",
                columns);
    for (unsigned number = 0; number < BRBE_BANK_SIZE; number++) {
        for (enum brbe_part part = BRBE_INFO; part < BRBE_PART_COUNT; part++) {
            const struct brbe_register entry = brbe_record_register(number, part);
            print_register(output, &entry);
        }
    }
    text_format(output, "\nControl registers\n%s", columns);
    for (const struct brbe_register *entry = brbe_control_registers; entry->name[0]; entry++)
        print_register(output, entry);
}

static void print_layout(struct text *output, const struct brbe_layout *layout)
{
    text_format(output, "\nFields of %s\n", layout->registers);
    for (const struct brbe_field *field = layout->fields; field->name; field++) {
        const int high = 63 - __builtin_clzll(field->mask), low = __builtin_ctzll(field->mask);
        AUTO_FREE char *bits = high == low ? string_format("%d", low) : string_format("%d:%d", high, low);
        text_format(output, "  %5s  %-10s  %s\n", bits, field->name, field->meaning);
    }
}

void brbe_list_print(struct text *output)
{
    print_registers(output);
    for (const struct brbe_layout *layout = brbe_layouts; layout->registers; layout++)
        print_layout(output, layout);
    text_string(output, "\nValues of BRBINF.TYPE, with perf's types\n");
    const struct arch *arch = &arch_arm64;
    for (const struct brbe_type *type = brbe_types; type->meaning; type++)
        text_format(output, "  0x%02x  %-16s  %s\n", type->code, branch_type_name(type->type, arch),
                    type->meaning);
}
