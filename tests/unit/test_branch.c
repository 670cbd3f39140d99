#include "arch/arch.h"
#include "branch/filter.h"
#include "branch/ring.h"
#include "unit.h"

static uint64_t flags_of(struct branch branch, enum byte_order order)
{
    uint8_t entry[BRANCH_ENTRY_SIZE];
    branch.from = 0x1122334455667788;
    branch.to = 0x99aabbccddeeff00;
    branch_encode(&branch, order, entry);
    assert_int_equal(entry[0], order == ORDER_BIG ? 0x11 : 0x88);
    assert_int_equal(entry[8], order == ORDER_BIG ? 0x99 : 0x00);

    const struct branch back = branch_decode(entry, order);
    assert_true(back.from == branch.from && back.to == branch.to && back.cycles == branch.cycles &&
                back.type == branch.type && back.prediction == branch.prediction &&
                back.speculation == branch.speculation && back.privilege == branch.privilege &&
                back.in_transaction == branch.in_transaction && back.aborted == branch.aborted &&
                back.not_taken == branch.not_taken);
    return load_u64(entry + 16, order);
}

static void each_flag_has_its_place_in_both_orders(void **state)
{
    static const struct {
        struct branch branch;
        uint64_t little;
        uint64_t big;
    } cases[] = {
        {{0}, 0, 0},
        {{.prediction = PREDICTION_WRONG}, 1, 1ULL << 63},
        {{.prediction = PREDICTION_RIGHT}, 2, 1ULL << 62},
        {{.in_transaction = true}, 4, 1ULL << 61},
        {{.aborted = true}, 8, 1ULL << 60},
        {{.cycles = 0x8123}, 0x81230, 0x8123ULL << 44},
        {{.type = BRANCH_CONDITIONAL_RETURN}, 10 << 20, 10ULL << 40},
        {{.speculation = SPECULATION_WRONG_PATH}, 1 << 24, 1ULL << 38},
        {{.type = BRANCH_ALIGNMENT_FAULT}, 15 << 20, 15ULL << 40},
        {{.type = BRANCH_ARM64_FIQ}, 15 << 20 | 3 << 26, 15ULL << 40 | 3ULL << 34},
        {{.privilege = PRIVILEGE_KERNEL}, 2ULL << 30, 2ULL << 31},
        {{.not_taken = true}, 1ULL << 33, 1ULL << 30},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_int_equal(flags_of(cases[at].branch, ORDER_LITTLE), cases[at].little);
        assert_int_equal(flags_of(cases[at].branch, ORDER_BIG), cases[at].big);
    }
}

static void entries_agree_with_the_kernels_struct(void **state)
{
    const struct perf_branch_entry entry = {.from = 1,
                                            .to = 2,
                                            .mispred = 1,
                                            .cycles = 77,
                                            .type = PERF_BR_EXTEND_ABI,
                                            .new_type = PERF_BR_NEW_FAULT_INST,
                                            .spec = PERF_BR_SPEC_CORRECT_PATH,
                                            .priv = PERF_BR_PRIV_HV};
    const struct branch branch = {
        1, 2, 77, BRANCH_INSTRUCTION_FAULT, PREDICTION_WRONG, SPECULATION_CORRECT_PATH, PRIVILEGE_HYPERVISOR};
    uint8_t encoded[BRANCH_ENTRY_SIZE];
    branch_encode(&branch, ORDER_HOST, encoded);
    assert_memory_equal(encoded, &entry, sizeof entry);
}

static void types_are_named_by_the_recordings_architecture(void **state)
{
    assert_string_equal(branch_type_name((enum branch_type)PERF_BR_COND_CALL, NULL), "COND_CALL");
    assert_string_equal(branch_type_name((enum branch_type)PERF_BR_IRQ, NULL), "IRQ");
    assert_string_equal(branch_type_name(BRANCH_DATA_FAULT, NULL), "FAULT_DATA");
    assert_string_equal(branch_type_name(BRANCH_ARM64_FIQ, arch_from_machine_name("x86_64")), "ARCH_1");
    assert_string_equal(branch_type_name(BRANCH_ARM64_FIQ, arch_from_machine_name("aarch64")), "ARM64_FIQ");

    uint8_t ones[BRANCH_ENTRY_SIZE];
    memset(ones, 0xff, sizeof ones);
    const struct branch reserved = branch_decode(ones, ORDER_BIG);
    assert_string_equal(branch_type_name(reserved.type, arch_from_machine_name("aarch64")), "N/A");
    assert_int_equal(branch_classes_of_type(reserved.type), PERF_SAMPLE_BRANCH_ANY);
    assert_int_equal(reserved.privilege, PRIVILEGE_UNKNOWN);
}

static uint64_t parse(const char *list)
{
    uint64_t filter = 0;
    struct error error;
    assert_true(branch_filter_parse(list, &filter, &error));
    return filter;
}

