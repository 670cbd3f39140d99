#include "trace/opencsd.h"

#include <pthread.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "library/opencsd.h"
#include "trace/code_walk.h"

enum {
    FEED_SIZE = 256,
    ANY_TRACE_ID = 0x10, /* a decoder of one source needs an ID, but does not look for it */
    ETE_TRANSACTION_FAILURE = 0x18,
};

/* Guards the library's global lists of decoders. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

struct opencsd_decoder {
    dcd_tree_handle_t tree;
    struct trace_elements *output;
    struct trace_memory *memory;
    struct bytes stream;
    size_t position;
    struct trace_context context;
    uint64_t space;
    bool in_sync;
};

static struct opencsd_decoder *decoder_of(const void *context)
{
    return (struct opencsd_decoder *)(uintptr_t)context; // NOLINT(performance-no-int-to-ptr): drops `const`
}

static uint32_t read_code(const void *context, const ocsd_vaddr_t address, const ocsd_mem_space_acc_t space,
                          const uint32_t size, uint8_t *to)
{
    (void)space;
    const struct opencsd_decoder *decoder = context;
    return (uint32_t)trace_memory_read(decoder->memory, decoder->space, address, to, size);
}

static ocsd_err_t set_code_reader(struct opencsd_decoder *decoder)
{
    return ocsd_dt_add_callback_mem_acc(decoder->tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, read_code, decoder);
}

/* The library caches code by address alone, even over a reset. Only removing the reader empties the cache. */
static void enter_context(struct opencsd_decoder *decoder)
{
    const uint64_t space = decoder->memory->space(decoder->memory, &decoder->context);
    if (space == decoder->space)
        return;
    decoder->space = space;
    ocsd_dt_remove_mem_acc(decoder->tree, 0, OCSD_MEM_SPACE_ANY);
    set_code_reader(decoder);
}

static enum arm_set set_of(ocsd_isa isa)
{
    switch (isa) {
    case ocsd_isa_aarch64:
        return ARM_A64;
    case ocsd_isa_arm:
        return ARM_A32;
    case ocsd_isa_thumb2:
        return ARM_T32;
    default:
        return ARM_NONE;
    }
}

/* The library says where the range lies, and arch/ what its last instruction is. */
static void add_range(struct opencsd_decoder *decoder, const ocsd_generic_trace_elem *given)
{
    const uint64_t size = given->en_addr - given->st_addr;
    if (!given->num_instr_range)
        return;
    struct code_walk walk;
    code_walk_start(&walk, decoder->memory, decoder->space, given->en_addr - given->last_instr_sz,
                    set_of(given->isa));
    if (size > UINT32_MAX || !code_walk_step(&walk)) {
        trace_elements_add_gap(decoder->output, GAP_NO_CODE, given->st_addr);
        return;
    }
    struct trace_element range = code_walk_range(&walk, given->last_instr_exec);
    range.range = (struct trace_range){given->st_addr, (uint32_t)size, given->num_instr_range};
    range.conditional |= range.set == ARM_T32 && is_traced_branch(range.last_kind) &&
                         !given->last_instr_exec; /* in an IT block */
    ARRAY_PUSH(decoder->output, range);
}

static void add_context(struct opencsd_decoder *decoder, const ocsd_pe_context *given)
{
    struct trace_context *context = &decoder->context;
    if (given->ctxt_id_valid)
        context->context_id = given->context_id;
    if (given->vmid_valid)
        context->vmid = given->vmid;
    context->has_context_id |= given->ctxt_id_valid;
    context->has_vmid |= given->vmid_valid;
    context->has_level = given->el_valid && given->exception_level != ocsd_EL_unknown;
    context->level = context->has_level ? (uint8_t)given->exception_level : 0;
    context->secure = given->security_level == ocsd_sec_secure || given->security_level == ocsd_sec_root;
    context->is_64_bit = given->bits64;
    enter_context(decoder);
    ARRAY_PUSH(decoder->output, (struct trace_element){.kind = ELEMENT_CONTEXT, .context = *context});
}

static void add_exception(struct opencsd_decoder *decoder, struct trace_exception exception)
{
    ARRAY_PUSH(decoder->output, (struct trace_element){.kind = ELEMENT_EXCEPTION, .exception = exception});
}

