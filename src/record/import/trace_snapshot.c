#include "record/import/trace_snapshot.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"

struct reading {
    struct trace_snapshot *snapshot;
    struct notices *notices;
    struct ini trace;
    ARRAY(struct ini) devices;
};

static bool starts_in_any_case_with(const char *string, const char *prefix)
{
    return string && strncasecmp(string, prefix, strlen(prefix)) == 0;
}

static bool same(const char *a, const char *b)
{
    return a && b && strcasecmp(a, b) == 0;
}

static bool read_devices(struct reading *reading, struct error *error)
{
    struct ini_folder *folder = &reading->snapshot->folder;
    struct ini index;
    if (!ini_read(folder, "snapshot.ini", &index, error))
        return false;
    const char *version = ini_find(&index, "snapshot", "version");
    if (version && !same(version, "1") && !starts_in_any_case_with(version, "1."))
        return fail(error, "%s: version %s of the snapshot format is not supported", index.path, version);
    ARRAY_FOR_EACH (entry, &index) {
        if (!same(entry->section, "device_list"))
            continue;
        struct ini device;
        if (!ini_read(folder, entry->value, &device, error) || !ini_require(&device, "device", "name", error))
            return false;
        ARRAY_PUSH(&reading->devices, device);
    }
    const char *metadata = ini_require(&index, "trace", "metadata", error);
    return metadata && ini_read(folder, metadata, &reading->trace, error);
}

static bool find_protocol(const char *type, enum trace_protocol *protocol)
{
    static const struct {
        const char *prefix;
        enum trace_protocol protocol;
    } types[] = {{"ETM3", PROTOCOL_ETMV3}, {"ETMv3", PROTOCOL_ETMV3}, {"PTM", PROTOCOL_PTM},
                 {"PFT", PROTOCOL_PTM},    {"ETM4", PROTOCOL_ETMV4},  {"ETMv4", PROTOCOL_ETMV4},
                 {"ETE", PROTOCOL_ETE}};
    for (size_t at = 0; at < COUNT_OF(types); at++) {
        *protocol = types[at].protocol;
        if (starts_in_any_case_with(type, types[at].prefix))
            return true;
    }
    return false;
}

static bool read_registers(const struct ini *device, struct trace_unit *unit, struct error *error)
{
    const struct {
        const char *name;
        uint32_t *value;
        bool of_etm4;
        bool required;
    } registers[] = {
        {"ETMCR", &unit->control, false, true},      {"ETMTRACEIDR", &unit->trace_id, false, true},
        {"ETMCCER", &unit->etmccer, false, true},    {"ETMIDR", &unit->etmidr, false, true},
        {"TRCCONFIGR", &unit->control, true, true},  {"TRCTRACEIDR", &unit->trace_id, true, true},
        {"TRCIDR0", &unit->idr0, true, true},        {"TRCIDR1", &unit->idr1, true, true},
        {"TRCIDR2", &unit->idr2, true, true},        {"TRCIDR8", &unit->idr8, true, false},
        {"TRCDEVARCH", &unit->devarch, true, false}, {"TRCAUTHSTATUS", &unit->authstatus, true, false},
    };
    for (size_t at = 0; at < COUNT_OF(registers); at++) {
        if (registers[at].of_etm4 != trace_unit_is_etm4_or_later(unit))
            continue;
        uint64_t value = 0;
        if (!ini_number(device, "regs", registers[at].name, registers[at].required, &value, error))
            return false;
        *registers[at].value = (uint32_t)value;
    }
    return true;
}

static bool read_dump(struct reading *reading, const struct ini *core, const struct ini_entry *file,
                      struct snapshot_source *source, struct error *error)
{
    struct memory_dump dump = {.path = ini_folder_resolve(&reading->snapshot->folder, file->value, error)};
    if (!dump.path)
        return fail_in_context(error, "%s", core->path);
    AUTO_CLOSE const int descriptor = file_open_regular(dump.path, error);
    struct stat status;
    if (descriptor < 0 || !ini_number(core, file->section, "address", true, &dump.address, error) ||
        !ini_number(core, file->section, "offset", false, &dump.file_offset, error) ||
        !ini_number(core, file->section, "length", false, &dump.size, error))
        return false;
    if (fstat(descriptor, &status) != 0)
        return fail_with_errno(error, "cannot read %s", dump.path);
    const uint64_t stored = (uint64_t)status.st_size - MIN(dump.file_offset, (uint64_t)status.st_size);
    if (dump.size > stored)
        notice(reading->notices, "%s holds only %" PRIu64 " of the %" PRIu64 " bytes of [%s]", dump.path,
               stored, dump.size, file->section);
    dump.size = MIN(dump.size ? MIN(dump.size, stored) : stored, UINT64_MAX - dump.address);
    if (dump.size)
        ARRAY_PUSH(&source->memory, dump);
    return true;
}

static const struct ini *find_core(const struct reading *reading, const char *source)
{
    ARRAY_FOR_EACH (entry, &reading->trace) {
        if (!same(entry->section, "core_trace_sources") || !same(entry->value, source))
            continue;
        ARRAY_FOR_EACH (device, &reading->devices)
            if (same(ini_find(device, "device", "name"), entry->key))
                return device;
    }
    return NULL;
}

