#include "arch/arch.h"

struct decoder decoder_for(const struct arch *arch, enum byte_order order)
{
    return (struct decoder){.set = arch ? arch->instruction_set : NULL, .order = order};
}

bool instruction_decode(struct decoder *decoder, struct bytes code, uint64_t address,
                        struct instruction *instruction)
{
    const struct instruction_set *set = decoder->set;
    *instruction = (struct instruction){0};
    const size_t length = set ? set->decode(decoder, code, address, instruction) : 0;
    if (UNLIKELY(!length)) {
        *instruction = (struct instruction){0};
        return false;
    }
    instruction->length = (uint8_t)length;
    instruction->target &= set->address_mask;
    return true;
}

/* Whether the last `size` bytes of `before` are one call. */
static bool ends_in_call(struct decoder decoder, struct bytes before, size_t size, uint64_t address,
                         struct instruction *call)
{
    const struct bytes code = {before.data + before.size - size, size};
    if (decoder.set->may_start_call && !decoder.set->may_start_call(code.data[0]))
        return false;
    decoder.it_state = 0;
    if (!instruction_decode(&decoder, code, address - size, call) ||
        instruction_fall_through(call, address - size) != address)
        return false;
    if (call->kind == INSTRUCTION_INDIRECT_JUMP && decoder.set->links_next &&
        decoder.set->links_next((struct bytes){before.data, before.size - size}))
        call->kind = INSTRUCTION_INDIRECT_CALL;
    return instruction_is_call(call);
}

bool instruction_follows_call(struct decoder decoder, struct bytes before, uint64_t address,
                              struct instruction *call)
{
    const size_t step = instruction_alignment(decoder.set);
    const size_t longest = !decoder.set || address % step ? 0 : MIN(decoder.set->longest_call, before.size);
    struct instruction best = {0};
    for (size_t size = step; size <= longest && best.kind != INSTRUCTION_CALL; size += step) {
        struct instruction reading;
        if (ends_in_call(decoder, before, size, address, &reading))
            best = reading;
    }
    if (call)
        *call = best;
    return instruction_is_call(&best);
}
