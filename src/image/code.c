#include "image/code.h"

#include "arch/arm.h"
#include "image/image_state.h"
#include "image/jit_dump.h"

/* A module is left out: until it is relocated, its calls go nowhere. */
static void load_code(const struct image *image, struct loaded_code *loaded)
{
    if (image->kind != IMAGE_FILE && image->kind != IMAGE_VDSO && image->kind != IMAGE_KERNEL)
        return;
    const struct elf_file *binary = image_binary(image);
    if (!binary || !binary->arch ||
        (image->kind == IMAGE_KERNEL && !kernel_find_shift(image, binary, &loaded->shift)))
        return;
    const bool needs_symbols = binary->arch->mapping_symbols && !elf_file_section_of_type(binary, SHT_SYMTAB);
    loaded->map = code_map_create(binary, needs_symbols ? image_debug_file(image) : NULL);
}

static bool find_jit_code(const struct image *image, uint64_t offset, struct code *code)
{
    const struct jit_function *function = jit_dump_find_function(image, offset);
    const char *machine = image->state->context->recording->architecture;
    const struct arch *arch = function && machine ? arch_from_machine_name(machine) : NULL;
    if (!arch)
        return false;
    const size_t position = (size_t)(offset - function->offset);
    *code = (struct code){
        .bytes = {function->code.data + position, function->code.size - position},
        .before = {function->code.data, position},
        .address = function->address + position,
        .decoder = decoder_for(arch, function->order),
        .guessed = arch->thumb_bit,
    };
    return true;
}

bool image_code_at(const struct image *image, uint64_t offset, struct code *code)
{
    if (image->kind == IMAGE_JIT)
        return find_jit_code(image, offset, code);
    struct loaded_code *loaded = &image->state->code;
    if (once_begin(&image->state->code_once)) {
        load_code(image, loaded);
        once_finish(&image->state->code_once);
    }
    uint64_t address = offset + loaded->shift;
    return loaded->map &&
           (image->kind == IMAGE_KERNEL || elf_file_address_of(image_binary(image), offset, &address)) &&
           code_map_find(loaded->map, address, code);
}

bool image_decode(const struct image *image, uint64_t offset, uint64_t address,
                  struct instruction *instruction)
{
    struct code code;
    *instruction = (struct instruction){0};
    return image_code_at(image, offset, &code) &&
           instruction_decode(&code.decoder, code.bytes, address, instruction);
}

bool image_follows_call(const struct image *image, uint64_t offset)
{
    /* The call may be the last thing in its run, so look from its last byte. */
    struct code code;
    if (!offset || !image_code_at(image, offset - 1, &code))
        return false;
    const bool has_thumb_bit =
        (offset & 1) && image->kind != IMAGE_JIT && image_binary(image)->arch->thumb_bit;
    if (has_thumb_bit && !image_code_at(image, offset - 2, &code))
        return false;
    const struct bytes before = {code.before.data, code.before.size + 1};
    if (!code.guessed)
        return instruction_follows_call(code.decoder, before, code.address + 1, NULL);
    return instruction_follows_call((struct decoder){.set = &isa_t32}, before, code.address + 1, NULL) ||
           (!has_thumb_bit &&
            instruction_follows_call((struct decoder){.set = &isa_a32}, before, code.address + 1, NULL));
}
