#include "image/disassembler.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "base/companion.h"
#include "base/text.h"
#include "image/once.h"

struct module {
    const char *file;
    struct once once;
    const struct opcode_module *functions; /* NULL with `error` */
    struct error error;
};

/* The first knows only the host's instruction sets, and loads in a third of the time. */
static struct module modules[] = {{.file = "bough-opcodes.so", .once = ONCE_INITIALIZER},
                                  {.file = "bough-opcodes-multiarch.so", .once = ONCE_INITIALIZER}};

static void load(struct module *module)
{
    if (!once_begin(&module->once))
        return;
    AUTO_FREE char *path = companion_find(module->file, &module->error);
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
    module->functions = library ? dlsym(library, "bough_opcode_module") : NULL;
    if (path && !module->functions)
        fail(&module->error, "%s; it needs the binutils release that it was built with", dlerror());
    once_finish(&module->once);
}

void disassembler_preload(void)
{
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_begun))
        load(modules);
}

/* Leaves one space between words, and cuts the text after its mnemonic. */
static void split(char *text, const struct instruction_set *set, struct disassembled *item)
{
    char *end = text;
    for (const char *at = text; *at; at++) {
        if (*at != ' ' && *at != '\t')
            *end++ = *at;
        else if (end > text && end[-1] != ' ')
            *end++ = ' ';
    }
    end -= end > text && end[-1] == ' ';
    *end = '\0';

    char *word = text;
    char *gap = strchrnul(word, ' ');
    while (*gap && set->is_prefix && set->is_prefix(word, (size_t)(gap - word))) {
        word = gap + 1;
        gap = strchrnul(word, ' ');
    }
    item->mnemonic = text;
    item->operands = *gap ? gap + 1 : gap;
    *gap = '\0';
}

/* Each target has its own way to give up. Those that print a directive with the value need no help. */
static bool is_refusal(const struct opcode_text *text)
{
    return !text->count || strstr(text->characters, "(bad)") || strstr(text->characters, "<UNDEFINED>") ||
           strcmp(text->characters, "unknown") == 0;
}

static void spell_bytes(struct disassembled *item, struct text *scratch)
{
    scratch->count = 0;
    for (size_t at = 0; at < item->bytes.size; at++) {
        text_string(scratch, at ? ", 0x" : "0x");
        text_hexadecimal(scratch, item->bytes.data[at], 2, '0');
    }
    item->mnemonic = ".byte";
    item->operands = text_terminate(scratch);
}

/* In the largest aligned units, up to a word. */
static void list_data(const struct code *code, struct disassembly_sink *sink)
{
    AUTO_TEXT struct text scratch = {0};
    for (struct cursor rest = cursor_over(code->bytes, code->decoder.order); rest.remaining;) {
        struct disassembled item = {.address = code->address + code->bytes.size - rest.remaining};
        size_t size = sizeof(uint32_t);
        while (size > rest.remaining || item.address % size)
            size /= 2;
        item.bytes = (struct bytes){rest.position, size};
        const uint32_t value = size == 4   ? cursor_u32(&rest)
                               : size == 2 ? cursor_u16(&rest)
                                           : cursor_u8(&rest);
        scratch.count = 0;
        text_string(&scratch, "0x");
        text_hexadecimal(&scratch, value, 2 * size, '0');
        item.mnemonic = size == 4 ? ".word" : size == 2 ? ".short" : ".byte";
        item.operands = text_terminate(&scratch);
        sink->take(sink, &item);
    }
}

static void list_instructions(const struct code *code, const struct opcode_module *module,
                              struct opcode_printer *printer, struct disassembly_sink *sink)
{
    AUTO_TEXT struct text scratch = {0};
    struct decoder decoder = code->decoder;
    for (size_t at = 0; at < code->bytes.size;) {
        const struct bytes rest = {code->bytes.data + at, code->bytes.size - at};
        struct disassembled item = {.address = code->address + at};
        struct opcode_text text;
        text.address = 0;
        const size_t length = module->print(printer, item.address, &text);
        item.bytes = (struct bytes){rest.data, MIN(length ? length : decoder.set->alignment, rest.size)};
        instruction_decode(&decoder, rest, item.address, &item.instruction);
        const bool is_refused = !length || is_refusal(&text);
        if (is_refused)
            spell_bytes(&item, &scratch);
        else
            split(text.characters, decoder.set, &item);
        if (*item.mnemonic == '.' || item.instruction.length != length)
            item.instruction = (struct instruction){0};
        item.named_address = text.address & decoder.set->address_mask;
        sink->take(sink, &item);
        at += item.bytes.size;
    }
}

bool disassemble(const struct code *code, enum assembly_syntax syntax, struct disassembly_sink *sink,
                 struct error *error)
{
    if (!code->decoder.set) {
        list_data(code, sink);
        return true;
    }
    const struct opcode_run run = {code->decoder, syntax == SYNTAX_INTEL, code->bytes, code->address};
    for (struct module *module = modules; module < modules + COUNT_OF(modules); module++) {
        load(module);
        if (!module->functions)
            return fail(error, "cannot disassemble: %s", module->error.message);
        struct opcode_printer *printer = module->functions->open(&run);
        if (printer) {
            list_instructions(code, module->functions, printer, sink);
            module->functions->close(printer);
            return true;
        }
    }
    return fail(error, "cannot disassemble: libopcodes was built without this architecture");
}
