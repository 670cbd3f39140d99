/* libdebuginfod, for fetching binaries and debug files. */
#pragma once

#include <elfutils/debuginfod.h>

#include "library/lazy.h"

#define debuginfod_begin LAZY(LIBDEBUGINFOD, debuginfod_begin)
#define debuginfod_end LAZY(LIBDEBUGINFOD, debuginfod_end)
#define debuginfod_find_debuginfo LAZY(LIBDEBUGINFOD, debuginfod_find_debuginfo)
#define debuginfod_find_executable LAZY(LIBDEBUGINFOD, debuginfod_find_executable)
