/* One file of a recording, as a stream: mapped if it is a regular file, and read as it arrives if not. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "perfdata/stream.h"

struct input {
    char *name; /* for messages */
    struct stream stream;
    struct stat status;
    struct bytes mapping; /* the whole file, if it is mapped */
    struct bytes spent;   /* a part of that which is no longer needed, but still counts as our memory */
    bool borrows_mapping; /* it is part of an archive's */
    int descriptor;       /* -1 once all the bytes are in the stream */
    bool is_wide;         /* the pipe has been made larger */
};

/* "-" is standard input. Unless `force` is set, a file must belong to this user or to root. */
struct input *input_open(const char *path, bool force, struct error *error);

/* An input over bytes that outlive it, which stand at `offset` in the file called `name`. */
struct input *input_over(const char *name, struct bytes bytes, uint64_t offset);

void input_close(struct input *input);

/* Reads until `size` bytes are unread, or the input ends. */
bool input_fill(struct input *input, size_t size, struct error *error);

static inline bool input_maps(const struct input *input, struct bytes bytes)
{
    return (uintptr_t)bytes.data - (uintptr_t)input->mapping.data < input->mapping.size;
}

/* Lets the system take back the pages of these bytes. They stay readable. */
void input_forget(struct input *input, struct bytes bytes);
void input_forget_all(struct input *input);

/* Fills `error` with the name, the offset and the cause. Returns false. */
bool input_fail_at(const struct input *input, uint64_t offset, const char *cause, struct error *error);
