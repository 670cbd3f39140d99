/* A whole recording, read only to be annotated, and the choice of its functions. */
#pragma once

#include "profile/listing/listing.h"

struct event_group {
    ARRAY(const struct event *) events;
};

/* A zeroed profile is empty. It must not outlive the session. */
struct instruction_profile {
    struct instruction_counts counts;
    struct branch_counts *branches;   /* NULL without branch stacks */
    ARRAY(struct event_group) groups; /* as recorded; an event in no group is one of its own */
};

struct wanted_function {
    const char *name;
    bool source; /* its listing will have source lines */
};

/* Reads the session to its end, and loads the disassembler meanwhile. Unless `only` is NULL, other functions
 * get just their totals, and must not be listed. Notices of missing symbols go to `about_names`. */
bool instruction_profile_read(struct instruction_profile *profile, struct session *session,
                              const struct filter *filter, const struct wanted_function *only,
                              struct notices *about_names, struct error *error);
void instruction_profile_deinit(struct instruction_profile *profile);

struct listing_requests {
    struct listing_request *items;
    size_t count;
    size_t capacity;
};

/* Appends a request for each sampled function of that name, or for all if `name` is NULL: group by group,
 * heaviest first. A name may be mangled, or lack its version. Fails, with the nearest names, if none fits. */
bool instruction_profile_choose(const struct instruction_profile *profile, const char *name,
                                struct listing_requests *requests, struct error *error);
