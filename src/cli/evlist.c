#include "cli/reading.h"
#include "cli/terminal.h"
#include "view/describe/event_list.h"

static bool show_attributes;
static bool show_frequencies;
static bool show_groups;

static const struct option options[] = {
    {'v', "verbose", .help = "show each event's attribute", .flag = &show_attributes},
    {'F', "freq", .help = "show each event's sampling frequency or period", .flag = &show_frequencies},
    {'g', "group", .help = "show each group on one line", .flag = &show_groups},
    {0},
};

static enum event_list_form chosen_form(void)
{
    if (show_attributes)
        return EVENT_ATTRIBUTES;
    if (show_frequencies)
        return EVENT_FREQUENCIES;
    return show_groups ? EVENT_GROUPS : EVENT_NAMES;
}

static bool print(struct session *session, const struct filter *filter, struct outcome *outcome)
{
    (void)filter;
    AUTO_TEXT struct text list = {0};
    event_list_print(session_recording(session), chosen_form(), &list);
    return terminal_write(&list, &outcome->error);
}

static bool run(char **operands, struct outcome *outcome)
{
    (void)operands;
    if (show_groups && (show_attributes || show_frequencies))
        return fail(&outcome->error, "evlist: --group cannot be combined with --verbose or --freq");
    reading_want_only_header();
    reading_default_itrace(NULL);
    return reading_run(print, outcome);
}

const struct command evlist_command = {
    .name = "evlist",
    .summary = "List the events of a recording",
    .example = "bough evlist -v -i perf.data",
    .options = (const struct option *const[]){options, reading_file_options, NULL},
    .run = run,
};
