#include "perfdata/event_names.h"
#include "resolve/truncation.h"
#include "view/page/data.h"

static void add_events(struct text *json, const struct recording *recording)
{
    json_open(json_key(json, "events"), '[');
    ARRAY_FOR_EACH (event, &recording->events) {
        json_open(json, '{');
        json_add_string(json_key(json, "name"), (*event)->name);
        json_add_unsigned(json_key(json, "isClock"), event_is_clock(&(*event)->attr));
        text_character(json, '}');
    }
    text_character(json, ']');
}

static void add_threads(struct text *json, const struct sliced_profile *profile)
{
    json_open(json_key(json, "threads"), '[');
    ARRAY_FOR_EACH (thread, &profile->threads) {
        json_open(json, '{');
        json_add_string(json_key(json, "name"), thread->name);
        text_signed(json_key(json, "pid"), (int32_t)(thread->key >> 32), 0);
        text_signed(json_key(json, "tid"), (int32_t)thread->key, 0);
        text_character(json, '}');
    }
    text_character(json, ']');
}

/* In nanoseconds. The first slice starts `lead` before the first sample. */
static void add_time(struct text *json, const struct slicing *slicing)
{
    const size_t count = slicing_count(slicing);
    const uint64_t length = (uint64_t)1 << slicing->shift;
    json_open(json_key(json, "time"), '{');
    json_add_unsigned(json_key(json, "sliceCount"), count);
    json_add_unsigned(json_key(json, "sliceLength"), length);
    json_add_unsigned(json_key(json, "lead"), slicing->first_time % length);
    json_add_unsigned(json_key(json, "duration"), count ? slicing->last_time - slicing->first_time : 0);
    text_character(json, '}');
}

static const char *kind_of(const struct tree_frame *frame)
{
    if (!frame->has_symbol)
        return "unknown";
    return frame->kind == CODE_KERNEL ? "kernel" : frame->kind == CODE_JIT ? "jit" : "user";
}

/* Each is [name, image, kind, inlined]. */
static void add_functions(struct text *json, const struct call_tree *tree)
{
    json_open(json_key(json, "functions"), '[');
    ARRAY_FOR_EACH (frame, &tree->frames) {
        const struct image *image = frame->image;
        const bool is_truncation =
            image && image->kind == IMAGE_KSYMBOL && strcmp(image->path, TRUNCATION_NAME) == 0;
        json_open(json, '[');
        json_add_string(json, frame->name);
        json_add_string(json, frame->kind == CODE_JIT   ? "[JIT]"
                              : image && !is_truncation ? image->short_name
                                                        : "");
        json_add_string(json, is_truncation ? "truncated" : kind_of(frame));
        json_add_unsigned(json, frame->inlined);
        text_character(json, ']');
    }
    text_character(json, ']');
}

/* For each: how many steps it shares with the one before, how many follow, and those. */
static void add_stacks(struct text *json, const struct sliced_profile *profile)
{
    json_open(json_key(json, "stacks"), '[');
    const struct tree_node *nodes = profile->tree.nodes.items;
    struct step_list own = {0}; /* innermost first */
    uint32_t before = 0;
    ARRAY_FOR_EACH (stack, &profile->stacks) {
        for (uint32_t node = *stack; node != before;) { /* a parent comes before its children */
            if (node < before) {
                before = nodes[before].parent;
            } else {
                ARRAY_PUSH(&own, nodes[node].label);
                node = nodes[node].parent;
            }
        }
        json_add_unsigned(json, nodes[before].depth);
        json_add_unsigned(json, own.count);
        while (own.count)
            json_add_unsigned(json, own.items[--own.count]);
        before = *stack;
    }
    ARRAY_FREE(&own);
    text_character(json, ']');
}

/* Six numbers for each: how far its stack is from the one before, event, thread, slice, samples, period. */
static void add_cells(struct text *json, const struct sliced_profile *profile)
{
    const uint64_t first_slice = profile->slicing.first_time >> profile->slicing.shift;
    uint32_t stack = 0;
    json_open(json_key(json, "cells"), '[');
    ARRAY_FOR_EACH (cell, &profile->cells) {
        json_add_unsigned(json, cell->key.stack - stack);
        json_add_unsigned(json, cell->key.event);
        json_add_unsigned(json, cell->key.thread);
        json_add_unsigned(json, cell->key.slice - first_slice);
        json_add_unsigned(json, cell->sum.samples);
        json_add_unsigned(json, cell->sum.period);
        stack = cell->key.stack;
    }
    text_character(json, ']');
}

void page_add_stacks(struct text *json, const struct sliced_profile *profile,
                     const struct recording *recording)
{
    add_events(json, recording);
    add_threads(json, profile);
    add_time(json, &profile->slicing);
    add_functions(json, &profile->tree);
    add_stacks(json, profile);
    add_cells(json, profile);
}
