/* A mock of another process's memory, for the tests of look-ahead. */
#pragma once

#include <sys/uio.h>

#include "base/cursor.h"

/* As process_vm_readv() of a process that has only `contents`, at `address`. */
static inline size_t read_mock_memory(struct bytes contents, uint64_t address, const struct iovec *to,
                                      const struct iovec *from, size_t count)
{
    size_t copied = 0;
    for (size_t at = 0; at < count; at++) {
        const uint64_t offset = (uintptr_t)from[at].iov_base - address;
        const size_t size = offset < contents.size ? MIN(from[at].iov_len, contents.size - offset) : 0;
        if (size)
            memcpy(to[at].iov_base, contents.data + offset, size);
        copied += size;
        if (size < from[at].iov_len)
            break;
    }
    return copied;
}
