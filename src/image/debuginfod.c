#include "image/debuginfod.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "library/debuginfod.h"

struct debuginfod {
    struct notices *notices;
    atomic_bool timed_out; /* then nothing more is asked, or every binary would wait as long */
};

struct debuginfod *debuginfod_create(struct notices *notices)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR); // NOLINT(concurrency-mt-unsafe)
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    struct debuginfod *debuginfod = NEW(struct debuginfod);
    debuginfod->notices = notices;
    return debuginfod;
}

void debuginfod_destroy(struct debuginfod *debuginfod)
{
    free(debuginfod);
}

static debuginfod_client *begin(struct debuginfod *debuginfod)
{
    struct error error;
    if (library_load(LIBDEBUGINFOD, &error))
        return debuginfod_begin();
    notice(debuginfod->notices, "DEBUGINFOD_URLS is not used: %s", error.message);
    return NULL;
}

static void explain_failure(struct debuginfod *debuginfod, int code)
{
    struct error error;
    errno = code;
    fail_with_errno(&error, "some files could not be fetched from DEBUGINFOD_URLS");
    notice(debuginfod->notices, "%s", error.message);
    if (code == ETIME || code == ETIMEDOUT)
        debuginfod->timed_out = true;
}

char *debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id, enum fetched_file file)
{
    if (!debuginfod || !id->size || debuginfod->timed_out)
        return NULL;
    debuginfod_client *client = begin(debuginfod);
    if (!client)
        return NULL;
    char *path = NULL;
    const int result = file == FETCH_BINARY ? debuginfod_find_executable(client, id->bytes, id->size, &path)
                                            : debuginfod_find_debuginfo(client, id->bytes, id->size, &path);
    debuginfod_end(client);
    if (result >= 0) {
        close(result);
        return path;
    }
    if (result != -ENOENT)
        explain_failure(debuginfod, -result);
    return NULL;
}
