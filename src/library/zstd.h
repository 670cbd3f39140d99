/* libzstd, for compressed records, sections and modules. */
#pragma once

#include <zstd.h>

#include "library/lazy.h"

#define ZSTD_compressCCtx LAZY(LIBZSTD, ZSTD_compressCCtx)
#define ZSTD_createCCtx LAZY(LIBZSTD, ZSTD_createCCtx)
#define ZSTD_createDCtx LAZY(LIBZSTD, ZSTD_createDCtx)
#define ZSTD_createDStream LAZY(LIBZSTD, ZSTD_createDStream)
#define ZSTD_decompressStream LAZY(LIBZSTD, ZSTD_decompressStream)
#define ZSTD_freeCCtx LAZY(LIBZSTD, ZSTD_freeCCtx)
#define ZSTD_freeDCtx LAZY(LIBZSTD, ZSTD_freeDCtx)
#define ZSTD_freeDStream LAZY(LIBZSTD, ZSTD_freeDStream)
#define ZSTD_getErrorName LAZY(LIBZSTD, ZSTD_getErrorName)
#define ZSTD_isError LAZY(LIBZSTD, ZSTD_isError)
#define ZSTD_maxCLevel LAZY(LIBZSTD, ZSTD_maxCLevel)