static void add_loss_of_sync(struct opencsd_decoder *decoder, unsync_info_t reason)
{
    if (reason == UNSYNC_OVERFLOW)
        trace_elements_add_gap(decoder->output, GAP_OVERFLOW, 0);
    else if (reason == UNSYNC_DISCARD)
        trace_elements_add_gap(decoder->output, GAP_TRACE_ON, 0);
    else if (reason == UNSYNC_BAD_PACKET || decoder->in_sync) /* the PTM decoder gives no reason */
        trace_elements_add_gap(decoder->output, GAP_DAMAGE, 0);
}

static ocsd_datapath_resp_t take_element(const void *context, const ocsd_trc_index_t index, const uint8_t id,
                                         const ocsd_generic_trace_elem *given)
{
    (void)index;
    (void)id;
    struct opencsd_decoder *decoder = decoder_of(context);
    struct trace_elements *output = decoder->output;
    switch (given->elem_type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
        add_range(decoder, given);
        break;
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
        add_context(decoder, &given->context);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
        add_exception(decoder, (struct trace_exception){given->excep_ret_addr ? given->en_addr : 0,
                                                        given->exception_number, given->excep_ret_addr});
        break;
    case OCSD_GEN_TRC_ELEM_MEMTRANS:
        if (given->mem_trans == OCSD_MEM_TRANS_FAIL)
            add_exception(decoder, (struct trace_exception){.number = ETE_TRANSACTION_FAILURE});
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
        ARRAY_PUSH(output, (struct trace_element){.kind = ELEMENT_EXCEPTION_RETURN});
        break;
    case OCSD_GEN_TRC_ELEM_TIMESTAMP:
        ARRAY_PUSH(output, (struct trace_element){.kind = ELEMENT_TIMESTAMP, .timestamp = given->timestamp});
        break;
    case OCSD_GEN_TRC_ELEM_NO_SYNC:
        add_loss_of_sync(decoder, given->unsync_eot_info);
        break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
        trace_elements_add_gap(output,
                               given->trace_on_reason == TRACE_ON_OVERFLOW ? GAP_OVERFLOW : GAP_TRACE_ON, 0);
        break;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
        trace_elements_add_gap(output, GAP_NO_CODE, given->st_addr);
        break;
    case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
        trace_elements_add_gap(output, GAP_NO_PATH, 0);
        break;
    default:
        break;
    }
    decoder->in_sync = given->elem_type != OCSD_GEN_TRC_ELEM_NO_SYNC;
    return OCSD_RESP_CONT;
}

static ocsd_err_t add_protocol(dcd_tree_handle_t tree, const struct trace_unit *unit)
{
    const ocsd_core_profile_t profile = unit->microcontroller ? profile_CortexM : profile_CortexA;
    const ocsd_etmv3_cfg etm3 = {unit->etmidr, unit->control, unit->etmccer, ANY_TRACE_ID, ARCH_V7, profile};
    const ocsd_ptm_cfg ptm = {unit->etmidr, unit->control, unit->etmccer, ANY_TRACE_ID, ARCH_V7, profile};
    const ocsd_etmv4_cfg etm4 = {.reg_idr0 = unit->idr0,
                                 .reg_idr1 = unit->idr1,
                                 .reg_idr2 = unit->idr2,
                                 .reg_idr8 = unit->idr8,
                                 .reg_configr = unit->control,
                                 .reg_traceidr = ANY_TRACE_ID,
                                 .arch_ver = unit->microcontroller ? ARCH_V8 : ARCH_AA64,
                                 .core_prof = profile};
    const ocsd_ete_cfg ete = {unit->idr0,    unit->idr1,   unit->idr2, unit->idr8, unit->devarch,
                              unit->control, ANY_TRACE_ID, ARCH_AA64,  profile};
    const struct {
        const char *name;
        const void *configuration;
    } protocols[] = {
        [PROTOCOL_ETMV3] = {OCSD_BUILTIN_DCD_ETMV3, &etm3},
        [PROTOCOL_PTM] = {OCSD_BUILTIN_DCD_PTM, &ptm},
        [PROTOCOL_ETMV4] = {OCSD_BUILTIN_DCD_ETMV4I, &etm4},
        [PROTOCOL_ETE] = {OCSD_BUILTIN_DCD_ETE, &ete},
    };
    unsigned char id;
    return ocsd_dt_create_decoder(tree, protocols[unit->protocol].name, OCSD_CREATE_FLG_FULL_DECODER,
                                  protocols[unit->protocol].configuration, &id);
}