static bool read_core(struct reading *reading, struct snapshot_source *source, struct error *error)
{
    const struct ini *core = find_core(reading, source->name);
    if (!core) {
        notice(reading->notices, "%s names no core for %s, so its trace has no code", reading->trace.path,
               source->name);
        return true;
    }
    const char *type = ini_find(core, "device", "type");
    source->unit.microcontroller = starts_in_any_case_with(type, "Cortex-M") ||
                                   (starts_in_any_case_with(type, "ARMv") && strcasestr(type, "-M"));
    ARRAY_FOR_EACH (entry, core)
        if (starts_in_any_case_with(entry->section, "dump") && same(entry->key, "file") &&
            !read_dump(reading, core, entry, source, error))
            return false;
    return true;
}

static bool read_buffer(struct reading *reading, const char *section, struct snapshot_buffer *buffer,
                        struct error *error)
{
    struct ini_folder *folder = &reading->snapshot->folder;
    const char *format = ini_require(&reading->trace, section, "format", error);
    const char *files = format ? ini_require(&reading->trace, section, "file", error) : NULL;
    if (!files)
        return false;
    buffer->formatted = same(format, "coresight");
    if (!buffer->formatted && !same(format, "source_data"))
        return fail(error, "%s: the format '%s' of [%s] is not supported; coresight and source_data are",
                    reading->trace.path, format, section);
    for (const char *name; (name = ini_list_next(folder, &files));) {
        const char *path = ini_folder_resolve(folder, name, error);
        if (!path || !file_read(path, &buffer->bytes, error))
            return fail_in_context(error, "%s", reading->trace.path);
    }
    return true;
}

static bool find_buffer(struct reading *reading, const char *name, size_t *index, struct error *error)
{
    struct trace_snapshot *snapshot = reading->snapshot;
    for (*index = 0; *index < snapshot->buffers.count; ++*index)
        if (same(snapshot->buffers.items[*index].name, name))
            return true;
    ARRAY_FOR_EACH (entry, &reading->trace) {
        if (same(entry->key, "name") && same(entry->value, name)) {
            ARRAY_PUSH(&snapshot->buffers, (struct snapshot_buffer){.name = entry->value});
            return read_buffer(reading, entry->section, &ARRAY_LAST(&snapshot->buffers), error);
        }
    }
    return fail(error, "%s: no buffer is named %s", reading->trace.path, name);
}

/* A snapshot with one buffer need not say which sources wrote to it. */
static const char *buffer_of(struct reading *reading, const char *source)
{
    struct ini_folder *folder = &reading->snapshot->folder;
    const char *list = ini_find(&reading->trace, "source_buffers", source);
    if (list)
        return ini_list_next(folder, &list);
    ARRAY_FOR_EACH (entry, &reading->trace)
        if (same(entry->section, "source_buffers"))
            return NULL;
    list = ini_find(&reading->trace, "trace_buffers", "buffers");
    const char *section = list ? ini_list_next(folder, &list) : NULL;
    return section && !ini_list_next(folder, &list) ? ini_find(&reading->trace, section, "name") : NULL;
}

static bool read_source(struct reading *reading, const struct ini *device, struct error *error)
{
    const char *name = ini_find(device, "device", "name");
    const char *buffer =
        same(ini_find(device, "device", "class"), "trace_source") ? buffer_of(reading, name) : NULL;
    if (!buffer)
        return true;
    const char *type = ini_require(device, "device", "type", error);
    enum trace_protocol protocol;
    if (!type)
        return false;
    if (!find_protocol(type, &protocol)) {
        notice(reading->notices, "left out %s, because %s is no instruction trace", name, type);
        return true;
    }
    ARRAY_PUSH(&reading->snapshot->sources,
               (struct snapshot_source){.name = name, .unit.protocol = protocol});
    struct snapshot_source *source = &ARRAY_LAST(&reading->snapshot->sources);
    return read_registers(device, &source->unit, error) &&
           find_buffer(reading, buffer, &source->buffer, error) && read_core(reading, source, error);
}

bool trace_snapshot_read(struct trace_snapshot *snapshot, const char *path, struct notices *notices,
                         struct error *error)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real)
        return fail_with_errno(error, "cannot open %s", path);
    struct stat status;
    if (stat(real, &status) != 0 || !S_ISDIR(status.st_mode))
        return fail(error, "%s is no folder; give the one that holds snapshot.ini", path);
    snapshot->folder.path = arena_copy_string(&snapshot->folder.arena, real);
    struct reading reading = {.snapshot = snapshot, .notices = notices};
    bool succeeded = read_devices(&reading, error);
    ARRAY_FOR_EACH (device, &reading.devices)
        succeeded = succeeded && read_source(&reading, device, error);
    ARRAY_FREE(&reading.devices);
    if (succeeded && !snapshot->sources.count)
        return fail(error, "%s has no ETM, PTM or ETE source with a trace buffer", path);
    return succeeded;
}

void trace_snapshot_deinit(struct trace_snapshot *snapshot)
{
    ARRAY_FOR_EACH (buffer, &snapshot->buffers)
        text_deinit(&buffer->bytes);
    ARRAY_FOR_EACH (source, &snapshot->sources)
        ARRAY_FREE(&source->memory);
    ARRAY_FREE(&snapshot->buffers);
    ARRAY_FREE(&snapshot->sources);
    arena_deinit(&snapshot->folder.arena);
}
