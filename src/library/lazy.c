#include "library/lazy.h"

#include <dlfcn.h>
#include <stdlib.h>

static void (*absence_handler)(const char *message);

void library_on_absence(void (*handler)(const char *message))
{
    absence_handler = handler;
}

static bool fail_with_loader_error(struct error *error)
{
    return fail(error, "cannot load a library: %s", dlerror());
}

bool library_load(const char *file, struct error *error)
{
    return dlopen(file, RTLD_LAZY) || fail_with_loader_error(error);
}

any_function *library_bind(const char *file, const char *name)
{
    void *library = dlopen(file, RTLD_LAZY);
    any_function *function = library ? (any_function *)dlsym(library, name) : NULL;
    if (function)
        return function;
    struct error error;
    fail_with_loader_error(&error);
    if (absence_handler)
        absence_handler(error.message);
    abort();
}
