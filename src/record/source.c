#include "record/source.h"

#include <strings.h>

#define NAME_AND_KIND(name) {#name, &name##_source},
static const struct {
    const char *name;
    const struct source_kind *kind;
} choices[] = {{"auto", NULL}, SOURCE_KINDS(NAME_AND_KIND)};

bool branch_source_parse(const char *name, const struct source_kind **kind, struct error *error)
{
    for (size_t at = 0; at < COUNT_OF(choices); at++) {
        if (strcasecmp(name, choices[at].name) == 0) {
            *kind = choices[at].kind;
            return true;
        }
    }
    return fail(error, "'%s' is not a branch source; choose from " SOURCE_CHOICES, name);
}

static const struct source_kind *choose(const struct record_options *options)
{
    for (size_t at = 0; at < COUNT_OF(choices); at++) {
        const struct source_kind *kind = choices[at].kind;
        if (kind && kind->is_needed && kind->is_needed(options))
            return kind;
    }
    return &hardware_source;
}

struct source *source_create(const struct record_options *options, struct recording *description,
                             struct notices *notices, struct error *error)
{
    const struct source_kind *kind = options->branch_source ? options->branch_source : choose(options);
    if (options->branch_filter || kind->always_named)
        description->origin = kind->origin;
    return kind->create(options, notices, error);
}
