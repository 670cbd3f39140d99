/* The details of perf's text that several views share, or that changed between its releases. */
#pragma once

#include <inttypes.h>

#include "base/text.h"
#include "perfdata/recording.h"

/* The release whose text to print: that of the perf that made the recording, so that a user's scripts see
 * what they saw before. Recordings of other writers get the newest. */
static inline unsigned layout_release(const struct recording *recording)
{
    return recording->writer == WRITER_PERF && recording->perf_release ? recording->perf_release
                                                                       : PERF_RELEASE(7, 3);
}

/* Such as "4K", or "999 ". */
static inline void layout_rough_count(struct text *output, uint64_t count)
{
    const char *unit = " KMG";
    for (; count > 1000 && unit[1]; unit++)
        count /= 1000;
    text_format(output, "%" PRIu64 "%c", count, *unit);
}

/* What headings call the group of this leader. */
static inline const char *layout_group_name(const struct event *leader)
{
    return leader->group_name && strcmp(leader->group_name, "{anon_group}") != 0 ? leader->group_name
                                                                                 : "anon group";
}

/* Appends spaces until the text is `end` bytes long. */
static inline void layout_pad_to(struct text *output, size_t end)
{
    if (output->count < end)
        text_repeat(output, ' ', end - output->count);
}
