/* For any choice of sample fields, rounds and compression, the reader gives back what the writer was given.
 */
#include <unistd.h>

#include "perfdata/encode.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"

#include "unit.h"

enum {
    SEEDS = 200,
    SAMPLES = 100,
    EVENT_ID = 77,
    WORD = sizeof(uint64_t),
    NOISE_WORDS = 1024,
    REGISTERS = 7
};

static uint64_t noise[NOISE_WORDS];

/* SplitMix64. */
static uint64_t draw(uint64_t *seed)
{
    uint64_t value = *seed += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

static struct bytes draw_bytes(uint64_t *seed, size_t size)
{
    return (struct bytes){(const uint8_t *)&noise[draw(seed) % (NOISE_WORDS / 2)], size};
}

static struct bytes draw_items(uint64_t *seed, size_t item_size)
{
    return draw_bytes(seed, draw(seed) % 100 * item_size);
}

static struct register_dump draw_registers(uint64_t *seed)
{
    const size_t size = (size_t)__builtin_popcount(REGISTERS) * WORD;
    return (struct register_dump){PERF_SAMPLE_REGS_ABI_64, REGISTERS, draw_bytes(seed, size)};
}

static struct sample_fields draw_sample(uint64_t seed)
{
    struct sample_fields fields = {.id = EVENT_ID, .mode = draw(&seed) % 2 ? MODE_USER : MODE_KERNEL};
    uint64_t *const words[] = {&fields.ip,
                               &fields.time,
                               &fields.address,
                               &fields.period,
                               &fields.weight,
                               &fields.data_source,
                               &fields.physical_address,
                               &fields.data_page_size,
                               &fields.code_page_size};
    for (size_t at = 0; at < COUNT_OF(words); at++)
        *words[at] = draw(&seed);
    fields.pid = (int32_t)draw(&seed);
    fields.tid = (int32_t)draw(&seed);
    fields.cpu = (int32_t)draw(&seed);
    fields.counters = draw_bytes(&seed, WORD);
    fields.chain = draw_items(&seed, WORD);
    fields.raw = draw_items(&seed, WORD);
    fields.raw.size += sizeof(uint32_t); /* with its size before it, it fills whole words */
    fields.branches = draw_items(&seed, (size_t)3 * WORD);
    fields.user_registers = draw_registers(&seed);
    fields.user_stack = draw_items(&seed, 1);
    fields.interrupt_registers = draw_registers(&seed);
    return fields;
}

static bool same(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static void check_sample(uint64_t type, const struct sample_fields *got, const struct sample_fields *given)
{
    const struct {
        uint64_t field;
        bool agrees;
    } checks[] = {
        {PERF_SAMPLE_IP, got->ip == given->ip},
        {PERF_SAMPLE_TID, got->pid == given->pid && got->tid == given->tid},
        {PERF_SAMPLE_TIME, got->time == given->time},
        {PERF_SAMPLE_ADDR, got->address == given->address},
        {PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER, got->id == given->id},
        {PERF_SAMPLE_CPU, got->cpu == given->cpu},
        {PERF_SAMPLE_PERIOD, got->period == given->period},
        {PERF_SAMPLE_READ, same(got->counters, given->counters)},
        {PERF_SAMPLE_CALLCHAIN, same(got->chain, given->chain)},
        {PERF_SAMPLE_RAW, same(got->raw, given->raw)},
        {PERF_SAMPLE_BRANCH_STACK, same(got->branches, given->branches)},
        {PERF_SAMPLE_REGS_USER, same(got->user_registers.values, given->user_registers.values)},
        {PERF_SAMPLE_STACK_USER, same(got->user_stack, given->user_stack)},
        {PERF_SAMPLE_WEIGHT, got->weight == given->weight},
        {PERF_SAMPLE_DATA_SRC, got->data_source == given->data_source},
        {PERF_SAMPLE_REGS_INTR, same(got->interrupt_registers.values, given->interrupt_registers.values)},
        {PERF_SAMPLE_PHYS_ADDR, got->physical_address == given->physical_address},
        {PERF_SAMPLE_DATA_PAGE_SIZE, got->data_page_size == given->data_page_size},
        {PERF_SAMPLE_CODE_PAGE_SIZE, got->code_page_size == given->code_page_size},
    };
    assert_int_equal(got->mode, given->mode);
    for (size_t at = 0; at < COUNT_OF(checks); at++)
        assert_int_equal(checks[at].agrees ? 0 : type & checks[at].field, 0);
}

static void write_samples(const char *path, uint64_t type, uint64_t seed)
{
    const struct perf_event_attr attr = {
        .sample_type = type,
        .branch_sample_type = draw(&seed) & PERF_SAMPLE_BRANCH_HW_INDEX,
        .sample_regs_user = REGISTERS,
        .sample_regs_intr = REGISTERS,
    };
    struct recording description = {.order = ORDER_HOST, .architecture = "riscv64"};
    struct event *event = recording_add_event(
        &description, (struct bytes){(const uint8_t *)&attr, sizeof attr}, (struct bytes){0});
    recording_add_event_id(&description, event, EVENT_ID);
    event->name = "drawn";
    AUTO_ENCODER struct encoder encoder = {.event = event};
    struct error error;
    struct writer *writer = writer_create(path, &description, (int)(draw(&seed) % 2), &error);
    assert_non_null(writer);
    const uint64_t round_size = draw(&seed) % SAMPLES + 1;
    for (uint64_t at = 0; at < SAMPLES; at++) {
        const struct sample_fields fields = draw_sample(type + at);
        const struct record record = encode_sample(&encoder, &fields);
        assert_true(writer_add(writer, &record, &error));
        assert_true(at % round_size || writer_end_round(writer, &error));
    }
    assert_true(writer_finish(writer, &error));
    writer_destroy(writer);
    recording_deinit(&description);
}

static void read_samples(const char *path, uint64_t type)
{
    struct error error;
    struct notices *notices = notices_create();
    struct reader *reader = reader_open(path, (struct reader_options){0}, notices, &error);
    assert_non_null(reader);
    uint64_t count = 0;
    enum read_result result;
    for (struct batch *batch; (result = reader_read(reader, &batch, &error)) == READ_BATCH;) {
        for (size_t at = 0; at < batch->count; at++) {
            if (batch->records[at].type != PERF_RECORD_SAMPLE)
                continue;
            const struct sample_fields given = draw_sample(type + count++);
            struct sample_fields got;
            assert_true(sample_parse(&batch->records[at], &got));
            check_sample(type, &got, &given);
        }
        reader_release(reader, batch);
    }
    assert_int_equal(result, READ_END);
    assert_int_equal(count, SAMPLES);
    reader_close(reader);
    notices_destroy(notices);
}

static void any_fields_come_back(void **state)
{
    (void)state;
    char folder[] = "/tmp/bough-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO_FREE char *path = string_format("%s/perf.data", folder);
    uint64_t seed = 1;
    for (size_t at = 0; at < NOISE_WORDS; at++)
        noise[at] = draw(&seed);
    for (size_t at = 0; at < SEEDS; at++) {
        /* The two kinds of weight exclude each other. */
        const uint64_t type = draw(&seed) & (PERF_SAMPLE_WEIGHT_STRUCT - 1);
        write_samples(path, type, draw(&seed));
        read_samples(path, type);
        unlink(path);
    }
    rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_fields_come_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
