/* The decoders of instructions and of PLT stubs, at every position of the input. */
#include "arch/arch.h"
#include "arch/arm.h"
#include "fuzz.h"

static void decode(struct decoder *decoder, struct bytes input, size_t at, uint64_t address)
{
    const struct bytes code = {input.data + at, input.size - at};
    struct decoder again = *decoder;
    struct instruction whole;
    struct instruction alone;
    if (instruction_decode(decoder, code, address, &whole)) {
        REQUIRE(whole.length && whole.length <= MIN(code.size, LONGEST_INSTRUCTION));
        REQUIRE(whole.length % instruction_alignment(decoder->set) == 0);
        REQUIRE(!whole.target || instruction_has_target(&whole));
        REQUIRE(!whole.conditional || whole.kind != INSTRUCTION_PLAIN);
        REQUIRE(instruction_decode(&again, (struct bytes){code.data, whole.length}, address, &alone));
        REQUIRE(alone.length == whole.length && alone.kind == whole.kind && alone.target == whole.target);
    }
    const struct bytes before = {input.data, at};
    if (instruction_follows_call(*decoder, before, address, &alone))
        REQUIRE(instruction_is_call(&alone));
    if (decoder->set == &isa_t32 && at % 2 == 0)
        t32_it_state_after(before);
}

bool fuzz_instructions(struct bytes input, unsigned choice)
{
    size_t count = 1;
    while (architectures[count])
        count++;
    const struct arch *arch = architectures[choice % 16 % count];
    const enum byte_order order = choice & 16 ? ORDER_BIG : ORDER_LITTLE;
    struct decoder decoder = decoder_for(arch, order);
    if (decoder.set == &isa_a32 && choice & 32)
        decoder.set = &isa_t32;
    const uint64_t start = choice & 64 ? (uint64_t)-16 : 0;
    for (size_t at = 0; at <= input.size; at += instruction_alignment(decoder.set)) {
        decode(&decoder, input, at, start + at);
        const struct bytes rest = {input.data + at, input.size - at};
        arch->decode_stub(cursor_over(rest, order), start + at);
    }
    return true;
}
