#include "record/import/ini_file.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/directory.h"
#include "base/file.h"
#include "image/lines.h"
#include "library/inih.h"

/* Snapshots are often made on Windows, where a name's case does not count and \ divides folders. */
static char *spell_as_stored(const char *folder, const char *name)
{
    char *path = string_copy(folder);
    AUTO_FREE char *parts = string_copy(name);
    char *rest = parts;
    for (const char *part; (part = strsep(&rest, "/\\"));) {
        AUTO_STRING_LIST struct string_list listing = directory_list(path);
        const char *stored = part;
        ARRAY_FOR_EACH (item, &listing)
            if (strcmp(*item, part) == 0 || (stored == part && strcasecmp(*item, part) == 0))
                stored = *item;
        char *longer = string_format("%s/%s", path, stored);
        free(path);
        path = longer;
    }
    return path;
}

const char *ini_folder_resolve(struct ini_folder *folder, const char *name, struct error *error)
{
    AUTO_FREE char *joined = *name == '/' ? string_copy(name) : spell_as_stored(folder->path, name);
    AUTO_FREE char *real = realpath(joined, NULL);
    if (!real) {
        fail_with_errno(error, "cannot open %s", joined);
        return NULL;
    }
    const size_t length = strlen(folder->path);
    if (length > 1 && (strncmp(real, folder->path, length) != 0 || real[length] != '/')) {
        fail(error, "'%s' leads outside the snapshot's folder %s; copy the file into it", name, folder->path);
        return NULL;
    }
    return arena_copy_string(&folder->arena, real);
}

struct reading {
    struct ini_folder *folder;
    struct lines lines;
    size_t line;
    const char *fault; /* of the line at which the reading stopped */
    ARRAY(struct ini_entry) entries;
};

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* Without blanks or quotes at its ends. */
static const char *copy_trimmed(struct ini_folder *folder, const char *string, size_t length)
{
    for (; length && is_blank(*string); length--)
        string++;
    while (length && is_blank(string[length - 1]))
        length--;
    for (; length && is_quote(*string); length--)
        string++;
    while (length && is_quote(string[length - 1]))
        length--;
    return arena_copy(&folder->arena, string, length);
}

static bool ends_within_quotes(const char *line, size_t length)
{
    const char *value = line + strcspn(line, "=");
    value += strspn(value, "= \t");
    const char *end = line + length;
    return value < end && is_quote(*value) && !memchr(value + 1, *value, (size_t)(end - value - 1));
}

/* Drops indentation, which inih would take for the rest of the value before. As for OpenCSD, any # or ;
 * starts a comment. */
static char *give_line(char *to, int size, void *state)
{
    struct reading *reading = state;
    char *line = lines_next(&reading->lines);
    if (!line)
        return NULL;
    reading->line++;
    line = skip_blanks(line);
    const bool is_prose = strncasecmp(line, "description", strlen("description")) == 0;
    const size_t length = is_prose ? 0 : strcspn(line, "#;");
    if (length + sizeof "\r\n" > (size_t)size)
        reading->fault = "the line is too long";
    else if (line[length] && ends_within_quotes(line, length))
        reading->fault = "a # or ; starts a comment even within quotes, so no name can hold one";
    if (reading->fault)
        return NULL;
    memcpy(mempcpy(to, line, length), "\n", sizeof "\n");
    return to;
}

static int take_entry(void *state, const char *section, const char *key, const char *value)
{
    struct reading *reading = state;
    ARRAY_PUSH(&reading->entries, (struct ini_entry){copy_trimmed(reading->folder, section, strlen(section)),
                                                     copy_trimmed(reading->folder, key, strlen(key)),
                                                     copy_trimmed(reading->folder, value, strlen(value))});
    return 1;
}

/* inih divides a line at a colon too, so the brackets of `PC(size:64)=0` have to go first. */
static void blank_suffixes(struct text *contents)
{
    bool in_key = true;
    bool in_suffix = false;
    ARRAY_FOR_EACH (character, contents) {
        in_key = *character == '\n' || (in_key && *character != '=' && *character != '[');
        in_suffix = in_key && *character != '\n' && (in_suffix || *character == '(');
        if (in_suffix)
            *character = ' ';
    }
}

bool ini_read(struct ini_folder *folder, const char *name, struct ini *ini, struct error *error)
{
    const char *path = ini_folder_resolve(folder, name, error);
    AUTO_TEXT struct text contents = {0};
    if (!path || !file_read(path, &contents, error))
        return false;
    struct reading reading = {.folder = folder, .lines = lines_over(&contents)};
    blank_suffixes(&contents);
    const int bad_line = ini_parse_stream(give_line, &reading, take_entry, &reading);
    *ini = (struct ini){.path = path, .count = reading.entries.count};
    if (ini->count)
        ini->items = arena_copy(&folder->arena, reading.entries.items, ini->count * sizeof *ini->items);
    ARRAY_FREE(&reading.entries);
    if (bad_line)
        return fail(error, "%s:%d: expected [SECTION] or KEY=VALUE", path, bad_line);
    return !reading.fault || fail(error, "%s:%zu: %s", path, reading.line, reading.fault);
}

const char *ini_find(const struct ini *ini, const char *section, const char *key)
{
    ARRAY_FOR_EACH (entry, ini)
        if (strcasecmp(entry->section, section) == 0 && strcasecmp(entry->key, key) == 0)
            return entry->value;
    return NULL;
}

const char *ini_require(const struct ini *ini, const char *section, const char *key, struct error *error)
{
    const char *value = ini_find(ini, section, key);
    if (!value)
        fail(error, "%s: [%s] has no %s", ini->path, section, key);
    return value;
}

bool ini_number(const struct ini *ini, const char *section, const char *key, bool required, uint64_t *number,
                struct error *error)
{
    const char *value = required ? ini_require(ini, section, key, error) : ini_find(ini, section, key);
    if (!value)
        return !required;
    char *end;
    errno = 0;
    *number = strtoull(value, &end, strncasecmp(value, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*value) || *end || errno)
        return fail(error, "%s: %s in [%s] is '%s', which is no number", ini->path, key, section, value);
    return true;
}

const char *ini_list_next(struct ini_folder *folder, const char **list)
{
    *list += strspn(*list, ", \t");
    const char *item = *list;
    const size_t length = strcspn(item, ",");
    *list += length;
    return length ? copy_trimmed(folder, item, length) : NULL;
}
