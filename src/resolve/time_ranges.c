#include "resolve/time_ranges.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"

static bool skip(const char **text, const char *expected)
{
    const bool found = starts_with(*text, expected);
    if (found)
        *text += strlen(expected);
    return found;
}

/* Leaves `time` alone where no number stands. A double could not hold nanoseconds since 1970. */
static bool parse_seconds(const char **text, uint64_t *time)
{
    if (!isdigit((unsigned char)**text))
        return true;
    char *end;
    const uint64_t seconds = strtoull(*text, &end, 10);
    *text = end;
    *time = seconds * SECOND;
    if (skip(text, "."))
        for (uint64_t scale = SECOND / 10; scale && isdigit((unsigned char)**text); scale /= 10)
            *time += scale * (uint64_t)(*(*text)++ - '0');
    return seconds < UINT64_MAX / SECOND;
}

static bool parse_absolute(const char **text, struct time_range *range)
{
    const char *start = *text;
    *range = (struct time_range){0, UINT64_MAX};
    return parse_seconds(text, &range->first) && (!skip(text, ",") || parse_seconds(text, &range->last)) &&
           *text != start && (!**text || **text == ' ');
}

static bool parse_number(const char **text, double *number)
{
    char *end;
    *number = strtod(*text, &end);
    const bool found = end != *text;
    *text = end;
    return found;
}

static bool parse_share(const char **text, const struct recording *recording, struct time_range *range)
{
    double from;
    double to;
    if (!parse_number(text, &from) || !skip(text, "%"))
        return false;
    if (skip(text, "-")) {
        if (!parse_number(text, &to) || !skip(text, "%"))
            return false;
    } else {
        double slice = 1;
        if (skip(text, "/") && !parse_number(text, &slice))
            return false;
        to = from * slice;
        from *= slice - 1;
    }
    if (!(0 <= from && from < to && to <= 100))
        return false;

    /* Each slice but the last stops short of the next, so that no sample is in two. */
    const double percent = (double)(recording->last_sample_time - recording->first_sample_time) / 100;
    range->first = recording->first_sample_time + (uint64_t)llround(from * percent);
    range->last = to < 100 ? recording->first_sample_time + (uint64_t)llround(to * percent) - 1
                           : recording->last_sample_time;
    return !**text || skip(text, ",");
}

bool time_ranges_parse(const char *text, const struct recording *recording, struct time_ranges *ranges,
                       struct error *error)
{
    const bool shares = strchr(text, '%');
    if (shares && !recording->last_sample_time)
        return fail(error, "%s does not say when its samples begin and end; give seconds", recording->path);
    for (const char *rest = text; *(rest += strspn(rest, " "));) {
        struct time_range range;
        if (!(shares ? parse_share(&rest, recording, &range) : parse_absolute(&rest, &range)))
            return fail(error, "'%s' is not like 12.5,13.25 or 10%%/2 or 0%%-10%%", text);
        if (!shares && range.last < range.first)
            return fail(error, "'%s' ends before it starts", text);
        ARRAY_PUSH(ranges, range);
    }
    return true;
}
