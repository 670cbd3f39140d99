#include "perfdata/record.h"
#include "perfdata/format.h"

#include <sys/mman.h>

enum { PADDED_BUILD_ID_SIZE = 24 };

struct cursor record_body(const struct record *record, enum byte_order order)
{
    return cursor_over((struct bytes){record->data + RECORD_HEADER_SIZE, record->size - RECORD_HEADER_SIZE},
                       order);
}

static struct cursor body_of(const struct record *record)
{
    return record_body(record, record->event->order);
}

static enum cpu_mode mode_of(const struct record *record)
{
    return (enum cpu_mode)(record->misc & PERF_RECORD_MISC_CPUMODE_MASK);
}

static int32_t take_id(struct cursor *cursor)
{
    return (int32_t)cursor_u32(cursor);
}

bool record_parse_origin(const struct record *record, struct record_origin *origin)
{
    *origin = (struct record_origin){-1, -1, -1};
    const size_t size = record->event->layout.trailer_size;
    struct cursor cursor = body_of(record);
    if (!size || cursor.remaining < size)
        return !size;
    cursor_bytes(&cursor, cursor.remaining - size);

    const uint64_t type = record->event->attr.sample_type;
    if (type & PERF_SAMPLE_TID) {
        origin->pid = take_id(&cursor);
        origin->tid = take_id(&cursor);
    }
    const uint64_t skipped = type & (PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
    cursor_bytes(&cursor, size_of_words(skipped));
    if (type & PERF_SAMPLE_CPU)
        origin->cpu = take_id(&cursor);
    return true;
}

static void take_file_identity(struct cursor *cursor, uint16_t misc, struct mmap_record *mmap)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const size_t size = cursor_u8(cursor);
        cursor_bytes(cursor, 3);
        const struct bytes id = cursor_bytes(cursor, BUILD_ID_CAPACITY);
        mmap->build_id = build_id_from((struct bytes){id.data, MIN(size, id.size)});
        return;
    }
    mmap->device_major = cursor_u32(cursor);
    mmap->device_minor = cursor_u32(cursor);
    mmap->inode = cursor_u64(cursor);
    mmap->inode_generation = cursor_u64(cursor);
}

bool record_parse_mmap(const struct record *record, struct mmap_record *mmap)
{
    struct cursor cursor = body_of(record);
    *mmap = (struct mmap_record){.mode = mode_of(record), .time = record->time};
    mmap->pid = take_id(&cursor);
    mmap->tid = take_id(&cursor);
    mmap->start = cursor_u64(&cursor);
    mmap->size = cursor_u64(&cursor);
    mmap->file_offset = cursor_u64(&cursor);
    if (record->type == PERF_RECORD_MMAP2) {
        take_file_identity(&cursor, record->misc, mmap);
        mmap->protection = cursor_u32(&cursor);
        mmap->flags = cursor_u32(&cursor);
    } else {
        mmap->protection = record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;
    }
    mmap->path = cursor_string(&cursor);
    return !cursor.overrun;
}

bool record_parse_comm(const struct record *record, struct comm_record *comm)
{
    struct cursor cursor = body_of(record);
    comm->pid = take_id(&cursor);
    comm->tid = take_id(&cursor);
    comm->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    comm->name = cursor_string(&cursor);
    return !cursor.overrun;
}

bool record_parse_task(const struct record *record, struct task_record *task)
{
    struct cursor cursor = body_of(record);
    task->pid = take_id(&cursor);
    task->parent_pid = take_id(&cursor);
    task->tid = take_id(&cursor);
    task->parent_tid = take_id(&cursor);
    task->time = cursor_u64(&cursor);
    return !cursor.overrun;
}

bool record_parse_ksymbol(const struct record *record, struct ksymbol_record *ksymbol)
{
    struct cursor cursor = body_of(record);
    ksymbol->address = cursor_u64(&cursor);
    ksymbol->size = cursor_u32(&cursor);
    cursor_u16(&cursor); /* its kind */
    ksymbol->removed = cursor_u16(&cursor) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    ksymbol->name = cursor_string(&cursor);
    return !cursor.overrun;
}

bool record_parse_deferred_chain(const struct record *record, struct deferred_chain_record *deferred)
{
    struct cursor cursor = body_of(record);
    deferred->cookie = cursor_u64(&cursor);
    deferred->chain = cursor_items(&cursor, cursor_u64(&cursor), sizeof(uint64_t));
    return !cursor.overrun;
}

bool record_parse_build_id(const struct record *record, enum byte_order order, struct recorded_file *file)
{
    struct cursor cursor = record_body(record, order);
    take_id(&cursor); /* of the machine, which is the host unless the mode says otherwise */
    const struct bytes id = cursor_bytes(&cursor, PADDED_BUILD_ID_SIZE);
    const char *path = cursor_string(&cursor);
    if (cursor.overrun)
        return false;
    const size_t size = record->misc & MISC_BUILD_ID_SIZE ? id.data[BUILD_ID_CAPACITY] : BUILD_ID_CAPACITY;
    *file = (struct recorded_file){
        .path = path,
        .mode = mode_of(record),
        .build_id = build_id_from((struct bytes){id.data, MIN(size, BUILD_ID_CAPACITY)}),
    };
    return true;
}
