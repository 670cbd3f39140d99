#include "record/event/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/file.h"

#define UNCORE "uncore_"

/* The first line of a file in the PMU's directory, or NULL. The caller frees it. */
static char *read_line(const struct pmu *pmu, const char *folder, const char *name)
{
    AUTO_FREE char *path = string_format("%s/%s%s", pmu->path, folder, name);
    AUTO_TEXT struct text contents = {0};
    struct error ignored;
    if (!file_read(path, &contents, &ignored))
        return NULL;
    const char *line = text_terminate(&contents);
    return memory_check(strndup(line, strcspn(line, "\r\n")));
}

static void pmu_deinit(struct pmu *pmu)
{
    free(pmu->name);
    free(pmu->path);
    free(pmu->cpus);
}

static bool pmu_init(struct pmu *pmu, const char *devices, const char *name)
{
    *pmu = (struct pmu){.name = string_copy(name), .path = string_format("%s/%s", devices, name)};
    AUTO_FREE char *type = read_line(pmu, "", "type");
    pmu->cpus = read_line(pmu, "", "cpus");
    pmu->is_core = pmu->cpus || strcmp(name, "cpu") == 0 || strcmp(name, "cpum_cf") == 0;
    if (!pmu->is_core) {
        pmu->cpus = read_line(pmu, "", "cpumask");
        /* Arm's sampling unit lists the CPUs that have it, and follows tasks all the same. */
        pmu->system_wide = pmu->cpus && !pmu_matches(pmu, "arm_spe");
    }
    /* The list is empty while all of its CPUs are offline. */
    if (!type || (pmu->cpus && !pmu->cpus[0])) {
        pmu_deinit(pmu);
        return false;
    }
    pmu->type = (uint32_t)strtoul(type, NULL, 10);
    return true;
}

struct pmu_set pmu_set_load(const char *sysfs)
{
    AUTO_FREE char *devices = string_format("%s/bus/event_source/devices", sysfs ? sysfs : "/sys");
    AUTO_STRING_LIST struct string_list names = directory_list(devices);
    struct pmu_set set = {0};
    size_t cores = 0;
    ARRAY_FOR_EACH (name, &names) {
        struct pmu pmu;
        if (pmu_init(&pmu, devices, *name)) {
            ARRAY_PUSH(&set, pmu);
            cores += pmu.is_core;
        }
    }
    set.is_hybrid = cores > 1;
    return set;
}

void pmu_set_deinit(struct pmu_set *set)
{
    ARRAY_FOR_EACH (pmu, set)
        pmu_deinit(pmu);
    ARRAY_FREE(set);
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
    const char *bare = pmu->name + (starts_with(pmu->name, UNCORE) ? strlen(UNCORE) : 0);
    AUTO_FREE char *numbered = string_format("%s_[0-9]*", pattern);
    return fnmatch(pattern, pmu->name, 0) == 0 || fnmatch(pattern, bare, 0) == 0 ||
           fnmatch(numbered, pmu->name, 0) == 0 || fnmatch(numbered, bare, 0) == 0;
}

/* Files such as "energy-pkg.scale" describe the alias beside them. */
static bool describes_alias(const char *name)
{
    return fnmatch("*.@(scale|unit|per-pkg|snapshot)", name, FNM_EXTMATCH) == 0;
}

struct string_list pmu_aliases(const struct pmu *pmu)
{
    AUTO_FREE char *path = string_format("%s/events", pmu->path);
    AUTO_STRING_LIST struct string_list files = directory_list(path);
    struct string_list aliases = {0};
    ARRAY_FOR_EACH (name, &files)
        if (!describes_alias(*name))
            ARRAY_PUSH(&aliases, string_copy(*name));
    return aliases;
}

char *pmu_alias_terms(const struct pmu *pmu, const char *alias)
{
    AUTO_STRING_LIST struct string_list aliases = pmu_aliases(pmu);
    ARRAY_FOR_EACH (name, &aliases)
        if (strcasecmp(*name, alias) == 0)
            return read_line(pmu, "events/", *name);
    return NULL;
}

void pmu_alias_unit(const struct pmu *pmu, const char *alias, struct event_unit *unit)
{
    AUTO_STRING_LIST struct string_list aliases = pmu_aliases(pmu);
    ARRAY_FOR_EACH (name, &aliases) {
        if (strcasecmp(*name, alias) != 0)
            continue;
        AUTO_FREE char *stem = string_format("events/%s", *name);
        AUTO_FREE char *scale = read_line(pmu, stem, ".scale");
        AUTO_FREE char *unit_name = read_line(pmu, stem, ".unit");
        unit->scale = scale ? strtod(scale, NULL) : 0;
        snprintf(unit->name, sizeof unit->name, "%s", unit_name ? unit_name : "");
    }
}

struct string_list pmu_fields(const struct pmu *pmu)
{
    AUTO_FREE char *path = string_format("%s/format", pmu->path);
    return directory_list(path);
}

bool pmu_has_field(const struct pmu *pmu, const char *field)
{
    AUTO_FREE char *format = read_line(pmu, "format/", field);
    return format != NULL;
}

__u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Turns "0-7,32-35" into a mask; 0 if it is malformed. */
static uint64_t parse_bit_ranges(const char *ranges)
{
    uint64_t mask = 0;
    while (isdigit((unsigned char)*ranges)) {
        char *end;
        const unsigned long first = strtoul(ranges, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        if (first > last || last > 63)
            return 0;
        mask |= UINT64_MAX >> (63 - last + first) << first;
        ranges = end + (*end == ',');
    }
    return *ranges ? 0 : mask;
}

/* Deals the bits of `value` out to the set bits of `mask`, lowest first. */
static uint64_t spread_bits(uint64_t value, uint64_t mask)
{
    uint64_t spread = 0;
    for (; mask; mask &= mask - 1, value >>= 1)
        if (value & 1)
            spread |= mask & -mask;
    return spread;
}

bool pmu_set_field(const struct pmu *pmu, const char *field, uint64_t value, struct perf_event_attr *attr,
                   struct error *error)
{
    AUTO_FREE char *format = read_line(pmu, "format/", field);
    char *colon = format ? strchr(format, ':') : NULL;
    const uint64_t mask = colon ? parse_bit_ranges(colon + 1) : 0;
    if (!mask)
        return fail(error, "cannot understand %s/format/%s", pmu->path, field);
    *colon = '\0';
    __u64 *word = config_word(attr, format);
    if (!word)
        return value == 0 || fail(error, "'%s' is part of %s, which is not supported", field, format);
    const uint64_t largest = UINT64_MAX >> (64 - __builtin_popcountll(mask));
    if (value > largest)
        return fail(error, "the value of '%s' is too large: the most is %#" PRIx64, field, largest);
    *word = (*word & ~mask) | spread_bits(value, mask);
    return true;
}

bool pmu_find_sink(const struct pmu *pmu, const char *sink, uint64_t *id)
{
    AUTO_FREE char *digits = read_line(pmu, "sinks/", sink);
    *id = digits ? strtoull(digits, NULL, 16) : 0;
    return digits != NULL;
}
