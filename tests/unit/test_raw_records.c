/* The BRBE and BHRB encoders against their decoders. */
#include "arch/arch.h"
#include "branch/bhrb.h"
#include "branch/brbe.h"
#include "branch/filter.h"
#include "unit.h"

enum { USER = PERF_SAMPLE_BRANCH_USER, KERNEL = PERF_SAMPLE_BRANCH_KERNEL };

static const uint64_t RECORDS_ALL = BRBCR_CC | BRBCR_MPRED;

static void assert_same_branch(const struct branch *a, const struct branch *b)
{
    uint8_t one[BRANCH_ENTRY_SIZE], other[BRANCH_ENTRY_SIZE];
    branch_encode(a, ORDER_HOST, one);
    branch_encode(b, ORDER_HOST, other);
    assert_memory_equal(one, other, sizeof one);
}

static struct branch numbered_branch(unsigned number)
{
    return (struct branch){
        .from = 0x1000 + 4 * number,
        .to = 0x9000 + 8 * number,
        .cycles = (uint16_t)number,
        .type = brbe_types[number % 7].type,
        .prediction = number % 3 ? PREDICTION_RIGHT : PREDICTION_WRONG,
        .privilege = (enum branch_privilege)(number % 4),
        .in_transaction = number % 5 == 0,
        .aborted = number % 11 == 0,
    };
}

/* What the hardware answers to an MRS instruction. */
static uint64_t read_register(const struct brbe_record *buffer, unsigned bank, uint32_t instruction)
{
    assert_int_equal(instruction & 0xfffff01f, 0xd5318000);
    const struct brbe_record *record =
        &buffer[bank * 32 + (instruction >> 7 & 1) * 16 + (instruction >> 8 & 15)];
    const uint64_t parts[] = {record->info, record->source, record->target, 0};
    return parts[instruction >> 5 & 3];
}

static void both_banks_give_their_branches_in_order(void **state)
{
    struct brbe_record buffer[BRBE_CAPACITY];
    for (unsigned number = 0; number < BRBE_CAPACITY; number++) {
        const struct branch branch = numbered_branch(number);
        assert_true(brbe_encode(&branch, &buffer[number]));
    }
    for (unsigned number = 0; number < BRBE_CAPACITY; number++) {
        uint64_t parts[BRBE_PART_COUNT];
        for (enum brbe_part part = BRBE_INFO; part < BRBE_PART_COUNT; part++) {
            const struct brbe_register name = brbe_record_register(number, part);
            parts[part] = read_register(buffer, number / BRBE_BANK_SIZE, brbe_read_instruction(&name));
        }
        const struct brbe_record record = {parts[BRBE_INFO], parts[BRBE_SOURCE], parts[BRBE_TARGET]};
        struct error error;
        assert_true(brbe_check(&record, &error));
        const struct branch decoded = brbe_decode(&record, RECORDS_ALL), expected = numbered_branch(number);
        assert_same_branch(&decoded, &expected);
    }
}

static void every_type_and_half_survives(void **state)
{
    struct brbe_record record;
    for (const struct brbe_type *type = brbe_types; type->meaning; type++) {
        const struct branch entering = {.to = 0x40, .type = type->type, .privilege = PRIVILEGE_KERNEL};
        assert_true(brbe_encode(&entering, &record));
        assert_int_equal(record.info & BRBINF_VALID, 1);
        record.source = 0xbad0;
        const struct branch decoded = brbe_decode(&record, RECORDS_ALL);
        assert_same_branch(&decoded, &entering);
    }
    assert_false(brbe_encode(&(struct branch){.from = 4, .to = 8, .type = BRANCH_CONDITIONAL_CALL}, &record));
    assert_false(brbe_encode(&(struct branch){.type = BRANCH_CALL}, &record));
    record = (struct brbe_record){0x283, 4, 0xffff800000000000}; /* a kernel at EL2 */
    assert_int_equal(brbe_decode(&record, 0).privilege, PRIVILEGE_KERNEL);
}

static void cycles_keep_nine_bits(void **state)
{
    for (unsigned cycles = 0; cycles <= UINT16_MAX; cycles++) {
        unsigned lost = 0;
        while (cycles >> lost > 511)
            lost++;
        struct brbe_record record;
        brbe_encode(&(struct branch){.from = 4, .cycles = (uint16_t)cycles}, &record);
        assert_int_equal(brbe_decode(&record, RECORDS_ALL).cycles, cycles >> lost << lost);
    }
}

