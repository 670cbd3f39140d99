/* What objdump cannot show. tests/e2e/test_decoders.py compares the rest with it. */
#include "arch/arch.h"
#include "arch/arm.h"
#include "base/memory.h"
#include "unit.h"

#define BYTES(string) ((struct bytes){(const uint8_t *)(string), sizeof(string) - 1})

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return *state >> 33;
}

static void check_random_code(struct decoder decoder, struct bytes code, uint64_t address)
{
    struct decoder again = decoder;
    struct instruction whole;
    struct instruction cut;
    struct instruction call;
    if (instruction_follows_call(decoder, code, address, &call))
        assert_true(instruction_is_call(&call) && call.length <= code.size);
    if (!instruction_decode(&decoder, code, address, &whole)) {
        assert_int_equal(whole.length, 0);
        return;
    }
    assert_in_range(whole.length, 1, MIN(code.size, LONGEST_INSTRUCTION));
    assert_int_equal(whole.length % instruction_alignment(decoder.set), 0);
    assert_true(instruction_has_target(&whole) || !whole.target);
    assert_true(whole.kind != INSTRUCTION_PLAIN || !whole.conditional);
    assert_true(instruction_is_call(&whole) || !whole.frameless);
    assert_false(instruction_decode(&again, (struct bytes){code.data, whole.length - 1U}, address, &cut));
    assert_true(instruction_decode(&again, (struct bytes){code.data, whole.length}, address, &cut));
    assert_true(cut.kind == whole.kind && cut.target == whole.target && again.it_state == decoder.it_state);
    const uint64_t end = instruction_fall_through(&whole, address);
    /* No compiler makes the 16-bit calls that these prefixes give. */
    const bool resized = decoder.set == arch_i386.instruction_set &&
                         (memchr(code.data, 0x66, whole.length) || memchr(code.data, 0x67, whole.length));
    if (instruction_is_call(&whole) && !resized && end - address <= code.size)
        assert_true(instruction_follows_call(decoder, (struct bytes){code.data, end - address}, end, NULL));
}

/* Each buffer is exactly as long as it claims, so that ASan sees a read past either end. */
static void random_bytes_stay_in_bounds(void **state)
{
    uint64_t seed = 1;
    for (size_t size = 0; size <= LONGEST_INSTRUCTION + 1; size++) {
        AUTO_FREE uint8_t *bytes = NEW_ARRAY(uint8_t, MAX(size, 1));
        for (int round = 0; round < 10000; round++) {
            for (size_t at = 0; at < size; at++)
                bytes[at] = (uint8_t)next_random(&seed);
            const struct bytes code = {bytes + !size, size};
            t32_it_state_after(code);
            struct decoder decoder = {.it_state = (uint8_t)next_random(&seed),
                                      .order = round % 2 ? ORDER_BIG : ORDER_LITTLE};
            const uint64_t address = next_random(&seed) << 35 | next_random(&seed) << 2;
            check_random_code(decoder, code, address);
            for (const struct arch *const *arch = architectures; *arch; arch++) {
                decoder.set = (*arch)->instruction_set;
                check_random_code(decoder, code, address);
            }
            decoder.set = &isa_t32;
            check_random_code(decoder, code, address);
        }
    }
}

static bool is_frameless(const struct arch *arch, struct bytes code)
{
    struct instruction call;
    assert_true(instruction_decode(&(struct decoder){.set = arch->instruction_set, .order = ORDER_BIG}, code,
                                   0x1000, &call));
    assert_true(instruction_is_call(&call));
    return call.frameless;
}

static void some_calls_are_never_returned_from(void **state)
{
    assert_true(is_frameless(&arch_ppc64, BYTES("\x42\x9f\x00\x05")));  /* bcl 20,31,.+4 */
    assert_true(is_frameless(&arch_ppc, BYTES("\x42\x9f\x00\x09")));    /* bcl 20,31,.+8 */
    assert_false(is_frameless(&arch_ppc64, BYTES("\x48\x00\x00\x09"))); /* bl .+8 */
    assert_true(is_frameless(&arch_i386, BYTES("\xe8\0\0\0\0")));
    assert_false(is_frameless(&arch_x86_64, BYTES("\xe8\0\0\0\0")));                /* the next function */
    assert_true(is_frameless(&arch_sparc64, BYTES("\x40\0\0\x02")));                /* call .+8 */
    assert_true(is_frameless(&arch_sparc64, BYTES("\x40\0\0\x10\x81\xe8\0\0")));    /* call; restore */
    assert_true(is_frameless(&arch_sparc, BYTES("\x40\0\0\x10\x9e\x10\0\x01")));    /* mov %g1, %o7 */
    assert_false(is_frameless(&arch_sparc, BYTES("\x40\0\0\x10\x9e\x03\xe0\x10"))); /* add %o7, 16, %o7 */
    assert_true(is_frameless(&arch_s390x, BYTES("\xa7\xd5\0\x10")));                /* bras %r13 */
    assert_false(is_frameless(&arch_s390x, BYTES("\xa7\xe5\0\x10")));               /* bras %r14 */
}

static enum instruction_kind call_before(const struct arch *arch, struct bytes before)
{
    struct instruction call;
    const bool follows =
        instruction_follows_call((struct decoder){.set = arch->instruction_set}, before, 0x1000, &call);
    assert_int_equal(follows, instruction_is_call(&call));
    return call.kind;
}

static void a_call_must_end_exactly_at_the_return_address(void **state)
{
    assert_int_equal(call_before(&arch_x86_64, BYTES("\xe8\0\0\xff\xd0")), INSTRUCTION_CALL);
    assert_int_equal(call_before(&arch_x86_64, BYTES("\x41\xff\xd3")), INSTRUCTION_INDIRECT_CALL);
    assert_int_equal(call_before(&arch_x86_64, BYTES("\xe8\0\0\0\0\xc3")), INSTRUCTION_PLAIN);
    assert_int_equal(call_before(&arch_x86_64, BYTES("\xe9\0\0\0\0")), INSTRUCTION_PLAIN);
    assert_int_equal(call_before(&arch_sparc, BYTES("\x40\0\0\x10\x01\0\0\0")), INSTRUCTION_CALL);
    assert_int_equal(call_before(&arch_sparc, BYTES("\x01\0\0\0\x40\0\0\x10")), INSTRUCTION_PLAIN);
    /* mov lr, pc; bx r3 */
    assert_int_equal(call_before(&arch_arm, BYTES("\x0f\xe0\xa0\xe1\x13\xff\x2f\xe1")),
                     INSTRUCTION_INDIRECT_CALL);
    assert_int_equal(call_before(&arch_arm, BYTES("\x13\xff\x2f\xe1")), INSTRUCTION_PLAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_bytes_stay_in_bounds),
        cmocka_unit_test(some_calls_are_never_returned_from),
        cmocka_unit_test(a_call_must_end_exactly_at_the_return_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
