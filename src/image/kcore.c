#include "image/kcore.h"

#include <unistd.h>

#include "base/file.h"
#include "image/image_state.h"
#include "image/source.h"
#include "library/elf.h"

enum { LARGEST_FUNCTION = 1 << 20, PAGE = 4096 }; /* the last of kallsyms' symbols has no end */

static bool find_segment(int descriptor, uint64_t address, GElf_Phdr *segment)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    bool found = false;
    for (int at = 0; elf && !found && gelf_getphdr(elf, at, segment); at++)
        found = segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz;
    elf_end(elf);
    return found;
}

static bool read_core(const char *path, uint64_t address, uint64_t size, struct text *bytes,
                      struct error *error)
{
    AUTO_CLOSE const int descriptor = file_open_regular(path, error);
    if (descriptor < 0)
        return false;
    GElf_Phdr segment;
    if (!find_segment(descriptor, address, &segment))
        return fail(error, "%s does not hold the kernel's code", path);
    const uint64_t position = address - segment.p_vaddr;
    const size_t wanted = (size_t)MIN(MIN(size, LARGEST_FUNCTION), segment.p_filesz - position);
    ARRAY_RESERVE(bytes, wanted);
    const ssize_t count =
        pread(descriptor, bytes->items + bytes->count, wanted, (off_t)(segment.p_offset + position));
    if (count <= 0)
        return count ? fail_with_errno(error, "%s", path) : fail(error, "%s ends too soon", path);
    bytes->count += (size_t)count;
    return true;
}

/* A module may have been loaded again, elsewhere or in another build. */
static bool module_is_in_place(const struct image *image)
{
    const struct image_facts facts = image_facts(image);
    const struct build_id running = host_module_build_id(facts.module);
    AUTO_FREE char *path = string_format("/sys/module/%s/sections/.text", facts.module);
    AUTO_TEXT struct text start = {0};
    struct error ignored;
    return (!facts.build_id.size || build_id_equal(&running, &facts.build_id)) &&
           file_read(path, &start, &ignored) &&
           strtoull(text_terminate(&start), NULL, 16) / PAGE == facts.first.start / PAGE;
}

bool kcore_read_function(const struct image *image, const struct symbol *symbol, uint64_t offset,
                         struct text *bytes, struct error *error)
{
    const struct image_context *context = image->state->context;
    const uint64_t size = symbol_end(symbol) - symbol_start(symbol);
    const char *kallsyms = context->options.kallsyms;
    if (kallsyms) {
        AUTO_FREE char *copy =
            string_format("%.*skcore", (int)(source_file_name(kallsyms) - kallsyms), kallsyms);
        if (access(copy, F_OK) == 0)
            return read_core(copy, symbol_start(symbol), size, bytes, error);
    }
    if (!context->provenance.this_boot || !kernel_is_running(context))
        return fail(error, "the recording is not of this boot, so /proc/kcore cannot serve");
    if (image->kind == IMAGE_MODULE && !module_is_in_place(image))
        return fail(error, "the module is no longer loaded where it was");
    return read_core("/proc/kcore", offset, size, bytes, error);
}