static void filters_set_the_controls_and_come_back(void **state)
{
    static const struct {
        const char *list;
        struct brbe_controls controls;
    } cases[] = {
        {"any,u", {0x139, 0x7e0000}},
        {"any,u,k", {0xc0013b, 0x7e0000}},
        {"any_call,k", {0x80013a, 0x300000}},
        {"call,ind_call,k", {0x13a, 0x300000}},
        {"any_ret,k,no_flags", {0x40012a, 0x80000}},
        {"call,cond,u,no_cycles", {0x131, 0x600000}},
        {"ind_call,ind_jmp,u", {0x139, 0x140000}},
    };
    struct brbe_controls controls;
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        uint64_t filter;
        struct error error;
        assert_true(branch_filter_parse(cases[at].list, &filter, &error));
        assert_true(brbe_controls_for(filter, &controls));
        assert_int_equal(controls.control, cases[at].controls.control);
        assert_int_equal(controls.filter, cases[at].controls.filter);
        assert_int_equal(brbe_filter_of(controls), filter);
    }
    assert_false(brbe_controls_for(USER | KERNEL, &controls));
    assert_false(brbe_controls_for(USER | PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_IN_TX, &controls));
    assert_int_equal(brbe_filter_of((struct brbe_controls){0x19, 0x3f0000}), USER | PERF_SAMPLE_BRANCH_COND);
}

/* What each mode keeps of a branch: Both ends, the Target alone, or nothing. */
static const struct {
    uint32_t word;
    const char *kept; /* by bhrb_mode */
} power_branches[] = {
    {0x48000100, "B-----"}, /* b */
    {0x48000101, "BB----"}, /* bl */
    {0x4e800020, "B-TT--"}, /* blr */
    {0x41820100, "B-BB-B"}, /* beq */
    {0x41e20100, "B-B--B"}, /* beq+ */
    {0x41820101, "BBBB-B"}, /* beql */
    {0x4e800421, "BBTTB-"}, /* bctrl */
    {0x4e800420, "B-TT--"}, /* bctr */
    {0x4d820020, "B-BB-B"}, /* beqlr */
    {0x4de20020, "B-BT-B"}, /* beqlr+ */
    {0x4d820421, "BBBBBB"}, /* beqctrl */
    {0x42000100, "B-BB-B"}, /* bdnz */
};

enum { POWER_BASE = 0x10000, POWER_REACH = 0x100 };

static bool decode_power_branch(struct bhrb_code *code, uint64_t address, struct instruction *instruction)
{
    (void)code;
    struct decoder decoder = decoder_for(&arch_ppc64, ORDER_HOST);
    const uint32_t *word = &power_branches[(address - POWER_BASE) / 4].word;
    return instruction_decode(&decoder, (struct bytes){(const uint8_t *)word, 4}, address, instruction);
}

static void each_bhrb_mode_gives_its_branches_in_order(void **state)
{
    for (enum bhrb_mode mode = BHRB_ANY; mode <= BHRB_CONDITIONAL; mode++) {
        uint64_t entries[BHRB_CAPACITY] = {1}; /* an entry with no address is skipped */
        struct branch expected[BHRB_CAPACITY], decoded[BHRB_CAPACITY];
        size_t entry_count = 1, count = 0;
        for (size_t at = 0; at < COUNT_OF(power_branches); at++) {
            struct branch branch = {.from = POWER_BASE + 4 * at,
                                    .to = POWER_BASE + 4 * at + POWER_REACH,
                                    .prediction = at % 3 ? PREDICTION_RIGHT : PREDICTION_WRONG};
            entry_count += bhrb_encode(&branch, power_branches[at].word, mode, entries + entry_count);
            branch.from = power_branches[at].kept[mode] == 'T' ? 0 : branch.from;
            if (power_branches[at].kept[mode] != '-')
                expected[count++] = branch;
        }
        assert_int_equal(
            bhrb_decode(entries, BHRB_CAPACITY, mode, &(struct bhrb_code){decode_power_branch}, decoded),
            count);
        for (size_t at = 0; at < count; at++) {
            assert_int_equal(decoded[at].type == BRANCH_UNKNOWN, !expected[at].from);
            expected[at].type = decoded[at].type;
            assert_same_branch(&decoded[at], &expected[at]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_banks_give_their_branches_in_order),
        cmocka_unit_test(every_type_and_half_survives),
        cmocka_unit_test(cycles_keep_nine_bits),
        cmocka_unit_test(filters_set_the_controls_and_come_back),
        cmocka_unit_test(each_bhrb_mode_gives_its_branches_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
