/* libtraceevent, for tracepoints' formats. */
#pragma once

#include <event-parse.h>

#include "library/lazy.h"

#define tep_alloc LAZY(LIBTRACEEVENT, tep_alloc)
#define tep_find_event LAZY(LIBTRACEEVENT, tep_find_event)
#define tep_free LAZY(LIBTRACEEVENT, tep_free)
#define tep_get_long_size LAZY(LIBTRACEEVENT, tep_get_long_size)
#define tep_parse_event LAZY(LIBTRACEEVENT, tep_parse_event)
#define tep_print_event LAZY(LIBTRACEEVENT, tep_print_event)
#define tep_register_print_string LAZY(LIBTRACEEVENT, tep_register_print_string)
#define tep_set_file_bigendian LAZY(LIBTRACEEVENT, tep_set_file_bigendian)
#define tep_set_function_resolver LAZY(LIBTRACEEVENT, tep_set_function_resolver)
#define tep_set_loglevel LAZY(LIBTRACEEVENT, tep_set_loglevel)
#define tep_set_long_size LAZY(LIBTRACEEVENT, tep_set_long_size)
#define trace_seq_destroy LAZY(LIBTRACEEVENT, trace_seq_destroy)
#define trace_seq_init LAZY(LIBTRACEEVENT, trace_seq_init)
#define trace_seq_reset LAZY(LIBTRACEEVENT, trace_seq_reset)
#define trace_seq_terminate LAZY(LIBTRACEEVENT, trace_seq_terminate)
