/*
 * The serial stage: reads records, applies those that change threads and maps in time order, and cuts the
 * samples into windows. One thread at a time may use a scan.
 */
#pragma once

#include "perfdata/reader.h"
#include "process/machine.h"
#include "resolve/window.h"
#include "trace/aux_trace.h"

struct scan_options {
    bool ordered;            /* sort the turns by time */
    bool records;            /* give the kernel's other records turns too */
    struct aux_trace *trace; /* NULL unless a trace is to be decoded */
    bool finds_start;        /* give the windows a `start_time` */
    bool live;               /* return after each batch, even with no windows */
};

struct scan;

struct scan *scan_create(struct reader *reader, struct image_set *images, struct machine *machine,
                         struct scan_options options);
void scan_destroy(struct scan *scan);

/*
 * Reads on until there are windows, and gives a list of them, which the caller frees. At the end of the
 * input, and on failure, the list holds all that was left. The first `finished_windows` windows are no longer
 * in use. While a trace is decoded it also returns, with no windows, when there is work for helpers.
 */
enum read_result scan_advance(struct scan *scan, uint64_t finished_windows, struct window **windows,
                              struct error *error);

/* The first moment whose samples have not been handed out. */
uint64_t scan_earliest(const struct scan *scan);

/* Fills `error` for the damaged record of a window that has not been counted as finished. Returns false. */
bool scan_fail_at(const struct scan *scan, const struct record *record, struct error *error);
