/* inih, for INI files. */
#pragma once

#include <ini.h>

#include "library/lazy.h"

#define ini_parse_stream LAZY(LIBINIH, ini_parse_stream)
