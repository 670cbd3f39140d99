/* Reads perf.data in any layout, byte order and dialect, as batches of records. */
#pragma once

#include "base/error.h"
#include "base/notices.h"
#include "perfdata/record.h"

struct reader;

struct reader_options {
    bool force; /* or a file that belongs to neither this user nor root is refused */
    /* Where the header names the events and the build-ids, the records add nothing to the description. */
    bool wants_only_header;
};

/* Opens a file, a directory, a FIFO, or "-" for standard input. The description of the recording is complete
 * on return, for pipes too. */
struct reader *reader_open(const char *path, struct reader_options options, struct notices *notices,
                           struct error *error);
void reader_close(struct reader *reader);

/* Gives back the pages that opening touched, for a reader whose turn comes later. */
void reader_pause(struct reader *reader);

/* Gives back the memory that reading took, once all is read and released. The description stays. */
void reader_retire(struct reader *reader);

/* Constant while the reader is open, so any thread may read it. */
const struct recording *reader_recording(const struct reader *reader);

/* The files that the recording is in, from 0, and then NULL. Only a folder has several. */
const struct input *reader_file(const struct reader *reader, size_t number);

/* Adds an event to the description, before any other thread looks at that. */
const struct event *reader_add_traced_event(struct reader *reader, const struct perf_event_attr *attr,
                                            uint64_t id, const char *name);

/* Consecutive records, a few hundred kilobytes at most, and the memory behind them. */
struct batch {
    struct record *records; /* the caller may change and reorder these */
    size_t count;
    uint64_t horizon; /* no record of the kernel in a later batch is earlier; 0 without a survey */
};

/* Before the first batch is read: gives batches their horizons, if the recording is a large file or folder
 * that marks no rounds. That takes a pass over it, and a folder's files are then read side by side. */
void reader_survey(struct reader *reader);

/* For a caller that wants only the counts and the losses: later batches lack most other records, and may be
 * empty. Unless `samples` is NULL, most samples are left out too, and are counted there by their event's
 * index. */
void reader_skim(struct reader *reader, uint64_t *samples);

enum read_result { READ_BATCH, READ_END, READ_FAILED };

/*
 * Gives the next records in file order, decompressed. A FINISHED_ROUND record is always the last of its
 * batch. Records of unknown types and samples of unknown events are counted and left out. Input that is cut
 * short ends in READ_END and one notice. One thread at a time may read.
 */
enum read_result reader_read(struct reader *reader, struct batch **batch, struct error *error);

/* Lets go of a batch's memory. Batches may be released in any order, by the thread whose turn it is to read,
 * and all must be before the reader is closed. */
void reader_release(struct reader *reader, struct batch *batch);

/* Whether these bytes of a record stay readable after its batch is released, as those of a file do. */
bool reader_keeps(const struct reader *reader, struct bytes bytes);

/* Gives back the pages of such bytes, once they have been read. For the thread whose turn it is to read. */
void reader_forget(struct reader *reader, struct bytes bytes);

/* How much of the input has been read, from 0 to 1; negative for a pipe. */
double reader_progress(const struct reader *reader);

/* Fills `error` with the file, the offset of `record` in it, and `cause`. Returns false. Any thread may call
 * it. */
bool batch_fail_at(const struct batch *batch, const struct record *record, const char *cause,
                   struct error *error);

/* How many samples of `event` the kernel dropped, in all that has been read. NULL means every event. */
uint64_t reader_lost_samples(const struct reader *reader, const struct event *event);

/* How many records of `type` have been read, including the compressed ones and those left out. */
uint64_t reader_record_count(const struct reader *reader, uint32_t type);
uint64_t reader_record_total(const struct reader *reader);
