/* Takes a recording all the way to a view, as the commands do. */
#include "fuzz.h"
#include "view/describe/build_ids.h"
#include "view/describe/event_list.h"
#include "view/describe/header.h"
#include "view/describe/stats.h"
#include "view/export/format.h"
#include "view/inject.h"
#include "view/report/report.h"
#include "view/script/script.h"

static const struct filter_options no_filters;

bool fuzz_report(struct session *session, const struct filter *filter, const char *keys,
                 struct profile_options options, unsigned choice)
{
    options.max_stack = SIZE_MAX;
    if (!sort_order_parse(&options.sort, keys, &fuzz_error))
        return false;
    struct profile *profile = profile_create(session, filter, &options, fuzz_notices, &fuzz_error);
    if (!profile)
        return false;
    const struct report_options printing = {
        .shows_samples = true,
        .graph = {.layout = choice % (GRAPH_FOLDED + 1), .threshold = 0.5, .separator = ";"},
        .filters = &no_filters,
    };
    const bool succeeded = report_write(profile, &printing, fuzz_output, &fuzz_error);
    profile_destroy(profile);
    return succeeded;
}

static bool report_samples(struct session *session, const struct filter *filter, unsigned choice)
{
    const struct recording *recording = session_recording(session);
    const bool has_stacks = recording_has_stacks(recording);
    const struct profile_options options = {
        .children = has_stacks && choice & 4,
        .graphs = has_stacks,
        .order = choice & 4 ? CALLER_FIRST : CALLEE_FIRST,
        .instructions = choice & 1,
    };
    const char *keys = choice & 8 ? "pid,cpu,srcline,sym" : sort_order_default(recording);
    return fuzz_report(session, filter, keys, options, choice);
}

static bool report_branches(struct session *session, const struct filter *filter, unsigned choice)
{
    const struct profile_options branches = {.branches = true, .instructions = choice & 2};
    const struct profile_options history = {.history = true, .graphs = true, .by_address = true};
    return choice & 1
               ? fuzz_report(session, filter, "srcline,symbol,dso", history, choice / 2)
               : fuzz_report(session, filter, "comm,dso_from,symbol_from,symbol_to,cycles", branches, 0);
}

static bool script(struct session *session, const struct filter *filter, unsigned choice)
{
    static const char *const fields[] = {
        NULL,     "+srcline,+dsoff,+misc", "+brstack,+brstacksym,+brstackoff", "+brstackinsn",
        "+uregs", "+insn,+insnlen,+flags", "+addr,+data_src,+weight",          "+tod",
    };
    struct script_options options = {.records = {true, true, true, true}, .max_stack = SIZE_MAX};
    const char *chosen = fields[choice % COUNT_OF(fields)];
    REQUIRE(!chosen || field_choice_parse(&options.fields, chosen, &fuzz_error));
    uint64_t count;
    return script_write(session, filter, &options, fuzz_output, &count, &fuzz_error) == SCRIPT_DONE;
}

static bool export(struct session *session, const struct filter *filter, unsigned choice)
{
#define ADDRESS_OF(format) &(format),
    static const struct export_format *const formats[] = {EXPORT_FORMATS(ADDRESS_OF)};
    const struct export_format *format = formats[choice % COUNT_OF(formats)];
    AUTO_FREE char *binary = format->needs_binary ? fuzz_fixture("traced") : NULL;
    const struct export_request request = {
        .session = session, .filter = filter, .binary = binary, .notices = fuzz_notices};
    AUTO_TEXT struct text output = {0};
    return format->write(&request, &output, &fuzz_error);
}

static bool describe(struct session *session, const struct filter *filter, unsigned choice)
{
    (void)filter;
    AUTO_TEXT struct text output = {0};
    header_print(session_recording(session), true, &output);
    for (enum event_list_form form = EVENT_NAMES; form <= EVENT_ATTRIBUTES; form++)
        event_list_print(session_recording(session), form, &output);
    uint64_t count;
    if (choice % 4 == 3)
        return inject_write(session, "/dev/null", &count, &fuzz_error);
    return choice % 4 ? build_ids_print(session, choice & 1, &output, &fuzz_error)
                      : stats_print(session_reader(session), &output, &fuzz_error);
}

bool fuzz_view(const char *path, struct image_options images, unsigned choice)
{
    static bool (*const views[])(struct session *, const struct filter *, unsigned) = {
        script, report_samples, export, report_branches, describe,
    };
    static const char *const letters[] = {"ibe", "cre", "i3il8g8"};
    const unsigned variant = choice / COUNT_OF(views);
    struct itrace itrace;
    REQUIRE(itrace_parse(letters[MIN(variant, COUNT_OF(letters) - 1)], &itrace, &fuzz_error));
    images.demangle = true;
    const struct session_options options = {
        .input = path, .inlines = true, .itrace = &itrace, .images = images};
    struct session *session = session_open(&options, fuzz_notices, &fuzz_error);
    if (!session)
        return false;
    struct filter *filter = filter_create(&no_filters, session_recording(session), &fuzz_error);
    const bool succeeded = views[choice % COUNT_OF(views)](session, filter, variant);
    filter_destroy(filter);
    session_close(session);
    return succeeded;
}
