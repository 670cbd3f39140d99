/* liblzma, for xz streams. */
#pragma once

#include <lzma.h>

#include "library/lazy.h"

#define lzma_code LAZY(LIBLZMA, lzma_code)
#define lzma_end LAZY(LIBLZMA, lzma_end)
#define lzma_stream_decoder LAZY(LIBLZMA, lzma_stream_decoder)
