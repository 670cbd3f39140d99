/*
 * Samples from a tracer that stops the program, with branch stacks by look-ahead. Where perf_event_open is
 * denied it also stands in for the kernel's sampling.
 */
#pragma once

#include "record/source.h"

/* For options that choice.c has checked. */
struct source *tracer_source_create(const struct record_options *options, struct notices *notices,
                                    struct error *error);
