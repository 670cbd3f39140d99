/* libelf, for the headers of ELF files. */
#pragma once

#include <gelf.h>

#include "library/lazy.h"

#define elf_begin LAZY(LIBELF, elf_begin)
#define elf_cntl LAZY(LIBELF, elf_cntl)
#define elf_end LAZY(LIBELF, elf_end)
#define elf_getdata LAZY(LIBELF, elf_getdata)
#define elf_getdata_rawchunk LAZY(LIBELF, elf_getdata_rawchunk)
#define elf_getphdrnum LAZY(LIBELF, elf_getphdrnum)
#define elf_getscn LAZY(LIBELF, elf_getscn)
#define elf_getshdrnum LAZY(LIBELF, elf_getshdrnum)
#define elf_getshdrstrndx LAZY(LIBELF, elf_getshdrstrndx)
#define elf_kind LAZY(LIBELF, elf_kind)
#define elf_memory LAZY(LIBELF, elf_memory)
#define elf_nextscn LAZY(LIBELF, elf_nextscn)
#define elf_rawdata LAZY(LIBELF, elf_rawdata)
#define elf_rawfile LAZY(LIBELF, elf_rawfile)
#define elf_strptr LAZY(LIBELF, elf_strptr)
#define elf_version LAZY(LIBELF, elf_version)
#define gelf_fsize LAZY(LIBELF, gelf_fsize)
#define gelf_getdyn LAZY(LIBELF, gelf_getdyn)
#define gelf_getehdr LAZY(LIBELF, gelf_getehdr)
#define gelf_getphdr LAZY(LIBELF, gelf_getphdr)
#define gelf_getshdr LAZY(LIBELF, gelf_getshdr)
