/* What the encoders and the writer make of another architecture's recording, the reader gives back. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfdata/encode.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"

#include "unit.h"

enum { SAMPLE_COUNT = 3000, EVENT_ID = 77, PID = 40, TID = 41 };

static const uint64_t words[] = {0x1000, 0x2000, 1, 0x3000, 0x4000, 2};
static const struct bytes all_words = {(const uint8_t *)words, sizeof words};

static const struct mmap_record program = {
    .pid = PID,
    .tid = TID,
    .mode = MODE_USER,
    .start = 0x1000,
    .size = 0x4000,
    .file_offset = 0x200,
    .build_id = {3, {1, 2, 3}},
    .protection = PROT_READ | PROT_EXEC,
    .path = "/bin/program",
};

static struct event *describe(struct recording *description)
{
    static const struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                       PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                       PERF_SAMPLE_WEIGHT | PERF_SAMPLE_PHYS_ADDR,
        .sample_id_all = true,
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX,
        .sample_regs_user = 0x3f,
    };
    *description = (struct recording){.order = ORDER_HOST, .architecture = "sparc64"};
    struct event *event = recording_add_event(
        description, (struct bytes){(const uint8_t *)&attr, sizeof attr}, (struct bytes){0});
    recording_add_event_id(description, event, EVENT_ID);
    event->name = "emulated";
    return event;
}

static void add(struct writer *writer, struct record record)
{
    struct error error;
    assert_true(writer_add(writer, &record, &error));
}

static void write_recording(const char *path, int compression_level)
{
    struct recording description;
    AUTO_ENCODER struct encoder encoder = {.event = describe(&description), .time = 5, .cpu = 3};
    struct error error;
    struct writer *writer = writer_create(path, &description, compression_level, &error);
    assert_non_null(writer);
    add(writer, encode_fork(&encoder, &(struct task_record){PID, 1, TID, 2, 5}));
    add(writer, encode_comm(&encoder, &(struct comm_record){PID, TID, true, "12345678"}));
    add(writer, encode_mmap(&encoder, &program));
    for (uint64_t at = 0; at < SAMPLE_COUNT; at++) {
        const struct sample_fields fields = {
            .ip = at,
            .time = 10 + at,
            .pid = PID,
            .tid = TID,
            .mode = MODE_USER,
            .chain = all_words,
            .raw = {all_words.data, 12},
            .branches = all_words,
            .user_registers = {PERF_SAMPLE_REGS_ABI_64, 0x3f, all_words},
            .user_stack = {all_words.data, at % 2 * 21},
            .weight = 9,
            .physical_address = ~at,
        };
        add(writer, encode_sample(&encoder, &fields));
        assert_true(at % 1000 || writer_end_round(writer, &error));
    }
    add(writer, encode_exit(&encoder, &(struct task_record){PID, 1, TID, 2, 5}));
    writer_add_build_id(writer, &(struct recorded_file){.path = program.path, MODE_USER, program.build_id});
    assert_true(writer_finish(writer, &error));
    writer_destroy(writer);
    recording_deinit(&description);
}

static void check_words(struct bytes bytes, size_t size)
{
    assert_int_equal(bytes.size, size);
    assert_memory_equal(bytes.data, words, size);
}

static void check_sample(const struct record *record, uint64_t number)
{
    struct sample_fields fields;
    assert_true(sample_parse(record, &fields));
    assert_true(fields.ip == number && fields.time == 10 + number && fields.physical_address == ~number);
    assert_true(fields.id == EVENT_ID && fields.tid == TID && fields.mode == MODE_USER && fields.weight == 9);
    check_words(fields.chain, sizeof words);
    check_words(fields.raw, 12);
    check_words(fields.branches, sizeof words);
    check_words(fields.user_registers.values, sizeof words);
    check_words(fields.user_stack, number % 2 * 21);
}

static void check_side_record(const struct record *record)
{
    struct record_origin origin;
    struct mmap_record map;
    struct comm_record comm;
    struct task_record task;
    assert_true(record_parse_origin(record, &origin) && origin.tid == TID && origin.cpu == 3 &&
                record->time == 5);
    if (record->type == PERF_RECORD_MMAP2) {
        assert_true(record_parse_mmap(record, &map) && build_id_equal(&map.build_id, &program.build_id));
        assert_true(map.start == program.start && map.size == program.size &&
                    map.file_offset == program.file_offset);
        assert_string_equal(map.path, program.path);
    } else if (record->type == PERF_RECORD_COMM) {
        assert_true(record_parse_comm(record, &comm) && comm.exec);
        assert_string_equal(comm.name, "12345678");
    } else {
        assert_true(record_parse_task(record, &task));
        assert_true(task.pid == PID && task.parent_pid == 1 && task.tid == TID && task.parent_tid == 2);
    }
}

static void round_trip(int compression_level)
{
    char path[] = "/tmp/bough-writer-XXXXXX";
    close(mkstemp(path));
    write_recording(path, compression_level);
    struct notices *notices = notices_create();
    struct error error;
    struct reader *reader = reader_open(path, (struct reader_options){0}, notices, &error);
    unlink(path);
    assert_non_null(reader);

    const struct recording *recording = reader_recording(reader);
    assert_string_equal(recording->architecture, "sparc64");
    assert_string_equal(recording->events.items[0]->name, "emulated");
    assert_int_equal(recording->events.items[0]->stored_attr.size, PERF_ATTR_SIZE_VER3);
    assert_true(recording->writer == WRITER_BOUGH && recording->last_sample_time == 9 + SAMPLE_COUNT);
    assert_true(build_id_equal(&recording->files.items[0].build_id, &program.build_id));

    uint64_t samples = 0;
    uint64_t others = 0;
    for (struct batch *batch; reader_read(reader, &batch, &error) == READ_BATCH;
         reader_release(reader, batch)) {
        for (const struct record *record = batch->records; record != batch->records + batch->count;
             record++) {
            if (record->type == PERF_RECORD_SAMPLE) {
                check_sample(record, samples++);
            } else if (record->type < RECORD_HEADER_ATTR) {
                check_side_record(record);
                others++;
            }
        }
    }
    assert_int_equal(samples, SAMPLE_COUNT);
    assert_int_equal(others, 4);
    assert_null(notices_take(notices));
    reader_close(reader);
    notices_destroy(notices);
}

static void plain_round_trip(void **state)
{
    (void)state;
    round_trip(0);
}

static void compressed_round_trip(void **state)
{
    (void)state;
    round_trip(1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_round_trip),
        cmocka_unit_test(compressed_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
