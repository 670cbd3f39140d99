/* libopencsd, for the trace protocols that Bough does not decode itself. */
#pragma once

#include <opencsd/c_api/opencsd_c_api.h>

#include "library/lazy.h"

#define ocsd_create_dcd_tree LAZY(LIBOPENCSD_C_API, ocsd_create_dcd_tree)
#define ocsd_destroy_dcd_tree LAZY(LIBOPENCSD_C_API, ocsd_destroy_dcd_tree)
#define ocsd_dt_add_callback_mem_acc LAZY(LIBOPENCSD_C_API, ocsd_dt_add_callback_mem_acc)
#define ocsd_dt_create_decoder LAZY(LIBOPENCSD_C_API, ocsd_dt_create_decoder)
#define ocsd_dt_process_data LAZY(LIBOPENCSD_C_API, ocsd_dt_process_data)
#define ocsd_dt_remove_mem_acc LAZY(LIBOPENCSD_C_API, ocsd_dt_remove_mem_acc)
#define ocsd_dt_set_gen_elem_outfn LAZY(LIBOPENCSD_C_API, ocsd_dt_set_gen_elem_outfn)
