#include "record/lookahead/interpreter/x86_blocks.h"

#include <elf.h>
#include <sys/auxv.h>

#include "arch/arch.h"
#include "branch/filter.h"

enum { BLOCK_OPERATION_LIMIT = 64, BLOCK_SIZE_LIMIT = 256, SMALL_PAGE_SIZE = 4096 };

void x86_blocks_deinit(struct x86_blocks *blocks)
{
    x86_block_table_deinit(&blocks->table);
    arena_deinit(&blocks->arena);
    *blocks = (struct x86_blocks){0};
}

struct x86_block *x86_blocks_find(const struct x86_blocks *blocks, uint64_t address)
{
    const struct x86_block_entry *entry = x86_block_table_find(&blocks->table, &address);
    return entry ? entry->block : NULL;
}

static const uint8_t *code_of(const struct x86_block *block)
{
    return (const uint8_t *)(block->operations + block->count);
}

static void classify_branch(struct x86_block *block)
{
    const struct x86_operation *last = &block->operations[block->count - 1];
    const size_t offset = (size_t)block->size - last->length;
    struct decoder decoder = decoder_for(&arch_x86_64, ORDER_LITTLE);
    struct instruction instruction;
    if (last->action > X86_END &&
        instruction_decode(&decoder, (struct bytes){code_of(block) + offset, last->length},
                           block->address + offset, &instruction)) {
        block->type = branch_type_of(&instruction);
        block->classes = (uint32_t)branch_classes_of_instruction(&instruction);
    }
}

static struct x86_block *add_block(struct x86_blocks *blocks, uint64_t address, struct bytes code,
                                   const struct x86_operation *operations, size_t count)
{
    struct x86_block *block =
        arena_allocate(&blocks->arena, sizeof *block + count * sizeof *operations + code.size);
    block->address = address;
    block->count = (uint8_t)count;
    block->size = (uint16_t)code.size;
    memcpy(mempcpy(block->operations, operations, count * sizeof *operations), code.data, code.size);
    classify_branch(block);

    struct x86_block_entry *entry = x86_block_table_intern(&blocks->table, &address, NULL);
    if (entry->block)
        entry->block->replaced = true;
    entry->block = block;
    blocks->operation_count += count;
    return block;
}

/*
 * The vdso works on pages that the kernel keeps changing, and some kernels let a tracer read them. All 64-bit
 * processes share one vdso image, so its code is known by its bytes, wherever a program has it.
 */
static bool is_vdso_code(uint64_t address, struct bytes code)
{
    const uint8_t *image = (const uint8_t *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return false;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)(image + header->e_phoff);
    const size_t size = (segment->p_memsz + SMALL_PAGE_SIZE - 1) / SMALL_PAGE_SIZE * SMALL_PAGE_SIZE;
    for (size_t at = address % SMALL_PAGE_SIZE; at + code.size <= size; at += SMALL_PAGE_SIZE) {
        if (memcmp(image + at, code.data, code.size) == 0)
            return true;
    }
    return false;
}

/* A block reaches into the next chunk only if it starts too near that to hold a whole instruction. */
struct x86_block *x86_blocks_decode(struct x86_blocks *blocks, struct native_code *natives,
                                    struct memory_view *memory, uint64_t address, enum lookahead_end *end)
{
    uint8_t code[BLOCK_SIZE_LIMIT];
    const size_t wanted = MAX(MIN(CHUNK_SIZE - address % CHUNK_SIZE, sizeof code), LONGEST_INSTRUCTION);
    const size_t available = memory_view_read(memory, address, code, wanted);

    if (available == wanted && is_vdso_code(address, (struct bytes){code, available})) {
        *end = LOOKAHEAD_UNKNOWABLE;
        return NULL;
    }

    struct x86_operation operations[BLOCK_OPERATION_LIMIT];
    size_t count = 0;
    size_t size = 0;
    while (count < COUNT_OF(operations) && (!count || operations[count - 1].action < X86_END) &&
           x86_operation_decode((struct bytes){code + size, available - size}, address + size, natives,
                                &blocks->arena, &operations[count]))
        size += operations[count++].length;
    if (count)
        return add_block(blocks, address, (struct bytes){code, size}, operations, count);
    *end = available == wanted ? LOOKAHEAD_UNSUPPORTED
           : memory->gave_up   ? LOOKAHEAD_BUDGET
                               : LOOKAHEAD_UNREADABLE;
    return NULL;
}

bool x86_block_is_current(const struct x86_block *block, struct memory_view *memory)
{
    const uint8_t *copy = memory_view_at(memory, block->address, block->size, CHUNK_READ);
    if (copy)
        return memcmp(copy, code_of(block), block->size) == 0;
    uint8_t code[BLOCK_SIZE_LIMIT];
    return memory_view_read(memory, block->address, code, block->size) == block->size &&
           memcmp(code, code_of(block), block->size) == 0;
}
