#include "view/export/stacks.h"

#include "base/utf8.h"

void export_notice_emptiness(const struct export_request *request)
{
    notice(request->notices, "%s has no samples%s, so the output is empty",
           session_recording(request->session)->path,
           request->event || (request->filter && !filter_is_empty(request->filter)) ? " that match" : "");
}

bool export_read_tree(const struct export_request *request, struct call_tree_options options,
                      struct call_tree *tree, struct error *error)
{
    if (!export_find_event(request, &options.event, error) ||
        !call_tree_read(tree, request->session, request->filter, &options, error))
        return false;
    if (!tree->stacks.count)
        export_notice_emptiness(request);
    return true;
}

const char *export_period_unit(const struct event *event)
{
    return event_is_clock(&event->attr) ? "nanoseconds" : "count";
}

void export_valid_text(struct text *text, const char *string)
{
    size_t plain = 0;
    while (string[plain] && (uint8_t)string[plain] < 0x80)
        plain++;
    text_append(text, string, plain);
    for (string += plain; *string;) {
        const size_t size = utf8_character_size(string);
        if (size)
            text_append(text, string, size);
        else
            text_string(text, UTF8_REPLACEMENT);
        string += MAX(size, 1);
    }
}

struct export_binaries export_binaries_of(const struct call_tree *tree)
{
    size_t limit = 0;
    ARRAY_FOR_EACH (frame, &tree->frames)
        limit = MAX(limit, frame->image ? frame->image->index + 1 : 0);
    AUTO_FREE const struct image **used = NEW_ARRAY(const struct image *, limit);
    ARRAY_FOR_EACH (frame, &tree->frames)
        if (frame->image)
            used[frame->image->index] = frame->image;

    struct export_binaries binaries = {.numbers = NEW_ARRAY(uint32_t, limit)};
    for (size_t at = 0; at < limit; at++) {
        binaries.numbers[at] = (uint32_t)binaries.images.count;
        if (used[at])
            ARRAY_PUSH(&binaries.images, used[at]);
    }
    return binaries;
}

void export_binaries_deinit(struct export_binaries *binaries)
{
    ARRAY_FREE(&binaries->images);
    free(binaries->numbers);
}
