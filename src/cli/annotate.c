#include <unistd.h>

#include "view/annotate/annotate.h"

#include "base/huge_heap.h"
#include "cli/interface.h"
#include "cli/reading.h"
#include "view/browser/browser.h"

static struct annotate_options settings = {.listing.source = true};
static const char *symbol;
static bool use_stdio;
static bool use_stdio2;
static bool uses_browser;
static bool show_samples;
static bool show_period;

static bool parse_percent_type(const char *value, struct error *error)
{
    for (size_t at = 0; percent_type_names[at]; at++) {
        if (strcmp(value, percent_type_names[at]) == 0) {
            settings.style.percent_type = (enum percent_type)at;
            return true;
        }
    }
    return fail(error, "'%s' is none of local-period, global-period, local-hits and global-hits", value);
}

static bool parse_syntax(const char *value, struct error *error)
{
    const bool is_intel = strcmp(value, "intel") == 0;
    settings.listing.syntax = is_intel ? SYNTAX_INTEL : SYNTAX_DEFAULT;
    return is_intel || strcmp(value, "att") == 0 || fail(error, "'%s' is neither intel nor att", value);
}

static const struct option options[] = {
    {'s', "symbol", VALUE_REQUIRED, "NAME", "the function (default: every sampled one)", .string = &symbol},
    {0, "stdio", .help = "print with addresses, as objdump does", .flag = &use_stdio},
    {0, "stdio2", .help = "print with marks and short labels", .flag = &use_stdio2},
    {'n', "show-nr-samples", .help = "show numbers of samples", .flag = &show_samples},
    {0, "show-total-period", .help = "show periods", .flag = &show_period},
    {0, "percent-type", VALUE_REQUIRED, "TYPE",
     "local-period (default), global-period, local-hits or global-hits", .parse = parse_percent_type},
    {0, "source", .help = "show source lines and inlined calls; --no-source does not",
     .flag = &settings.listing.source},
    {'P', "full-paths", .help = "do not shorten paths", .flag = &settings.style.full_paths},
    {'M', "disassembler-style", VALUE_REQUIRED, "STYLE", "x86 syntax: att (default) or intel",
     .parse = parse_syntax},
    {0},
};

static bool show(const struct listing_requests *requests, struct outcome *outcome)
{
    if (!uses_browser)
        return annotate_write(requests, &settings, STDOUT_FILENO, outcome->notices, &outcome->error);
    const struct browser_options browsing = {.annotate = settings, .notices = outcome->notices};
    return browse_listings(requests, &browsing, &outcome->error);
}

static bool check_filter(const struct instruction_profile *profile, const struct filter *filter,
                         struct error *error)
{
    return profile->counts.functions.count || filter_is_empty(filter) ||
           fail(error, "no samples that pass the filters fell in a known function");
}

static bool annotate(struct session *session, const struct filter *filter, struct outcome *outcome)
{
    struct instruction_profile profile = {0};
    struct listing_requests requests = {0};
    const struct wanted_function wanted = {symbol, settings.listing.source};
    struct notices *about_names = notices_create();
    const bool succeeded =
        instruction_profile_read(&profile, session, filter, symbol && !uses_browser ? &wanted : NULL,
                                 symbol ? about_names : outcome->notices, &outcome->error) &&
        check_filter(&profile, filter, &outcome->error) &&
        instruction_profile_choose(&profile, symbol, &requests, &outcome->error) && show(&requests, outcome);
    /* Binaries that lack symbols matter only if one of them may hide the function. */
    for (const char *message; !requests.count && (message = notices_take(about_names));)
        notice(outcome->notices, "%s", message);
    notices_destroy(about_names);
    ARRAY_FREE(&requests);
    instruction_profile_deinit(&profile);
    return succeeded;
}

static bool run(char **operands, struct outcome *outcome)
{
    if (operands[0] && operands[1]) {
        outcome->exit_status = EXIT_USAGE;
        return fail(&outcome->error, "annotate: unexpected argument '%s'; name one function, or none",
                    operands[1]);
    }
    if (*operands)
        symbol = *operands;
    if (!interface_choose(use_stdio || use_stdio2, &uses_browser, &outcome->error))
        return false;
    settings.style.layout = use_stdio2 || uses_browser ? ANNOTATION_STDIO2 : ANNOTATION_STDIO;
    settings.style.value = show_period    ? ANNOTATION_PERIOD
                           : show_samples ? ANNOTATION_SAMPLES
                                          : ANNOTATION_PERCENT;
    settings.style.hides_source = !settings.listing.source;
    if (symbol)
        huge_heap_prepare(HEAP_FOR_ALL_THREADS);
    else
        reading_prepare_heap();
    reading_default_itrace(ITRACE_BRANCH_STACKS);
    return reading_run(annotate, outcome);
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "Show where the samples fall in a function's assembly",
    .operands = "[FUNCTION]",
    .example = "bough annotate --stdio2 -i perf.data main",
    .options = (const struct option *const[]){options, interface_options, reading_options,
                                              reading_filter_options, NULL},
    .run = run,
};
