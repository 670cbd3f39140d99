#include "record/import/trace_survey.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/sort.h"
#include "base/table.h"
#include "image/memory_dump.h"
#include "trace/decoder.h"

enum { LONGEST_SKIP = 512 }; /* bytes that did not run, within one function */

/* Instructions that ran one after the other. */
struct run {
    uint64_t key; /* the offset in the file */
    uint64_t end;
    enum arm_set set;
    bool is_entry; /* a call or an exception led here */
};

DEFINE_TABLE(run_table, struct run, word_key_hash, word_keys_equal);

struct surveyed_dump {
    const char *key;       /* the path */
    struct elf_file *file; /* NULL if it cannot be read */
    uint64_t address;      /* of the file's start, where it was first mapped */
    struct run_table runs;
};

DEFINE_TABLE(surveyed_dump_table, struct surveyed_dump, string_key_hash, string_keys_equal);

struct trace_survey {
    struct trace_memory memory;
    struct trace_decoder *decoder;
    struct surveyed_dump_table dumps;
    const struct snapshot_source *source;
    ARRAY(size_t) source_dumps; /* for each of the source's, its index in `dumps` */
};

/* Returns NULL where no dump is. Otherwise sets the offset in its file, and where the dump ends there. */
static struct surveyed_dump *find_dump(struct trace_survey *survey, uint64_t address, uint64_t *offset,
                                       uint64_t *end)
{
    for (size_t at = 0; at < survey->source->memory.count; at++) {
        const struct memory_dump *part = &survey->source->memory.items[at];
        struct surveyed_dump *dump = &survey->dumps.items[survey->source_dumps.items[at]];
        if (dump->file && address - part->address < part->size) {
            *offset = address - part->address + part->file_offset;
            *end = part->file_offset + part->size;
            return dump;
        }
    }
    return NULL;
}

static uint64_t name_space(struct trace_memory *memory, const struct trace_context *context)
{
    (void)context;
    return (uintptr_t)CONTAINER_OF(memory, struct trace_survey, memory)->source;
}

static struct bytes find_code(struct trace_memory *memory, uint64_t space, uint64_t address)
{
    (void)space;
    uint64_t offset, end;
    const struct surveyed_dump *dump =
        find_dump(CONTAINER_OF(memory, struct trace_survey, memory), address, &offset, &end);
    return dump ? elf_file_bytes(dump->file, offset, end - offset) : (struct bytes){0};
}

struct trace_survey *trace_survey_create(void)
{
    struct trace_survey *survey = NEW(struct trace_survey);
    survey->memory = (struct trace_memory){.space = name_space, .code = find_code};
    survey->decoder = trace_decoder_create(ENGINE_BEST);
    return survey;
}

void trace_survey_destroy(struct trace_survey *survey)
{
    trace_decoder_destroy(survey->decoder);
    ARRAY_FOR_EACH (dump, &survey->dumps) {
        elf_file_close(dump->file);
        run_table_deinit(&dump->runs);
    }
    surveyed_dump_table_deinit(&survey->dumps);
    ARRAY_FREE(&survey->source_dumps);
    free(survey);
}

static size_t open_dump(struct trace_survey *survey, const struct memory_dump *part)
{
    bool added;
    struct surveyed_dump *dump = surveyed_dump_table_intern(&survey->dumps, &part->path, &added);
    if (added) {
        struct error ignored;
        AUTO_CLOSE const int descriptor = file_open_regular(part->path, &ignored);
        dump->file = descriptor < 0 ? NULL : memory_dump_open(descriptor, NULL, &ignored);
        dump->address = part->address >= part->file_offset ? part->address - part->file_offset : 0;
    }
    return (size_t)(dump - survey->dumps.items);
}

static void note_range(struct trace_survey *survey, const struct trace_element *range, bool is_entry)
{
    uint64_t offset, end;
    struct surveyed_dump *dump = find_dump(survey, range->range.start, &offset, &end);
    if (!dump)
        return;
    struct run *run = run_table_intern(&dump->runs, &offset, NULL);
    *run = (struct run){offset, MAX(run->end, MIN(offset + range->range.size, end)), range->set,
                        run->is_entry || is_entry};
}

static bool enters_function(const struct trace_element *element)
{
    return element->kind == ELEMENT_EXCEPTION ||
           (element->taken && instruction_is_call(&(struct instruction){.kind = element->last_kind}));
}

void trace_survey_add(struct trace_survey *survey, const struct snapshot_source *source, struct bytes trace)
{
    survey->source = source;
    survey->source_dumps.count = 0;
    ARRAY_FOR_EACH (part, &source->memory)
        ARRAY_PUSH(&survey->source_dumps, open_dump(survey, part));
    if (!trace_decoder_start(survey->decoder, &source->unit, trace, &survey->memory, &(struct error){0}))
        return;
    bool is_entry = false;
    for (struct trace_batch batch; (batch = trace_decoder_next(survey->decoder)).count;) {
        ARRAY_FOR_EACH (element, &batch) {
            if (element->kind == ELEMENT_RANGE)
                note_range(survey, element, is_entry);
            if (element->kind != ELEMENT_CONTEXT && element->kind != ELEMENT_TIMESTAMP)
                is_entry = enters_function(element);
        }
    }
}

static inline bool starts_before(const struct run *a, const struct run *b)
{
    return a->key < b->key;
}

DEFINE_SORT(sort_runs, struct run, starts_before);

/* Whether the run is more of the function, with whole instructions between them. Data in T32 code may not be.
 */
static bool continues(const struct elf_file *file, const struct dump_function *function,
                      const struct run *run)
{
    if (run->is_entry || run->set != function->set || run->key > function->end + LONGEST_SKIP)
        return false;
    struct decoder decoder = arm_decoder(run->set);
    struct instruction instruction;
    uint64_t offset = MIN(function->end, run->key);
    while (offset < run->key && instruction_decode(&decoder, elf_file_bytes(file, offset, run->key - offset),
                                                   offset, &instruction))
        offset += instruction.length;
    return offset == run->key;
}

static void write_dump(struct surveyed_dump *dump, struct text *output)
{
    ARRAY(struct dump_function) functions = {0};
    sort_runs(dump->runs.items, dump->runs.count);
    ARRAY_FOR_EACH (run, &dump->runs) {
        struct dump_function *last = functions.count ? &ARRAY_LAST(&functions) : NULL;
        if (last && continues(dump->file, last, run)) {
            last->end = MAX(last->end, run->end);
            continue;
        }
        const uint64_t end = last ? MAX(last->end, run->end) : run->end;
        if (last)
            last->end = MIN(last->end, run->key);
        ARRAY_PUSH(&functions, (struct dump_function){run->key, end, run->set});
    }
    if (functions.count)
        memory_dump_put_symbols(output, &dump->file->build_id, dump->address, functions.items,
                                functions.count);
    ARRAY_FREE(&functions);
}

void trace_survey_write(struct trace_survey *survey, struct text *output)
{
    ARRAY_FOR_EACH (dump, &survey->dumps)
        write_dump(dump, output);
}
