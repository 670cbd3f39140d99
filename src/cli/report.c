#include <unistd.h>

#include "cli/interface.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "view/browser/browser.h"
#include "view/describe/header.h"
#include "view/describe/stats.h"
#include "view/report/graph_limit.h"
#include "view/report/report.h"

static bool show_stats;
static bool show_header;
static bool show_header_only;
static bool show_details;
static bool use_stdio;
static bool uses_browser;

static const struct option options[] = {
    {0, "stdio", .help = "print text (default where the output is no terminal)", .flag = &use_stdio},
    {0, "stats", .help = "only count the records of each type", .flag = &show_stats},
    {0, "header", .help = "describe the recording first", .flag = &show_header},
    {0, "header-only", .help = "only describe the recording", .flag = &show_header_only},
    {'I', "show-info", .help = "describe the machine's topology too", .flag = &show_details},
    {0},
};

static char *next_recording; /* that the user has switched to in the browser */

static bool browse(const struct profile *profile, const struct report_options *printing,
                   struct outcome *outcome)
{
    const struct browser_options browsing = {printing, BROWSER_ANNOTATION, outcome->notices, &next_recording};
    return !profile_sample_count(profile) || browse_profile(profile, &browsing, &outcome->error);
}

static bool print_profile(struct session *session, const struct filter *filter, const struct text *header,
                          struct outcome *outcome)
{
    const struct recording *recording = session_recording(session);
    struct profile_options summing;
    struct report_options printing;
    if (!table_settle(recording, &summing, &printing, outcome))
        return false;
    summing.instructions = uses_browser;
    const struct graph_limit_check limit = graph_limit_check_for(&printing);
    summing.check = uses_browser ? NULL : &limit.check;
    struct profile *profile = profile_create(session, filter, &summing, outcome->notices, &outcome->error);
    if (!profile)
        return false;
    if (!profile_sample_count(profile))
        notice(outcome->notices, "%s has no %s%s", recording->path, summing.branches ? "branches" : "samples",
               filter_is_empty(filter) && !(summing.branches && filter_of_branches(filter))
                   ? ""
                   : " that pass the filters");
    const bool succeeded = uses_browser
                               ? browse(profile, &printing, outcome)
                               : terminal_write(header, &outcome->error) &&
                                     report_write(profile, &printing, STDOUT_FILENO, &outcome->error);
    profile_destroy(profile);
    return succeeded;
}

static bool print(struct session *session, const struct filter *filter, struct outcome *outcome)
{
    if (show_stats && !filter_is_empty(filter))
        return fail(&outcome->error, "--stats counts every record, so it takes no filter");
    AUTO_TEXT struct text text = {0};
    if (show_header || show_header_only)
        header_print(session_recording(session), show_details, &text);
    else if (!table_is_quiet() && !show_stats)
        text_string(
            &text, "# To display the perf.data header info, please use --header/--header-only options.\n#\n");

    if (show_header_only)
        return terminal_write(&text, &outcome->error);
    if (show_stats)
        return stats_print(session_reader(session), &text, &outcome->error) &&
               terminal_write(&text, &outcome->error);
    return print_profile(session, filter, &text, outcome);
}

/* The notices of one recording are printed before the next is opened, so that the browser shows only its own.
 */
static bool read_recordings(struct outcome *outcome)
{
    bool succeeded = reading_run(print, outcome);
    while (next_recording) {
        AUTO_FREE char *path = next_recording;
        next_recording = NULL;
        terminal_flush_notices(outcome->notices);
        notices_destroy(outcome->notices);
        outcome->notices = notices_create();
        reading_supply_input(path);
        succeeded = reading_run(print, outcome);
    }
    return succeeded;
}

static bool run(char **operands, struct outcome *outcome)
{
    (void)operands;
    const bool wants_text = use_stdio || show_stats || show_header || show_header_only || table_needs_text();
    if (!interface_choose(wants_text, &uses_browser, &outcome->error))
        return false;
    if (!show_stats && !show_header && !show_header_only)
        reading_allow_merging();
    if (!show_stats && !show_header_only)
        reading_prepare_heap();
    reading_default_itrace(table_itrace());
    return read_recordings(outcome);
}

const struct command report_command = {
    .name = "report",
    .summary = "Show where the samples fell, and who called that code",
    .example = "bough report --stdio -i perf.data --no-children --sort dso,sym --percent-limit 1",
    .options = (const struct option *const[]){table_options, table_style_options, options, interface_options,
                                              reading_options, reading_filter_options, NULL},
    .run = run,
};
