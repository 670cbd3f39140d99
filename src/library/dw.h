/* libdw, for unwind tables and build-ids. */
#pragma once

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

#include "library/elf.h"

#define dwarf_begin_elf LAZY(LIBDW, dwarf_begin_elf)
#define dwarf_cfi_addrframe LAZY(LIBDW, dwarf_cfi_addrframe)
#define dwarf_cfi_end LAZY(LIBDW, dwarf_cfi_end)
#define dwarf_end LAZY(LIBDW, dwarf_end)
#define dwarf_frame_cfa LAZY(LIBDW, dwarf_frame_cfa)
#define dwarf_frame_info LAZY(LIBDW, dwarf_frame_info)
#define dwarf_frame_register LAZY(LIBDW, dwarf_frame_register)
#define dwarf_getcfi LAZY(LIBDW, dwarf_getcfi)
#define dwarf_getcfi_elf LAZY(LIBDW, dwarf_getcfi_elf)
#define dwelf_elf_gnu_build_id LAZY(LIBDW, dwelf_elf_gnu_build_id)
