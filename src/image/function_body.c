#include "image/function_body.h"

#include <sys/stat.h>

#include "image/bundled.h"
#include "image/code.h"
#include "image/image_state.h"
#include "image/kcore.h"
#include "image/symbol.h"

static void read_runs(struct function_body *body, uint64_t size)
{
    for (struct code code;
         body->size < size && image_code_at(body->image, body->offset + body->size, &code);) {
        if (!code.bytes.size || (body->size && code.address != body->address + body->size))
            return;
        code.bytes.size = (size_t)MIN(code.bytes.size, size - body->size);
        body->address = code.address - body->size;
        body->size += code.bytes.size;
        ARRAY_PUSH(&body->runs, code);
    }
}

static bool read_kernel_memory(struct function_body *body, const struct symbol *symbol, struct error *error)
{
    const struct image_context *context = body->image->state->context;
    const struct decoder decoder = decoder_for(context->provenance.arch, context->recording->order);
    if (!kcore_read_function(body->image, symbol, body->offset, &body->memory, error)) {
        const struct error cause = *error;
        return fail(error, "%s%s", cause.message,
                    body->image->kind == IMAGE_KERNEL ? "; give --vmlinux the recorded kernel" : "");
    }
    body->address = body->offset;
    body->size = body->memory.count;
    ARRAY_PUSH(&body->runs, (struct code){.bytes = {(const uint8_t *)body->memory.items, body->memory.count},
                                          .address = body->address,
                                          .decoder = decoder});
    return true;
}

static bool explain_absence(const struct image *image, const struct symbol *symbol, struct error *error)
{
    if (image->kind == IMAGE_JIT)
        return fail(error, "%s",
                    image->state->jit_functions
                        ? "it has lost this code since it was read"
                        : "a JIT map holds names only; have the runtime write a jitdump");
    if (image->kind != IMAGE_FILE && image->kind != IMAGE_VDSO)
        return fail(error, "its code was only ever in memory");
    const struct found_binary *binary = image_found_binary(image);
    if (!binary->file)
        return fail(error, "%s", binary->trouble);
    if (!binary->file->arch)
        return fail(error, "its instruction set is not one that Bough knows");
    return fail(error, "the file holds no code for %s", symbol_name(image, symbol));
}

bool function_body_read(struct function_body *body, const struct image *image, const struct symbol *symbol,
                        uint64_t offset, struct error *error)
{
    body->image = image;
    body->offset = offset;
    read_runs(body, symbol_end(symbol) - symbol_start(symbol));
    const bool is_kernel = image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE;
    return body->size ||
           (is_kernel ? read_kernel_memory(body, symbol, error) : explain_absence(image, symbol, error)) ||
           fail_in_context(error, "cannot annotate %s", image->path);
}

void function_body_deinit(struct function_body *body)
{
    ARRAY_FREE(&body->runs);
    text_deinit(&body->memory);
}

struct reference function_body_refer(const struct function_body *body, uint64_t address)
{
    const struct image *image = body->image;
    struct reference reference = {.image = image, .offset = address - body->address + body->offset};
    if (address - body->address >= body->size) {
        const bool is_file = image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO;
        if (image->kind == IMAGE_JIT ||
            (is_file && !elf_file_offset_of(image_binary(image), address, &reference.offset)))
            return reference;
    }
    reference.match = image_find_symbol(image, reference.offset);
    const struct image *kernel = image->state->context->kernel;
    if (!reference.match.symbol && image->kind == IMAGE_MODULE && kernel) {
        reference.image = kernel;
        reference.match = image_find_symbol(kernel, reference.offset);
    }
    return reference;
}

void function_body_print_name(const struct function_body *body, const char *name, struct text *text)
{
    AUTO_FREE char *shown =
        symbol_format(&(struct symbol){.name = name}, body->image->state->context->options.demangle);
    text_string(text, shown);
}

/* The file at the recorded path may be a later build than the one in use, but the recording is not. */
wall_time function_body_built_by(const struct function_body *body)
{
    const wall_time finished = body->image->state->context->provenance.finished;
    const wall_time recorded = finished ? finished : INT64_MAX;
    if (body->image->kind == IMAGE_JIT || image_if_bundled(body->image))
        return recorded;
    const struct found_binary *binary = image_found_binary(body->image);
    if (!binary->path)
        return recorded;
    AUTO_FREE char *path = string_format("%s%s", binary->root ? binary->root : "", binary->path);
    struct stat status;
    if (stat(path, &status) != 0)
        return recorded;
    return MIN(recorded, wall_time_from(status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
}

bool function_body_is_bundled(const struct function_body *body)
{
    return image_if_bundled(body->image);
}

const char *function_body_root(const struct function_body *body)
{
    return body->image->state->context->options.symfs;
}
