/* libpfm4, for vendors' event names. */
#pragma once

#include <perfmon/pfmlib_perf_event.h>

#include "library/lazy.h"

#define pfm_get_event_attr_info LAZY(LIBPFM, pfm_get_event_attr_info)
#define pfm_get_event_info LAZY(LIBPFM, pfm_get_event_info)
#define pfm_get_event_next LAZY(LIBPFM, pfm_get_event_next)
#define pfm_get_os_event_encoding LAZY(LIBPFM, pfm_get_os_event_encoding)
#define pfm_get_pmu_info LAZY(LIBPFM, pfm_get_pmu_info)
#define pfm_initialize LAZY(LIBPFM, pfm_initialize)
#define pfm_strerror LAZY(LIBPFM, pfm_strerror)
