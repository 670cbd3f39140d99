/* One record of the stream, and the parsers of those that change threads and maps. */
#pragma once

#include "perfdata/recording.h"

/* A record in place. It is valid as long as the batch that it came in. */
struct record {
    const uint8_t *data;       /* from its header on */
    const struct event *event; /* never NULL for a record that the kernel defines */
    uint64_t time;             /* 0 where it has none */
    uint32_t size;
    uint16_t type;
    uint16_t misc;
};

/* All that follows the record's header. */
struct cursor record_body(const struct record *record, enum byte_order order);

/* The thread and CPU that the trailer of a record names (`sample_id_all`). */
struct record_origin {
    int32_t pid; /* all -1 where absent */
    int32_t tid;
    int32_t cpu;
};

/* MMAP and MMAP2. */
struct mmap_record {
    int32_t pid;
    int32_t tid;
    enum cpu_mode mode;
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    uint32_t device_major; /* the file's device and inode are 0 for MMAP, and where there is a build-id */
    uint32_t device_minor;
    uint64_t inode;
    uint64_t inode_generation;
    struct build_id build_id;
    uint32_t protection; /* PROT_*; for MMAP, derived from the data flag */
    uint32_t flags;      /* MAP_* */
    const char *path;
    uint64_t time; /* 0 where it has none, as for a map that is older than the recording */
};

struct comm_record {
    int32_t pid;
    int32_t tid;
    bool exec;
    const char *name;
};

/* FORK and EXIT. */
struct task_record {
    int32_t pid;
    int32_t parent_pid;
    int32_t tid;
    int32_t parent_tid;
    uint64_t time;
};

/* Kernel code that comes and goes, such as a BPF program. */
struct ksymbol_record {
    uint64_t address;
    uint32_t size;
    bool removed;
    const char *name;
};

/* The user part of the call chains of earlier samples that end in the same cookie. */
struct deferred_chain_record {
    uint64_t cookie;
    struct bytes chain; /* 64-bit addresses */
};

/* Each returns false for a record that is too short for its fields. Strings point into the record. */
bool record_parse_origin(const struct record *record, struct record_origin *origin);
bool record_parse_mmap(const struct record *record, struct mmap_record *mmap);
bool record_parse_comm(const struct record *record, struct comm_record *comm);
bool record_parse_task(const struct record *record, struct task_record *task);
bool record_parse_ksymbol(const struct record *record, struct ksymbol_record *ksymbol);
bool record_parse_deferred_chain(const struct record *record, struct deferred_chain_record *deferred);
bool record_parse_build_id(const struct record *record, enum byte_order order, struct recorded_file *file);
