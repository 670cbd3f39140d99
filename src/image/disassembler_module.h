/* What a disassembler module offers. It alone links to libopcodes, and it calls nothing of the program. */
#pragma once

#include "arch/instruction.h"

/* Stands in an instruction's text where an address belongs. */
#define ADDRESS_PLACE '\1'

struct opcode_text {
    char characters[256]; /* terminated */
    size_t count;
    uint64_t address; /* the one that ADDRESS_PLACE stands for */
};

struct opcode_run {
    struct decoder decoder;
    bool intel;
    struct bytes bytes;
    uint64_t address;
};

struct opcode_printer;

struct opcode_module {
    /* Returns NULL if the library lacks the instruction set, or memory. Unless it is reentrant, other threads
     * wait here until the printer is closed. */
    struct opcode_printer *(*open)(const struct opcode_run *run);
    void (*close)(struct opcode_printer *printer);

    /* Returns the instruction's length, or 0 if the bytes end within it. */
    size_t (*print)(struct opcode_printer *printer, uint64_t address, struct opcode_text *text);
};

extern const struct opcode_module bough_opcode_module;
