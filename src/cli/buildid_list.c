#include <elf.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "image/elf_file.h"
#include "image/host.h"
#include "view/describe/build_ids.h"

static bool only_hit;
static bool show_kernel;

static const struct option options[] = {
    {'H', "with-hits", .help = "only the binaries that samples fall in", .flag = &only_hit},
    {'k', "kernel", .help = "only the build-id of the running kernel", .flag = &show_kernel},
    {0},
};

static bool print_one(struct build_id id, const char *owner, struct error *error)
{
    if (!id.size)
        return fail(error, "%s has no build-id", owner);
    AUTO_TEXT struct text line = {0};
    text_format(&line, "%s\n", build_id_format(&id).digits);
    return terminal_write(&line, error);
}

static bool print_list(struct session *session, const struct filter *filter, struct outcome *outcome)
{
    (void)filter;
    AUTO_TEXT struct text list = {0};
    return build_ids_print(session, only_hit, &list, &outcome->error) &&
           terminal_write(&list, &outcome->error);
}

static bool is_elf(int descriptor)
{
    char magic[SELFMAG];
    return pread(descriptor, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool run(char **operands, struct outcome *outcome)
{
    (void)operands;
    if (show_kernel)
        return print_one(host_kernel_build_id(), "the running kernel", &outcome->error);

    /* What cannot be opened here is left to the reader, which takes pipes and explains the rest. */
    const char *input = reading_input();
    struct error ignored;
    AUTO_CLOSE const int descriptor = strcmp(input, "-") == 0 ? -1 : file_open_regular(input, &ignored);
    if (descriptor >= 0 && is_elf(descriptor))
        return print_one(elf_descriptor_build_id(descriptor), input, &outcome->error);
    if (!only_hit)
        reading_want_only_header();
    reading_default_itrace(NULL);
    return reading_run(print_list, outcome);
}

const struct command buildid_list_command = {
    .name = "buildid-list",
    .summary = "List the build-ids of a recording's binaries, or of one ELF file",
    .example = "bough buildid-list --with-hits -i perf.data",
    .options = (const struct option *const[]){options, reading_file_options, NULL},
    .run = run,
};