/* The library looks at the configuration only when the first packet comes. This is a sync in every protocol.
 */
static bool accepts_trace(struct opencsd_decoder *decoder)
{
    static const uint8_t sync[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80};
    uint32_t taken;
    return !OCSD_DATA_RESP_IS_FATAL(
        ocsd_dt_process_data(decoder->tree, OCSD_OP_DATA, 0, sizeof sync, sync, &taken));
}

/* Before version 1.4.1 the library never frees the 32 bytes in which it wraps the callback. */
static ocsd_err_t set_output(struct opencsd_decoder *decoder)
{
#ifdef __SANITIZE_ADDRESS__
    __lsan_disable();
#endif
    const ocsd_err_t result = ocsd_dt_set_gen_elem_outfn(decoder->tree, take_element, decoder);
#ifdef __SANITIZE_ADDRESS__
    __lsan_enable();
#endif
    return result;
}

static bool build_tree(struct opencsd_decoder *decoder, const struct trace_unit *unit, struct error *error)
{
    decoder->tree = memory_check(ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0));
    const bool built = add_protocol(decoder->tree, unit) == OCSD_OK && set_output(decoder) == OCSD_OK &&
                       set_code_reader(decoder) == OCSD_OK;
    return (built && accepts_trace(decoder)) ||
           fail(error, "libopencsd has no support for a trace unit that is set up as %#x", unit->control);
}

struct opencsd_decoder *opencsd_create(const struct trace_unit *unit, struct trace_elements *output,
                                       struct error *error)
{
    struct opencsd_decoder *decoder = NEW(struct opencsd_decoder);
    decoder->output = output;
    pthread_mutex_lock(&library_lock);
    const bool built = library_load(LIBOPENCSD_C_API, error) && build_tree(decoder, unit, error);
    pthread_mutex_unlock(&library_lock);
    if (built)
        return decoder;
    opencsd_destroy(decoder);
    return NULL;
}

void opencsd_destroy(struct opencsd_decoder *decoder)
{
    if (decoder && decoder->tree) {
        pthread_mutex_lock(&library_lock);
        ocsd_destroy_dcd_tree(decoder->tree);
        pthread_mutex_unlock(&library_lock);
    }
    free(decoder);
}

static void signal_tree(struct opencsd_decoder *decoder, ocsd_datapath_op_t operation)
{
    ocsd_dt_process_data(decoder->tree, operation, 0, 0, NULL, NULL);
    decoder->in_sync = false;
}

void opencsd_start(struct opencsd_decoder *decoder, struct bytes stream, struct trace_memory *memory)
{
    decoder->memory = memory;
    decoder->stream = stream;
    decoder->position = 0;
    decoder->context = (struct trace_context){0};
    enter_context(decoder);
    signal_tree(decoder, OCSD_OP_RESET);
}

bool opencsd_run(struct opencsd_decoder *decoder)
{
    while (decoder->position < decoder->stream.size) {
        if (decoder->output->count >= TRACE_BATCH_SIZE)
            return true;
        const uint32_t size = (uint32_t)MIN(decoder->stream.size - decoder->position, FEED_SIZE);
        uint32_t taken = 0;
        const ocsd_datapath_resp_t response =
            ocsd_dt_process_data(decoder->tree, OCSD_OP_DATA, (ocsd_trc_index_t)decoder->position, size,
                                 decoder->stream.data + decoder->position, &taken);
        decoder->position += MAX(taken, 1);
        if (OCSD_DATA_RESP_IS_FATAL(response)) {
            trace_elements_add_gap(decoder->output, GAP_DAMAGE, 0);
            signal_tree(decoder, OCSD_OP_RESET);
        }
    }
    signal_tree(decoder, OCSD_OP_EOT);
    return false;
}