static void every_name_has_its_bit(void **state)
{
    static const struct {
        const char *name;
        uint64_t bit;
    } cases[] = {
        {"u", PERF_SAMPLE_BRANCH_USER},
        {"k", PERF_SAMPLE_BRANCH_KERNEL},
        {"hv", PERF_SAMPLE_BRANCH_HV},
        {"any", PERF_SAMPLE_BRANCH_ANY},
        {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
        {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
        {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
        {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
        {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
        {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
        {"cond", PERF_SAMPLE_BRANCH_COND},
        {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
        {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
        {"call", PERF_SAMPLE_BRANCH_CALL},
        {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
        {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
        {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
        {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
        {"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
        {"counter", BRANCH_SAMPLE_COUNTERS},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_int_equal(parse(cases[at].name) | PERF_SAMPLE_BRANCH_ANY,
                         cases[at].bit | PERF_SAMPLE_BRANCH_ANY);
    }
    assert_int_equal(parse("COND,Any_Ret"), PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_ANY_RETURN);
    assert_int_equal(parse("u"), PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY);
    assert_int_equal(parse("stack,u"), PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK);
}

static void bad_lists_are_explained(void **state)
{
    uint64_t filter;
    struct error error;
    assert_false(branch_filter_parse("cond,any_cal", &filter, &error));
    assert_non_null(strstr(error.message, "'any_cal'; did you mean"));
    assert_false(branch_filter_parse("cond,", &filter, &error));
    assert_non_null(strstr(error.message, "empty"));
}

/* The letters of the POWER branches that a filter keeps, going by their instructions or by their types. */
static void assert_keeps(const char *list, bool by_type, const char *expected)
{
    static const uint32_t words[] = {
        0x48000008, /* a: b */
        0x41820008, /* b: beq */
        0x48000009, /* c: bl */
        0x41820009, /* d: beql */
        0x4e800020, /* e: blr */
        0x4d820020, /* f: beqlr */
        0x4e800021, /* g: blrl */
        0x4d820421, /* h: beqctrl */
        0x4e800420, /* i: bctr */
        0x4d820420, /* j: beqctr */
        0x44000002, /* k: sc */
        0x4c000024, /* l: rfid */
    };
    char kept[COUNT_OF(words) + 1] = "";
    for (size_t at = 0; at < COUNT_OF(words); at++) {
        struct decoder decoder = decoder_for(&arch_ppc64, ORDER_HOST);
        struct instruction instruction;
        assert_true(
            instruction_decode(&decoder, (struct bytes){(const uint8_t *)&words[at], 4}, 0, &instruction));
        const uint64_t classes = by_type ? branch_classes_of_type(branch_type_of(&instruction))
                                         : branch_classes_of_instruction(&instruction);
        if (branch_filter_keeps(parse(list), classes, &(struct branch){0}))
            kept[strlen(kept)] = (char)('a' + at);
    }
    assert_string_equal(kept, expected);
}

static void a_list_means_the_union(void **state)
{
    for (int by_type = 0; by_type < 2; by_type++) {
        assert_keeps("any", by_type, "abcdefghijkl");
        assert_keeps("cond", by_type, "bdfhj");
        assert_keeps("any_call", by_type, "cdghk");
        assert_keeps("any_ret", by_type, "efl");
        assert_keeps("any_call,any_ret", by_type, "cdefghkl");
        assert_keeps("cond,any_ret,save_type", by_type, "bdefhjl");
        assert_keeps("call", by_type, by_type ? "c" : "cd");
        assert_keeps("ind_call", by_type, by_type ? "g" : "gh");
        assert_keeps("ind_jmp", by_type, by_type ? "i" : "ij");
    }
}

static void privilege_narrows_and_transactions_are_classes(void **state)
{
    const uint64_t call = branch_classes_of_type(BRANCH_CALL);
    assert_true(branch_filter_keeps(parse("u,call"), call, &(struct branch){.privilege = PRIVILEGE_USER}));
    assert_false(branch_filter_keeps(parse("u,call"), call, &(struct branch){.privilege = PRIVILEGE_KERNEL}));
    assert_false(branch_filter_keeps(parse("u,cond"), call, &(struct branch){.privilege = PRIVILEGE_USER}));
    assert_true(
        branch_filter_keeps(parse("k,hv"), call, &(struct branch){.privilege = PRIVILEGE_HYPERVISOR}));
    assert_true(branch_filter_keeps(parse("k"), call, &(struct branch){0}));
    assert_true(branch_filter_keeps(parse("abort_tx,cond"), call, &(struct branch){.aborted = true}));
    assert_false(branch_filter_keeps(parse("abort_tx,in_tx"), call, &(struct branch){0}));
    assert_false(branch_filter_keeps(parse("no_tx"), call, &(struct branch){.in_transaction = true}));
}

static void the_ring_keeps_the_newest_in_order(void **state)
{
    enum { ROOM = 8 };
    for (size_t depth = 0; depth < ROOM; depth++) {
        struct branch_ring *ring = branch_ring_create(depth);
        uint8_t entries[ROOM * BRANCH_ENTRY_SIZE];
        for (uint64_t pushed = 1; pushed < 3 * ROOM; pushed++) {
            branch_ring_push(ring, (struct branch){.from = pushed, .to = 100 + pushed});
            branch_ring_push_if(ring, false, 0, 0);
            const size_t count = branch_ring_count(ring);
            assert_int_equal(count, MIN(pushed, depth));
            assert_int_equal(branch_ring_encode(ring, ORDER_BIG, entries, ROOM), count);
            for (size_t age = 0; age < count; age++) {
                assert_int_equal(branch_ring_at(ring, age)->from, pushed - age);
                assert_int_equal(branch_decode(entries + age * BRANCH_ENTRY_SIZE, ORDER_BIG).to,
                                 100 + pushed - age);
            }
        }
        assert_int_equal(branch_ring_encode(ring, ORDER_BIG, entries, 2), MIN(depth, 2));
        branch_ring_clear(ring);
        assert_int_equal(branch_ring_count(ring), 0);
        branch_ring_destroy(ring);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_flag_has_its_place_in_both_orders),
        cmocka_unit_test(entries_agree_with_the_kernels_struct),
        cmocka_unit_test(types_are_named_by_the_recordings_architecture),
        cmocka_unit_test(every_name_has_its_bit),
        cmocka_unit_test(bad_lists_are_explained),
        cmocka_unit_test(a_list_means_the_union),
        cmocka_unit_test(privilege_narrows_and_transactions_are_classes),
        cmocka_unit_test(the_ring_keeps_the_newest_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
