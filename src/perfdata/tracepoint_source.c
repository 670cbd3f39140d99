#include "perfdata/tracepoint_source.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/text.h"

#define MODIFIERS "#-0123456789.*hlLzZ"

enum { WIDEST_CONVERSION = 999 };

/* Returns the place behind the string or character constant that starts at `quote`, or NULL. */
static const char *skip_quoted(const char *quote)
{
    for (const char *at = quote + 1; *at; at++) {
        if (*at == *quote)
            return at + 1;
        at += at[0] == '\\' && at[1];
    }
    return NULL;
}

/* Returns the comma or the end of the text that ends the expression at `at`, or NULL. */
static const char *skip_expression(const char *at)
{
    for (int depth = 0; at && *at && (depth || *at != ',');) {
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        at = *at == '"' || *at == '\'' ? skip_quoted(at) : at + 1;
    }
    return at;
}

static char unescape(char letter)
{
    switch (letter) {
    case 'n':
        return '\n';
    case 't':
        return '\t';
    case 'r':
        return '\r';
    default:
        return letter;
    }
}

static const char *take_literal(const char **format, struct arena *arena)
{
    AUTO_TEXT struct text literal = {0};
    const char *at = *format;
    for (; *at && (at[0] != '%' || at[1] == '%'); at++) {
        if ((at[0] == '\\' && at[1]) || at[0] == '%')
            text_character(&literal, unescape(*++at));
        else
            text_character(&literal, *at);
    }
    *format = at;
    return arena_copy(arena, literal.items, literal.count);
}

static bool take_conversion(const char **format, struct arena *arena, struct source_piece *piece)
{
    const char *start = *format;
    const char *end = start + 1 + strspn(start + 1, MODIFIERS);
    if (!*end || !strchr("diuxXosp", *end))
        return false;
    /* The kernel's %p takes all the letters and digits behind it. */
    if (*end++ == 'p')
        while (isalnum((unsigned char)*end))
            end++;
    piece->conversion = arena_copy(arena, start, (size_t)(end - start));
    piece->argument_count = 1;
    for (const char *at = start; at < end; at++)
        piece->argument_count += *at == '*';
    *format = end;
    return true;
}

static bool take_arguments(const char **arguments, struct arena *arena, struct source_piece *piece)
{
    const char *end = *arguments;
    for (size_t left = piece->argument_count; end && left; left--)
        end = *end == ',' ? skip_expression(end + 1) : NULL;
    if (!end)
        return false;
    piece->arguments = arena_copy(arena, *arguments, (size_t)(end - *arguments));
    *arguments = end;
    return true;
}

bool tracepoint_source_split(const char *source, struct arena *arena, struct source_pieces *pieces)
{
    source += strspn(source, " ");
    const char *arguments = *source == '"' ? skip_quoted(source) : NULL;
    if (!arguments)
        return false;
    const char *format = arena_copy(arena, source + 1, (size_t)(arguments - source - 2));
    size_t most = 1;
    for (const char *at = format; *at; at++)
        most += *at == '%';
    *pieces = (struct source_pieces){.items = arena_allocate(arena, most * sizeof *pieces->items)};
    for (;;) {
        struct source_piece *piece = &pieces->items[pieces->count++];
        piece->literal = take_literal(&format, arena);
        if (!*format)
            return !arguments[strspn(arguments, " \n")];
        if (!take_conversion(&format, arena, piece) || !take_arguments(&arguments, arena, piece))
            return false;
    }
}

bool tracepoint_source_pads_little(const char *format)
{
    for (const char *at = format; (at = strchr(at, '%')); at += *at == '%') {
        for (const char *end = at + 1 + strspn(at + 1, MODIFIERS); ++at < end;) {
            if (*at == '*' && at[1] != 'p' && !(at[-1] == '.' && at[1] == 's'))
                return false;
            if (isdigit((unsigned char)*at) && strtoul(at, NULL, 10) > WIDEST_CONVERSION)
                return false;
        }
    }
    return true;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Returns the first place from `at` on where `name` is a whole word of `text`, or NULL. */
static const char *find_word(const char *text, const char *at, const char *name)
{
    const size_t length = strlen(name);
    for (; length && (at = strstr(at, name)); at++)
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[length]))
            return at;
    return NULL;
}

bool tracepoint_source_mentions(const char *expressions, const char *name)
{
    return find_word(expressions, expressions, name);
}

static size_t size_of_field(const char *name, const char *fields)
{
    for (const char *at = fields; (at = find_word(fields, at, name)); at++) {
        const char *end = at + strlen(name);
        const char *size = strstr(end, "\tsize:");
        if (size && (*end == ';' || *end == '['))
            return strtoul(size + strlen("\tsize:"), NULL, 10);
    }
    return 0;
}

/* 0 if it is not known. */
static size_t size_of(const char *operand, const char *fields, size_t long_size)
{
    const struct {
        const char *pattern;
        size_t size;
    } types[] = {
        {"?(__)[su]8", 1},
        {"?(__)[su]16", 2},
        {"?(__)[su]32", 4},
        {"?(__)[su]64", 8},
        {"?(unsigned )char", 1},
        {"?(unsigned )short", 2},
        {"?(unsigned )int", 4},
        {"?(unsigned )long", long_size},
        {"?(unsigned )long long", 8},
    };
    if (starts_with(operand, "REC->"))
        return size_of_field(operand + strlen("REC->"), fields);
    for (size_t at = 0; at < COUNT_OF(types); at++)
        if (fnmatch(types[at].pattern, operand, FNM_EXTMATCH) == 0)
            return types[at].size;
    return 0;
}

/* Returns the place behind the word, the quoted text or the single character at `at`. */
static const char *skip_token(const char *at)
{
    const char *end = *at == '"' || *at == '\'' ? skip_quoted(at) : at;
    while (end && is_word_character(*at) && is_word_character(*end))
        end++;
    return end && end > at ? end : at + 1;
}

char *tracepoint_source_fold_sizes(const char *source, const char *fields, size_t long_size)
{
    AUTO_TEXT struct text folded = {0};
    for (const char *at = source, *end; *at; at = end) {
        end = skip_token(at);
        if ((size_t)(end - at) != strlen("sizeof") || !starts_with(at, "sizeof")) {
            text_append(&folded, at, (size_t)(end - at));
            continue;
        }
        char operand[128];
        int length = 0;
        sscanf(end, " ( %127[^)])%n", operand, &length);
        const size_t size = length ? size_of(operand, fields, long_size) : 0;
        if (!size)
            return NULL;
        text_format(&folded, " %zu ", size);
        end += length;
    }
    text_terminate(&folded);
    return string_copy(folded.items);
}
