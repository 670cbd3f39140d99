#include "arch/landing_pads.h"

#include <dwarf.h>

#include "base/sort.h"
#include "base/text.h"

const char *const handler_section_names[] = {
    [SECTION_EH_FRAME] = ".eh_frame",
    [SECTION_EXCEPT_TABLE] = ".gcc_except_table",
    [SECTION_ARM_INDEX] = ".ARM.exidx",
    [SECTION_ARM_TABLE] = ".ARM.extab",
};

enum { FORM_BITS = 0x0f, BASE_BITS = 0x70 };

/* A cursor that knows its address. */
struct reading {
    struct cursor cursor;
    const struct linked_section *section;
    size_t word_size;
};

static struct reading read_at(const struct handler_tables *tables, enum handler_section which,
                              uint64_t address)
{
    const struct linked_section *section = &tables->sections[which];
    struct reading reading = {cursor_over(section->bytes, tables->order), section, tables->word_size};
    cursor_bytes(&reading.cursor, address - section->address);
    return reading;
}

static uint64_t address_of(const struct reading *reading)
{
    return reading->section->address + reading->section->bytes.size - reading->cursor.remaining;
}

static uint64_t read_number(struct reading *reading, unsigned encoding)
{
    struct cursor *cursor = &reading->cursor;
    switch (encoding & FORM_BITS) {
    case DW_EH_PE_absptr:
        return reading->word_size == sizeof(uint64_t) ? cursor_u64(cursor) : cursor_u32(cursor);
    case DW_EH_PE_uleb128:
        return cursor_uleb128(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor->overrun = true;
        return 0;
    }
}

/* 0 is no address, whatever it is relative to. */
static uint64_t read_address(struct reading *reading, unsigned encoding)
{
    const uint64_t base = (encoding & BASE_BITS) == DW_EH_PE_pcrel ? address_of(reading) : 0;
    const uint64_t number = read_number(reading, encoding);
    return number ? base + number : 0;
}

/* Reads the table of call sites in a function's language-specific data. */
static void read_call_sites(struct landing_pads *pads, struct reading *data, uint64_t function, uint64_t size)
{
    struct cursor *cursor = &data->cursor;
    const unsigned base_encoding = cursor_u8(cursor);
    const uint64_t base = base_encoding == DW_EH_PE_omit ? function : read_address(data, base_encoding);
    if (cursor_u8(cursor) != DW_EH_PE_omit)
        cursor_uleb128(cursor); /* where the types are */
    const unsigned encoding = cursor_u8(cursor);
    const uint64_t length = cursor_uleb128(cursor);
    for (uint64_t first = address_of(data), reached = 0; address_of(data) - first < length;) {
        const uint64_t start = read_number(data, encoding);
        const uint64_t end = start + read_number(data, encoding);
        const uint64_t pad = read_number(data, encoding);
        cursor_uleb128(cursor); /* the action */
        if (cursor->overrun || start < reached || end <= start || end > size)
            return;
        reached = end;
        if (pad)
            ARRAY_PUSH(pads, (struct landing_pad){base + pad, function + start, function + end});
    }
}

struct entry_encodings {
    unsigned data; /* DW_EH_PE_omit if the functions have no handlers */
    unsigned code;
};

static struct entry_encodings read_cie(const struct handler_tables *tables, uint64_t address)
{
    static const char WITH_HANDLERS[] = "zPLR";
    struct reading cie = read_at(tables, SECTION_EH_FRAME, address + 2 * sizeof(uint32_t));
    cursor_u8(&cie.cursor); /* the version */
    const char *augmentation = cursor_string(&cie.cursor);
    if (cie.cursor.overrun || !starts_with(augmentation, WITH_HANDLERS))
        return (struct entry_encodings){.data = DW_EH_PE_omit};
    cursor_uleb128(&cie.cursor); /* the factors of code and data, and the return register */
    cursor_sleb128(&cie.cursor);
    cursor_uleb128(&cie.cursor);
    cursor_uleb128(&cie.cursor);               /* the length of the rest */
    read_number(&cie, cursor_u8(&cie.cursor)); /* the personality routine */
    const unsigned data = cursor_u8(&cie.cursor);
    const unsigned code = cursor_u8(&cie.cursor);
    return (struct entry_encodings){cie.cursor.overrun ? DW_EH_PE_omit : data, code};
}

static void read_eh_frame(struct landing_pads *pads, const struct handler_tables *tables)
{
    for (uint64_t next = tables->sections[SECTION_EH_FRAME].address;;) {
        struct reading entry = read_at(tables, SECTION_EH_FRAME, next);
        const uint32_t length = cursor_u32(&entry.cursor);
        const uint64_t body = address_of(&entry);
        const uint32_t back = cursor_u32(&entry.cursor);
        if (entry.cursor.overrun)
            return;
        next = body + length;
        const struct entry_encodings encodings =
            back ? read_cie(tables, body - back) : (struct entry_encodings){.data = DW_EH_PE_omit};
        if (encodings.data == DW_EH_PE_omit)
            continue;
        const uint64_t function = read_address(&entry, encodings.code);
        const uint64_t size = read_number(&entry, encodings.code);
        cursor_uleb128(&entry.cursor); /* the length of the rest */
        struct reading data = read_at(tables, SECTION_EXCEPT_TABLE, read_address(&entry, encodings.data));
        if (!entry.cursor.overrun)
            read_call_sites(pads, &data, function, size);
    }
}

/* A word of Arm's tables with its top bit clear is a distance of 31 bits. Returns 0 for any other. */
static uint64_t read_arm_address(struct reading *reading)
{
    const uint64_t base = address_of(reading);
    const uint32_t word = cursor_u32(&reading->cursor);
    return word >> 31 ? 0 : base + (uint64_t)((int32_t)(word << 1) >> 1);
}

/* Only an entry that names a personality routine has handlers. They follow its unwinding instructions. */
static void read_arm_index(struct landing_pads *pads, const struct handler_tables *tables)
{
    struct reading index = read_at(tables, SECTION_ARM_INDEX, tables->sections[SECTION_ARM_INDEX].address);
    while (index.cursor.remaining && !index.cursor.overrun) {
        const uint64_t function = read_arm_address(&index) & ~UINT64_C(1);
        struct reading entry = read_at(tables, SECTION_ARM_TABLE, read_arm_address(&index));
        if (!read_arm_address(&entry) || entry.cursor.overrun)
            continue;
        cursor_items(&entry.cursor, cursor_u32(&entry.cursor) >> 24, sizeof(uint32_t));
        read_call_sites(pads, &entry, function, UINT32_MAX);
    }
}

static inline bool lies_before(const struct landing_pad *a, const struct landing_pad *b)
{
    return a->address < b->address;
}

DEFINE_SORT(sort_pads, struct landing_pad, lies_before);

struct landing_pads landing_pads_read(const struct handler_tables *tables)
{
    struct landing_pads pads = {0};
    read_eh_frame(&pads, tables);
    read_arm_index(&pads, tables);
    sort_pads(pads.items, pads.count);
    return pads;
}

struct catcher landing_pads_find(const struct landing_pads *pads, uint64_t bias, uint64_t address)
{
    const size_t first = PARTITION_POINT(at, pads->count, pads->items[at].address < address - bias);
    size_t end = first;
    while (end < pads->count && pads->items[end].address == address - bias)
        end++;
    return end > first ? (struct catcher){&pads->items[first], end - first, bias} : (struct catcher){0};
}
