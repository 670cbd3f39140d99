/* Cuts the bytes of one input into runs of whole records, and expands the compressed ones. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/record.h"

struct record_source;

/* What the compressed records of one recording have given so far. It starts zeroed. */
struct expansion {
    bool unlimited;
    uint64_t compressed;
    uint64_t expanded;
    uint64_t records;
};

/* Takes over `input`, whose stream must stand at the first record. */
struct record_source *record_source_create(struct input *input, const struct recording *recording,
                                           struct expansion *expansion);
void record_source_destroy(struct record_source *source);

/* Gives back the memory of a source that will not be read again. A mapped file stays readable. */
void record_source_retire(struct record_source *source);

/* Goes back to the first record, in an input that had all its bytes from the start. */
void record_source_rewind(struct record_source *source);

struct input *record_source_input(const struct record_source *source);

/* Consecutive records in one piece of memory. They have neither event nor time yet. */
struct record_run {
    ARRAY(struct record) records;
    size_t skimmed; /* records among them that were left out */
    struct bytes bytes;
    struct block *block; /* held for the caller */
    uint64_t offset;     /* in the file: of the first record, or of the compressed record that they came in */
    bool compressed;
};

enum source_result {
    SOURCE_RUN,
    SOURCE_END,
    SOURCE_CUT_SHORT, /* the end, inside a record */
    SOURCE_FAILED,
};

enum { COUNTED_TYPES = 128, KNOWN_IDS = 256 };

/* The records that are only counted, and are left out of runs. */
struct skim {
    uint16_t largest[COUNTED_TYPES];  /* by type: the size up to which that holds */
    uint64_t *counts;                 /* by type */
    uint64_t *samples;                /* by the index of their event */
    size_t id_place;                  /* in a sample; 0 if all are of the first event */
    const struct event_id *known_ids; /* by id modulo KNOWN_IDS. A sample with any other is not skimmed */
};

/* Fills an empty run. It ends with a FINISHED_ROUND or a compressed record, if it has one. `skim` may be
 * NULL. */
enum source_result record_source_read(struct record_source *source, const struct skim *skim,
                                      struct record_run *run, struct error *error);
