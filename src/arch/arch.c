#include <fnmatch.h>

#include "arch/tables.h"

#define ADDRESS_OF(arch) &(arch),
const struct arch *const architectures[] = {ARCHITECTURES(ADDRESS_OF) NULL};

const struct system_calls generic_system_calls = {221, 281, 222, NO_SYSTEM_CALL,
                                                  167, 134, 139, NO_SYSTEM_CALL};

const struct arch *arch_from_elf(uint16_t elf_machine, size_t word_size)
{
    for (const struct arch *const *at = architectures; elf_machine != EM_NONE && *at; at++)
        if (((*at)->elf_machine == elf_machine || (*at)->other_elf_machine == elf_machine) &&
            (*at)->word_size == word_size)
            return *at;
    return NULL;
}

const struct arch *arch_from_machine_name(const char *uname_machine)
{
    for (const struct arch *const *at = architectures; uname_machine && *at; at++)
        if (fnmatch((*at)->machine_pattern, uname_machine, FNM_EXTMATCH) == 0)
            return *at;
    return NULL;
}

uint8_t register_from_dwarf(const struct register_facts *facts, uint64_t number)
{
    for (const struct register_run *run = facts->dwarf; run->count; run++)
        if (number - run->dwarf < run->count)
            return (uint8_t)(run->first + number - run->dwarf);
    return NO_REGISTER;
}
