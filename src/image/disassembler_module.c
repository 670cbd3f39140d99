#include "image/disassembler_module.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>

#define PACKAGE "bough" /* bfd.h insists on one */
#include <dis-asm.h>

struct opcode_printer {
    struct disassemble_info info;
    disassembler_ftype print;
    struct opcode_run run;
    struct opcode_text *text;
};

/* Held while a printer that is not reentrant is open. */
static pthread_mutex_t static_state_lock = PTHREAD_MUTEX_INITIALIZER;

static void append(struct opcode_text *text, const char *piece, size_t length)
{
    length = MIN(length, sizeof text->characters - 1 - text->count);
    memcpy(text->characters + text->count, piece, length);
    text->count += length;
}

/* Most pieces are plain strings, for which printf would cost more than the decoding. */
__attribute__((format(printf, 2, 0))) static int append_formatted(struct opcode_text *text,
                                                                  const char *format, va_list arguments)
{
    char buffer[sizeof text->characters];
    const char *piece = format;
    size_t limit = sizeof buffer;
    if (strcmp(format, "%.*s") == 0) {
        limit = (size_t)va_arg(arguments, int);
        piece = va_arg(arguments, const char *);
    } else if (strcmp(format, "%s") == 0) {
        piece = va_arg(arguments, const char *);
    } else if (strchr(format, '%')) {
        vsnprintf(buffer, sizeof buffer, format, arguments);
        piece = buffer;
    }
    const size_t length = strnlen(piece, limit);
    append(text, piece, length);
    return (int)length;
}

PRINTF_LIKE(2) static int print_plain(void *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = append_formatted(((struct opcode_printer *)stream)->text, format, arguments);
    va_end(arguments);
    return length;
}

PRINTF_LIKE(3) static int print_styled(void *stream, enum disassembler_style style, const char *format, ...)
{
    (void)style;
    va_list arguments;
    va_start(arguments, format);
    const int length = append_formatted(((struct opcode_printer *)stream)->text, format, arguments);
    va_end(arguments);
    return length;
}

static void print_address(bfd_vma address, struct disassemble_info *info)
{
    struct opcode_text *text = CONTAINER_OF(info, struct opcode_printer, info)->text;
    if (memchr(text->characters, ADDRESS_PLACE, text->count)) { /* s390's bprp has two */
        print_plain(info->stream, "%" PRIx64, (uint64_t)address);
        return;
    }
    text->address = address;
    append(text, &(char){ADDRESS_PLACE}, 1);
}

static int read_memory(bfd_vma address, bfd_byte *into, unsigned length, struct disassemble_info *info)
{
    const struct opcode_run *run = &CONTAINER_OF(info, struct opcode_printer, info)->run;
    const uint64_t position = address - run->address;
    if (position > run->bytes.size || length > run->bytes.size - position)
        return 1;
    memcpy(into, run->bytes.data + position, length);
    return 0;
}

static void ignore_memory_error(int status, bfd_vma address, struct disassemble_info *info)
{
    (void)status, (void)address, (void)info;
}

static void close_printer(struct opcode_printer *printer)
{
    disassemble_free_target(&printer->info);
    if (!printer->run.decoder.set->opcodes.is_reentrant)
        pthread_mutex_unlock(&static_state_lock);
    free(printer);
}

/* The RISC-V target takes its extensions only from a file or a mapping symbol. It keeps those that it last
 * met. */
static void enable_extensions(struct opcode_printer *printer)
{
    static bfd_target format = {.flavour = bfd_target_elf_flavour};
    static bfd file = {.xvec = &format};
    static asection section;
    static asymbol symbol = {.the_bfd = &file, .section = &section};
    symbol.name = printer->run.decoder.set->opcodes.extensions;
    struct opcode_text ignored = {0};
    printer->text = &ignored;
    printer->info.symtab = &(asymbol *){&symbol};
    printer->info.symtab_size = 1;
    printer->print(printer->run.address, &printer->info);
    printer->info.symtab = NULL;
    printer->info.symtab_size = 0;
    printer->text = NULL;
}

/* The search goes through hundreds of names, and a printer may be opened for one instruction. */
static const bfd_arch_info_type *find_machine(const char *name)
{
    static _Thread_local const char *last_name;
    static _Thread_local const bfd_arch_info_type *last;
    if (name != last_name)
        last = bfd_scan_arch(name);
    last_name = name;
    return last;
}

static struct opcode_printer *open_printer(const struct opcode_run *run)
{
    const struct instruction_set *set = run->decoder.set;
    const struct opcode_facts *facts = &set->opcodes;
    const bfd_arch_info_type *machine =
        find_machine(run->intel && facts->intel_machine ? facts->intel_machine : facts->machine);
    struct opcode_printer *printer = machine ? calloc(1, sizeof *printer) : NULL;
    if (!printer)
        return NULL;
    const bool is_big =
        set->order == CODE_BIG || (set->order == CODE_LIKE_DATA && run->decoder.order == ORDER_BIG);
    printer->run = *run;
    struct disassemble_info *info = &printer->info;
    init_disassemble_info(info, printer, print_plain, print_styled);
    info->arch = machine->arch;
    info->mach = machine->mach;
    info->endian = info->endian_code = is_big ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
    info->disassembler_options = facts->options;
    info->read_memory_func = read_memory;
    info->memory_error_func = ignore_memory_error;
    info->print_address_func = print_address;

    if (!facts->is_reentrant)
        pthread_mutex_lock(&static_state_lock);
    disassemble_init_for_target(info);
    printer->print = disassembler(info->arch, is_big, info->mach, NULL);
    if (printer->print && facts->extensions)
        enable_extensions(printer);
    if (printer->print)
        return printer;
    close_printer(printer);
    return NULL;
}

static size_t print_instruction(struct opcode_printer *printer, uint64_t address, struct opcode_text *text)
{
    printer->text = text;
    text->count = 0;
    const int length = printer->print(address, &printer->info);
    text->characters[text->count] = '\0';
    return length > 0 ? (size_t)length : 0;
}

const struct opcode_module bough_opcode_module = {open_printer, close_printer, print_instruction};
