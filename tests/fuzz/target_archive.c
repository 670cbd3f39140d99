/* What `bough archive` writes. Checksums would turn away nearly every mutation, so they are mended first. */
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "fuzz.h"
#include "perfdata/bundle.h"

enum { BLOCK = 512, SUM_OFFSET = 148, SUM_SIZE = 8, MAGIC_OFFSET = 257, DIGITS = 16 };

static void mend_header(char *header)
{
    memset(header + SUM_OFFSET, ' ', SUM_SIZE);
    unsigned sum = 0;
    for (size_t at = 0; at < BLOCK; at++)
        sum += (uint8_t)header[at];
    snprintf(header + SUM_OFFSET, SUM_SIZE, "%06o", sum);
}

static void mend_manifest(char *manifest, size_t size)
{
    if (size <= DIGITS)
        return;
    const size_t covered = size - DIGITS - strlen("\n");
    char digits[DIGITS + 1];
    snprintf(digits, sizeof digits, "%016" PRIx64, (uint64_t)XXH3_64bits(manifest, covered));
    memcpy(manifest + covered, digits, DIGITS);
}

bool fuzz_archive(struct bytes input, unsigned choice)
{
    AUTO_FREE uint8_t *copy = fuzz_copy(input);
    for (size_t at = 0; at + BLOCK <= input.size; at += BLOCK) {
        char *block = (char *)copy + at;
        if (memcmp(block + MAGIC_OFFSET, "ustar", strlen("ustar")) == 0)
            mend_header(block);
        else if (memcmp(block, BUNDLE_SIGNATURE, strlen(BUNDLE_SIGNATURE)) == 0)
            mend_manifest(block, strnlen(block, input.size - at));
    }
    return fuzz_recording((struct bytes){copy, input.size}, choice);
}
