/* Shared libraries are loaded at their first call: loading them all would double the time of a short command.
 * Each has a header in this folder, which callers include in place of the library's own. The build defines
 * LIBZSTD and its like as the names of the files. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

typedef void any_function(void);

/* Stands for `function` of the library in `file`. Any thread may call it. */
#define LAZY(file, function)                                     \
    ({                                                           \
        static any_function *_Atomic bound;                      \
        any_function *bound_now = bound;                         \
        if (!bound_now)                                          \
            bound = bound_now = library_bind((file), #function); \
        (__typeof__(&(function)))bound_now;                      \
    })

/* Does not return if the library or the function is missing. */
__attribute__((cold, returns_nonnull)) any_function *library_bind(const char *file, const char *name);

/* Sets what library_bind() then calls. It must not return. */
void library_on_absence(void (*handler)(const char *message));

/* Loads a library now, for a caller that can do without it or may have no descriptor to spare later. */
bool library_load(const char *file, struct error *error);
