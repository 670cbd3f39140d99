/* libarchive, for tar files. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "library/lazy.h"

#define archive_entry_filetype LAZY(LIBARCHIVE, archive_entry_filetype)
#define archive_entry_free LAZY(LIBARCHIVE, archive_entry_free)
#define archive_entry_hardlink LAZY(LIBARCHIVE, archive_entry_hardlink)
#define archive_entry_mtime LAZY(LIBARCHIVE, archive_entry_mtime)
#define archive_entry_new LAZY(LIBARCHIVE, archive_entry_new)
#define archive_entry_pathname LAZY(LIBARCHIVE, archive_entry_pathname)
#define archive_entry_set_mode LAZY(LIBARCHIVE, archive_entry_set_mode)
#define archive_entry_set_mtime LAZY(LIBARCHIVE, archive_entry_set_mtime)
#define archive_entry_set_pathname LAZY(LIBARCHIVE, archive_entry_set_pathname)
#define archive_entry_set_size LAZY(LIBARCHIVE, archive_entry_set_size)
#define archive_entry_size LAZY(LIBARCHIVE, archive_entry_size)
#define archive_errno LAZY(LIBARCHIVE, archive_errno)
#define archive_error_string LAZY(LIBARCHIVE, archive_error_string)
#define archive_filter_bytes LAZY(LIBARCHIVE, archive_filter_bytes)
#define archive_read_free LAZY(LIBARCHIVE, archive_read_free)
#define archive_read_new LAZY(LIBARCHIVE, archive_read_new)
#define archive_read_next_header LAZY(LIBARCHIVE, archive_read_next_header)
#define archive_read_open_memory LAZY(LIBARCHIVE, archive_read_open_memory)
#define archive_read_support_format_tar LAZY(LIBARCHIVE, archive_read_support_format_tar)
#define archive_write_close LAZY(LIBARCHIVE, archive_write_close)
#define archive_write_data LAZY(LIBARCHIVE, archive_write_data)
#define archive_write_free LAZY(LIBARCHIVE, archive_write_free)
#define archive_write_header LAZY(LIBARCHIVE, archive_write_header)
#define archive_write_new LAZY(LIBARCHIVE, archive_write_new)
#define archive_write_open_fd LAZY(LIBARCHIVE, archive_write_open_fd)
#define archive_write_set_bytes_per_block LAZY(LIBARCHIVE, archive_write_set_bytes_per_block)
#define archive_write_set_format_pax_restricted LAZY(LIBARCHIVE, archive_write_set_format_pax_restricted)

/* Fills `error` with the handle's last complaint. Returns false. */
static inline bool fail_with_archive_error(struct archive *handle, struct error *error)
{
    const char *complaint = archive_error_string(handle);
    return fail(error, "%s", complaint ? complaint : "its structure is broken");
}
