/* Prints the decoder's view of an ELF file, at each hexadecimal address on standard input. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "image/code_map.h"
#include "image/elf_file.h"

static void print_instruction(const struct code *code, const struct instruction *instruction)
{
    static const char *const kinds[] = {"plain",         "jump",   "call",        "indirect-jump",
                                        "indirect-call", "return", "system-call", "exception-return",
                                        "trap"};
    static const char *const marks[] = {"", " barrier", " wait", " transaction"};
    printf(" %d %s%s", instruction->length, kinds[instruction->kind], instruction->conditional ? "?" : "");
    if (instruction_has_target(instruction))
        printf(" %" PRIx64, instruction->target);
    printf("%s%s%s%s", marks[instruction->mark], instruction->exchanges ? " exchange" : "",
           instruction->delay_slot ? " slot" : "", instruction->annul ? " annul" : "");

    const uint64_t end = instruction_fall_through(instruction, code->address);
    const size_t size = (size_t)MIN(end - code->address, code->bytes.size);
    if (instruction_is_call(instruction) &&
        !instruction_follows_call(code->decoder, (struct bytes){code->bytes.data, size}, end, NULL))
        printf(" but-no-call-ends-here");
}

static void list(const struct code_map *map)
{
    uint64_t next = 0;
    uint8_t carried = 0;
    for (char line[32]; fgets(line, sizeof line, stdin); putchar('\n')) {
        const uint64_t address = strtoull(line, NULL, 16);
        printf("%" PRIx64, address);
        struct code code;
        struct instruction instruction;
        if (!code_map_find(map, address, &code)) {
            printf(" outside");
            continue;
        }
        if (address == next && code.before.size && carried != code.decoder.it_state)
            printf(" other-it-state");
        if (code.guessed)
            printf(" guessed");
        if (!instruction_decode(&code.decoder, code.bytes, address, &instruction)) {
            printf(!code.decoder.set ? " data" : " bad");
            continue;
        }
        print_instruction(&code, &instruction);
        next = address + instruction.length;
        carried = code.decoder.it_state;
    }
}

int main(int count, char **arguments)
{
    struct error error = {.message = "usage: list_code FILE < ADDRESSES"};
    struct elf_file *file = count == 2 ? elf_file_open(arguments[1], &error) : NULL;
    if (!file) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    struct code_map *map = code_map_create(file, NULL);
    list(map);
    code_map_destroy(map);
    elf_file_close(file);
    return EXIT_SUCCESS;
}
