/*
 * Shared memory from the plugins, in any number of processes, to the recorder. Unlike a descriptor, it is out
 * of the program's sight, and unlike a buffer of the plugin's, it loses nothing when the program is killed.
 */
#pragma once

#include <limits.h>

#include "base/error.h"

enum emulated_event {
    EMULATED_INSTRUCTIONS,
    EMULATED_BRANCHES,
    EMULATED_TAKEN_BRANCHES,
    EMULATED_EVENT_COUNT
};

enum { LONGEST_CHAIN = 2048 }; /* with the deepest branch stack, a sample still fits in a record */

/* What the recorder asks of the plugins. */
struct emulator_settings {
    uint64_t periods[EMULATED_EVENT_COUNT]; /* 0 for an event that is not sampled */
    uint64_t branch_filter;                 /* 0 for no branch stacks */
    uint32_t branch_depth;
    uint32_t chain_depth; /* 0 for no call chains */
    int32_t clock;
    int64_t clock_offset; /* see struct record_options */
    int32_t recorder;     /* its pid */
    bool inherit;
    bool emulates_native;           /* programs that exec starts are emulated even if they need not be */
    char sysroot[PATH_MAX];         /* or empty */
    char search_path[4 * PATH_MAX]; /* for qemu-*, whatever the program makes of its own PATH */
    char plugin[PATH_MAX];
};

enum message_kind {
    MESSAGE_SAMPLE,
    MESSAGE_MAP,
    MESSAGE_EXEC,
    MESSAGE_NAME,
    MESSAGE_FORK,
    MESSAGE_EXIT,
    MESSAGE_NOTICE
};

/* A sample's payload is its chain and then its branch entries. Any other is a string. */
struct message {
    enum message_kind kind;
    uint32_t payload_size; /* channel_send() sets this and the time */
    uint64_t time;
    int32_t pid;
    int32_t tid;
    union {
        struct {
            uint64_t ip;
            enum emulated_event event;
            uint32_t chain_size; /* in bytes */
        } sample;
        struct {
            uint64_t start;
            uint64_t size;
            uint64_t file_offset;
            uint64_t inode;
            uint32_t device_major;
            uint32_t device_minor;
        } map;
        struct {
            int32_t pid;
            int32_t tid;
        } parent;
    };
};

enum { LARGEST_PAYLOAD = 60 << 10 };

struct channel;

/* The recorder's side. */

/* Other processes open the channel through `*descriptor`, which the caller owns. */
struct channel *channel_create(const struct emulator_settings *settings, int *descriptor,
                               struct error *error);
void channel_destroy(struct channel *channel); /* takes NULL */

void channel_switch_sampling(struct channel *channel, bool on);

/* From now on senders neither send nor wait. The same holds once the recorder has died. */
void channel_stop(struct channel *channel);

/* Makes what has been sent so far available to channel_receive(). */
void channel_refresh(struct channel *channel);

/* Takes the oldest message, if there is one. Their times never fall, unless the clock does. */
bool channel_receive(struct channel *channel, struct message *message, uint8_t payload[LARGEST_PAYLOAD]);

uint64_t channel_lost_count(const struct channel *channel);

/* The plugin's side. */

/* Returns NULL if the recorder is gone. */
struct channel *channel_open(const char *path);
const struct emulator_settings *channel_settings(const struct channel *channel);
bool channel_is_listening(struct channel *channel);
bool channel_is_sampling(const struct channel *channel);

/* Waits while the channel is full. */
void channel_send(struct channel *channel, struct message message, struct bytes payload);
