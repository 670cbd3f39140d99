#include "unwind/places.h"

#include "arch/arm.h"
#include "arch/instruction.h"
#include "image/elf_file.h"

enum { LONGEST_STRAIGHT_RUN = 256 };

void places_deinit(struct places *places)
{
    rule_book_deinit(&places->rules);
    call_sites_deinit(&places->calls);
}

static uint64_t offset_of(const struct place *place)
{
    return place->address - place->mapping->bias;
}

/* Returns NULL where the bytes are unknown. */
static const struct elf_file *file_of(const struct place *place)
{
    const struct image *image = place->mapping->image;
    return image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO ? image_binary(image) : NULL;
}

static struct decoder decoder_of(const struct elf_file *file, bool thumb)
{
    struct decoder decoder = decoder_for(file->arch, file->order);
    if (file->arch && file->arch->thumb_bit && thumb)
        decoder.set = &isa_t32;
    return decoder;
}

static struct call_site find_call(struct places *places, const struct place *place,
                                  const struct elf_file *file)
{
    const uint64_t offset = offset_of(place);
    const struct site key = {place->mapping->image, offset * 2 + place->thumb};
    bool added;
    struct call_site *site = call_sites_intern(&places->calls, &key, &added);
    if (added) {
        const uint64_t size = MIN(offset, LONGEST_INSTRUCTION);
        struct instruction call;
        site->is_call = instruction_follows_call(
            decoder_of(file, place->thumb), elf_file_bytes(file, offset - size, size), place->address, &call);
        site->is_direct = site->is_call && instruction_has_target(&call);
        site->distance = site->is_direct ? call.target - place->address : 0;
    }
    return *site;
}

bool places_may_follow_call(struct places *places, const struct place *place)
{
    if (place->rule->kind == RULE_NO_CODE)
        return false;
    const struct elf_file *file = file_of(place);
    return !file || place->rule->kind == RULE_SIGNAL || find_call(places, place, file).is_call;
}

/* Whether the code from `start` falls through to `pc`, so that no function ends between them. */
static bool runs_straight_to(const struct place *pc, uint64_t start, bool thumb)
{
    const struct elf_file *file = file_of(pc);
    if (!file || pc->address - start > LONGEST_STRAIGHT_RUN)
        return false;
    struct decoder decoder = decoder_of(file, thumb);
    while (start < pc->address) {
        const struct bytes code = elf_file_bytes(file, start - pc->mapping->bias, LONGEST_INSTRUCTION);
        struct instruction instruction;
        if (!instruction_decode(&decoder, code, start, &instruction) ||
            (instruction.kind != INSTRUCTION_PLAIN && instruction.kind != INSTRUCTION_SYSTEM_CALL &&
             !instruction.conditional))
            return false;
        start += instruction.length;
    }
    return start == pc->address;
}

static bool in_different_functions(const struct place *pc, const struct place *link)
{
    if (pc->mapping->image != link->mapping->image)
        return true;
    const struct symbol *own = image_find_symbol(pc->mapping->image, offset_of(pc)).symbol;
    return own != image_find_symbol(pc->mapping->image, offset_of(link) - 1).symbol;
}

bool places_is_caller(struct places *places, const struct place *pc, const struct place *link)
{
    if (!pc->mapping || !places_may_follow_call(places, link))
        return false;
    const struct elf_file *file = file_of(link);
    const struct call_site call = file ? find_call(places, link, file) : (struct call_site){0};
    const uint64_t callee = link->address + call.distance;
    if (call.is_direct && runs_straight_to(pc, callee, link->thumb))
        return true;
    if (places->arch->registers->link == NO_REGISTER)
        return false;
    return (call.is_direct && link->address <= callee && callee <= pc->address) ||
           in_different_functions(pc, link);
}
