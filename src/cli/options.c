#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { HELP_COLUMN = 30 };

struct parser {
    const struct option *const *tables;
    char **next;
    struct error *error;
};

/* An option as it was written. */
struct match {
    const struct option *option;
    bool negated;
};

static bool is_end(const struct option *option)
{
    return !option->letter && !option->name;
}

static bool is_option(const char *argument)
{
    return argument[0] == '-' && argument[1] != '\0';
}

static bool apply(struct parser *parser, struct match match, const char *written, const char *value)
{
    const struct option *option = match.option;
    if (value && option->value == VALUE_NONE)
        return fail(parser->error, "%s takes no value", written);
    const bool takes_next = option->value == VALUE_REQUIRED ||
                            (option->value == VALUE_OPTIONAL && *parser->next && !is_option(*parser->next));
    if (!value && takes_next) {
        if (!*parser->next)
            return fail(parser->error, "%s needs a value", written);
        value = *parser->next++;
    }
    if (option->flag)
        *option->flag = !match.negated;
    else if (option->string)
        *option->string = value;
    else if (!option->parse(value, parser->error))
        return fail_in_context(parser->error, "%s", written);
    return true;
}

static bool refuse(struct parser *parser, const char *written)
{
    return fail(parser->error, "option %s is not supported; --help lists those that are", written);
}

static const struct option *find_letter(const struct parser *parser, char letter)
{
    for (const struct option *const *table = parser->tables; *table; table++)
        for (const struct option *option = *table; !is_end(option); option++)
            if (option->letter == letter)
                return option;
    return NULL;
}

static bool parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        const char written[] = {'-', *letters, '\0'};
        const struct match match = {.option = find_letter(parser, *letters)};
        if (!match.option)
            return refuse(parser, written);
        if (match.option->value != VALUE_NONE) {
            const char *value = letters + 1 + (match.option->value == VALUE_ATTACHED && letters[1] == '=');
            return apply(parser, match, written, *value ? value : NULL);
        }
        if (!apply(parser, match, written, NULL))
            return false;
    }
    return true;
}

static const char *without_negation(const char *name, bool *negated)
{
    const bool has_negation = starts_with(name, "no-");
    *negated ^= has_negation;
    return has_negation ? name + strlen("no-") : name;
}

static bool parse_name(struct parser *parser, const char *argument)
{
    const char *equals = strchr(argument, '=');
    AUTO_FREE char *written = memory_check(strndup(argument, strcspn(argument, "=")));
    const char *value = equals ? equals + 1 : NULL;
    struct match abbreviated = {0};
    size_t abbreviations = 0;
    for (const struct option *const *table = parser->tables; *table; table++) {
        for (const struct option *option = *table; !is_end(option); option++) {
            if (!option->name)
                continue;
            struct match match = {.option = option};
            const char *given = option->flag ? without_negation(written + 2, &match.negated) : written + 2;
            const char *name = option->flag ? without_negation(option->name, &match.negated) : option->name;
            if (strcmp(given, name) == 0)
                return apply(parser, match, written, value);
            if (*given && strncmp(given, name, strlen(given)) == 0) {
                abbreviated = match;
                abbreviations++;
            }
        }
    }
    if (abbreviations > 1)
        return fail(parser->error, "option %s is ambiguous; --help lists the full names", written);
    return abbreviations ? apply(parser, abbreviated, written, value) : refuse(parser, written);
}

/* Takes an argument that starts with a dash, and its value. */
static bool parse_next(struct parser *parser, bool *are_options_over, bool *wants_help)
{
    const char *argument = *parser->next++;
    *wants_help = strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
    *are_options_over = *wants_help || strcmp(argument, "--") == 0;
    return *are_options_over ||
           (argument[1] == '-' ? parse_name(parser, argument) : parse_letters(parser, argument + 1));
}

char **options_parse(const struct option *const *tables, char **arguments, bool *wants_help,
                     struct error *error)
{
    struct parser parser = {tables, arguments, error};
    for (bool are_options_over = false; !are_options_over && *parser.next && is_option(*parser.next);)
        if (!parse_next(&parser, &are_options_over, wants_help))
            return NULL;
    return parser.next;
}

char **options_parse_anywhere(const struct option *const *tables, char **arguments, bool *wants_help,
                              struct error *error)
{
    char **kept = arguments;
    bool are_options_over = false;
    for (struct parser parser = {tables, arguments, error}; *parser.next && !*wants_help;) {
        if (are_options_over || !is_option(*parser.next))
            *kept++ = *parser.next++;
        else if (!parse_next(&parser, &are_options_over, wants_help))
            return NULL;
    }
    *kept = NULL;
    return arguments;
}

bool options_parse_number(const char *value, uint64_t lowest, uint64_t highest, uint64_t *number,
                          struct error *error)
{
    char *end;
    errno = 0;
    *number = strtoull(value, &end, 10);
    return (isdigit((unsigned char)*value) && !*end && !errno && *number >= lowest && *number <= highest) ||
           fail(error, "'%s' is not a number from %" PRIu64 " to %" PRIu64, value, lowest, highest);
}

struct option_list options_list(const struct option *const *tables)
{
    const struct parser parser = {.tables = tables};
    struct option_list list = {0};
    for (; *tables; tables++) {
        for (const struct option *option = *tables; !is_end(option); option++) {
            struct option copy = *option;
            if (find_letter(&parser, copy.letter) != option)
                copy.letter = 0;
            if (!is_end(&copy))
                ARRAY_PUSH(&list, copy);
        }
    }
    return list;
}

void option_list_deinit(struct option_list *list)
{
    ARRAY_FREE(list);
}

char *option_usage(const struct option *option)
{
    AUTO_TEXT struct text usage = {0};
    if (option->letter)
        text_format(&usage, "-%c%s", option->letter, option->name ? ", " : "");
    if (option->name)
        text_format(&usage, "--%s", option->name);
    if (option->value == VALUE_REQUIRED)
        text_format(&usage, " %s", option->value_name);
    else if (option->value == VALUE_ATTACHED)
        text_format(&usage, "[=%s]", option->value_name);
    else if (option->value == VALUE_OPTIONAL)
        text_format(&usage, " [%s]", option->value_name);
    return string_copy(text_terminate(&usage));
}

void options_print_help(const struct option *const *tables)
{
    AUTO_OPTION_LIST struct option_list list = options_list(tables);
    ARRAY_FOR_EACH (option, &list) {
        AUTO_FREE char *usage = option_usage(option);
        const int indent = option->letter ? 0 : (int)strlen("-x, ");
        printf("  %*s%-*s  %s\n", indent, "", HELP_COLUMN - indent, usage, option->help);
    }
}
