#include "record/event/vendor.h"

#include <ctype.h>
#include <pthread.h>

#include "library/pfm.h"

static bool is_available;

static void start_library(void)
{
    struct error ignored;
    is_available = library_load(LIBPFM, &ignored) && pfm_initialize() == PFM_SUCCESS;
}

bool vendor_events_available(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    return is_available;
}

enum vendor_result vendor_event_encode(const char *name, struct perf_event_attr *attr, struct error *error)
{
    if (!vendor_events_available())
        return VENDOR_UNKNOWN;
    struct perf_event_attr encoded = {0};
    pfm_perf_encode_arg_t request = {.attr = &encoded, .size = sizeof request};
    const int status =
        pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT_EXT, &request);
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_INVAL)
        return VENDOR_UNKNOWN;
    if (status != PFM_SUCCESS) {
        fail(error, "libpfm4 refuses '%s': %s", name, pfm_strerror(status));
        return VENDOR_REFUSED;
    }
    attr->type = encoded.type;
    attr->config = encoded.config;
    attr->config1 = encoded.config1;
    attr->config2 = encoded.config2;
    attr->exclude_user = encoded.exclude_user;
    attr->exclude_kernel = encoded.exclude_kernel;
    attr->exclude_hv = encoded.exclude_user || encoded.exclude_kernel;
    attr->precise_ip = encoded.precise_ip;
    attr->freq = encoded.freq;
    attr->sample_period = encoded.sample_period;
    return VENDOR_FOUND;
}

static char *to_lower_case(char *name)
{
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return name;
}

static void add_names(struct string_list *names, int index)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    ARRAY_PUSH(names, to_lower_case(string_copy(event.name)));
    for (int at = 0; at < event.nattrs; at++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(index, at, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            ARRAY_PUSH(names, to_lower_case(string_format("%s.%s", event.name, mask.name)));
    }
}

struct string_list vendor_event_names(void)
{
    struct string_list names = {0};
    for (pfm_pmu_t unit = PFM_PMU_NONE; vendor_events_available() && unit < PFM_PMU_MAX; unit++) {
        pfm_pmu_info_t info = {.size = sizeof info};
        if (pfm_get_pmu_info(unit, &info) != PFM_SUCCESS || !info.is_present ||
            info.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = info.first_event; index >= 0; index = pfm_get_event_next(index))
            add_names(&names, index);
    }
    return names;
}
