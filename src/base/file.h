/* Reading and writing whole files. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Closes a local descriptor, unless it is negative, when it goes out of scope. */
#define AUTO_CLOSE __attribute__((cleanup(file_close_variable)))
void file_close_variable(const int *descriptor);

/* Opens for reading and returns the descriptor, or -1. Anything but a regular file is refused before it is
 * opened, so that a path from a recording cannot block on a FIFO or wake a device. */
int file_open_regular(const char *path, struct error *error);

/* The same for a path that came with the input, which may not lead to what the kernel makes up in /proc and
 * /sys: some of those files are endless, and reading others takes away what was in them. */
int file_open_stored(const char *path, struct error *error);

/* Whether two paths lead to one file. */
bool file_is_same(const char *path, const char *other);

/* Appends all that is left to read. */
bool file_read_rest(int descriptor, struct text *contents, struct error *error);

/* Appends the whole of a regular file, which may be one of /proc or /sys. */
bool file_read(const char *path, struct text *contents, struct error *error);

/* Maps the whole of an open file for reading, or returns NULL, as for an empty one. The caller unmaps it. */
uint8_t *file_map(int descriptor, size_t *size);

/* On failure the error holds the cause alone, and the caller adds the name. */
bool file_write_all(int descriptor, const void *data, size_t size, struct error *error);

/* Returns the path that execvp() would run, or NULL. A `search_path` of NULL means that of the environment.
 */
char *file_find_program(const char *name, const char *search_path, struct error *error);
