/* The emulated process, whose memory is part of the plugin's own. */
#pragma once

#include "record/emulator/channel.h"
#include "record/emulator/target.h"

struct guest {
    const struct qemu_target *target;
    const struct arch *arch;
    char *path; /* of its program, with no links */
    char *name; /* by which it was started */
    char *channel_path;
    struct channel *channel;
    struct emulator_settings settings;
    int32_t pid;
    uintptr_t base; /* a host address less the guest's; known from the first translation on */
};

extern struct guest guest;

/* Returns how many bytes could be read. */
size_t guest_read(uint64_t address, void *buffer, size_t size);

/* Fails where the memory cannot be read. */
bool guest_read_word(uint64_t address, uint64_t *word);

/* Returns a copy, or NULL. */
char *guest_read_string(uint64_t address);

/* Sends a message in the name of the calling thread. `string` may be NULL. */
void guest_report(struct message message, const char *string);
