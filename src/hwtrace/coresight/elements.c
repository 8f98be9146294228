#include "hwtrace/coresight/elements.h"

#include "perfdata/sample.h"

#if HAVE_OPENCSD

/* How much code the decoder gets at a time; most runs without a branch are shorter. */
enum { CODE_READ_SIZE = 128 };
/* Linux on 32-bit Arm keeps the address-space id below the thread id. */
enum { ASID_BITS = 8 };

enum {
    EXCEPTION_SYNCHRONOUS = FLOW_BRANCH | FLOW_CALL | FLOW_INTERRUPT,
    EXCEPTION_ASYNCHRONOUS = EXCEPTION_SYNCHRONOUS | FLOW_ASYNC,
    EXCEPTION_SYSCALL = FLOW_BRANCH | FLOW_CALL | FLOW_SYSCALL,
};

/* Exception numbers. Asynchronous are resets, debug events, system errors and interrupts. */
enum {
    ETMV3_SUPERVISOR_CALL = 10,
    ETMV3_ASYNCHRONOUS_SET = 1 << 1 | 1 << 4 | 1 << 8 | 1 << 14 | 1 << 15,
    ETMV4_CALL = 2,
    ETMV4_ASYNCHRONOUS_SET = 1 << 0 | 1 << 1 | 1 << 4 | 1 << 6 | 1 << 7 | 1 << 14 | 1 << 15,
};

static bool is_version_3(const struct trace_unit *unit)
{
    return unit->protocol == PROTOCOL_ETMV3 || unit->protocol == PROTOCOL_PTM;
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
                          uint32_t size, uint8_t *bytes)
{
    (void)space;
    struct element_reader *reader = (struct element_reader *)context;
    /* Damaged trace can send the decoder through all the code that there is, looking for an end. */
    if (reader->quickness || reader->code_read > RANGE_SIZE_LIMIT / 2)
        return 0;
    size_t done = flow_read(reader->writer, address, bytes, MIN(size, CODE_READ_SIZE));
    reader->code_read += done;
    return (uint32_t)done;
}

static bool follows_supervisor_call(struct element_reader *reader, enum instruction_set set,
                                    uint64_t address)
{
    uint8_t bytes[4] = {0};
    size_t size = set == INSTRUCTIONS_THUMB ? 2 : 4;
    if (flow_read(reader->writer, address - size, bytes, size) != size)
        return false;
    struct reader code = reader_of((struct span){bytes, sizeof bytes}, false);
    uint32_t instruction = read_u32(&code);
    if (set == INSTRUCTIONS_THUMB)
        return instruction >> 8 == 0xdf;
    if (set == INSTRUCTIONS_32_BIT)
        return (instruction >> 24 & 0xf) == 0xf && instruction >> 28 != 0xf;
    return (instruction & 0xffe0001f) == 0xd4000001;
}

static bool gives_address(const struct trace_unit *unit, const void *packet)
{
    if (unit->protocol == PROTOCOL_PTM) {
        ocsd_ptm_pkt_type type = ((const ocsd_ptm_pkt *)packet)->type;
        return type == PTM_PKT_BRANCH_ADDRESS || type == PTM_PKT_I_SYNC;
    }
    return etmv4_is_address(((const ocsd_etmv4_i_pkt *)packet)->type);
}

static void watch_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                         const void *packet, uint32_t size, const uint8_t *bytes)
{
    (void)size, (void)bytes;
    struct element_reader *reader = (struct element_reader *)context;
    if (operation != OCSD_OP_DATA)
        return;
    if (!is_version_3(reader->unit))
        reader->at_sync_point |= ((const ocsd_etmv4_i_pkt *)packet)->type == ETM4_PKT_I_TRACE_INFO;
    if (!is_version_3(reader->unit))
        etmv4_guard_packet(&reader->guard, reader->unit, (ocsd_etmv4_i_pkt *)packet);
    if (!reader->unit->has_return_stack || !gives_address(reader->unit, packet))
        return;
    uint64_t *addresses = reader->returns.addresses;
    addresses[1] = addresses[0];
    addresses[0] = opencsd_position(index, reader->position) + 1;
}

/*
 * Before each element that continues the flow. Where the target of a return came from an entry that
 * a gap may have outdated, the flow ends, and stays off until the trace gives an address.
 */
static void check_return_stack(struct element_reader *reader, uint64_t position)
{
    struct return_stack_watch *watch = &reader->returns;
    uint64_t last = watch->addresses[watch->addresses[0] > position];
    bool has_address = last > watch->branch_position && last <= position;
    if (watch->off_path) {
        watch->off_path = !has_address;
        watch->was_link = false;
    } else if (watch->awaits_target && !has_address && watch->known) {
        watch->known--;
    } else if (watch->awaits_target && !has_address) {
        watch->off_path = true;
        watch->was_link = false;
        reader->last_end = 0;
        flow_add_gap(reader->writer, REASON_TRACE_SYNC_LOST, 0);
        notes_add(resolver_context(reader->writer->code->resolver)->notes,
                  "the trace was recorded with a return stack, which calls in missing code upset, "
                  "so it has gaps after some returns; supply all the code, or record without "
                  "retstack");
    }
    watch->known += watch->was_link;
    watch->awaits_target = watch->was_link = false;
    watch->branch_position = position;
}

static void lose_return_stack(struct element_reader *reader, uint64_t position)
{
    struct return_stack_watch *watch = &reader->returns;
    watch->stale = reader->unit->has_return_stack;
    watch->known = 0;
    watch->awaits_target = watch->was_link = false;
    watch->branch_position = position;
}

static unsigned flow_of_last_instruction(const ocsd_generic_trace_elem *element)
{
    if (element->last_i_type != OCSD_INSTR_BR && element->last_i_type != OCSD_INSTR_BR_INDIRECT)
        return 0;
    if (element->last_i_subtype == OCSD_S_INSTR_BR_LINK)
        return FLOW_BRANCH | FLOW_CALL;
    if (element->last_i_type == OCSD_INSTR_BR_INDIRECT)
        return FLOW_BRANCH | FLOW_RETURN;
    return FLOW_BRANCH | (element->last_instr_cond ? FLOW_CONDITIONAL : 0);
}

static enum instruction_set set_of(ocsd_isa isa)
{
    if (isa == ocsd_isa_aarch64)
        return INSTRUCTIONS_64_BIT;
    return isa == ocsd_isa_thumb2 ? INSTRUCTIONS_THUMB : INSTRUCTIONS_32_BIT;
}

static void read_range(struct element_reader *reader, const ocsd_generic_trace_elem *element,
                       uint64_t position)
{
    uint64_t size = element->en_addr - element->st_addr;
    uint32_t count = element->num_instr_range;
    struct return_stack_watch *watch = &reader->returns;
    if (size > RANGE_SIZE_LIMIT || !count || count > size / 2) {
        flow_add_gap(reader->writer, REASON_TRACE_SYNC_LOST, 0);
        lose_return_stack(reader, position);
        return;
    }
    if (watch->stale)
        check_return_stack(reader, position);
    unsigned flow = flow_of_last_instruction(element);
    enum instruction_set set = set_of(element->isa);
    bool taken = flow && element->last_instr_exec;
    bool follows_syscall =
        reader->after_exception_return && follows_supervisor_call(reader, set, element->st_addr);
    watch->awaits_target = taken && element->last_i_type == OCSD_INSTR_BR_INDIRECT;
    watch->was_link = taken && (flow & FLOW_CALL);
    etmv4_guard_branch(&reader->guard, watch->was_link, watch->awaits_target);
    reader->after_exception_return = false;
    if (watch->off_path)
        return;
    reader->last_set = set;
    reader->last_end = element->en_addr;
    enum cpu_mode mode;
    struct step *step = flow_add_range(reader->writer, element->st_addr, count, &mode);
    *step = (struct step){
        .kind = STEP_RANGE,
        .value = element->st_addr,
        .size = (uint32_t)size,
        .count = count,
        .flow = (uint16_t)flow,
        .taken = taken,
        .last_size = element->last_instr_sz & 15U,
        .set = set & 3U,
        .has_fixed_size = set != INSTRUCTIONS_THUMB,
        .surely_returns = element->last_i_subtype == OCSD_S_INSTR_V8_RET,
        .mode = mode & 7U,
        .follows_syscall = follows_syscall,
    };
}

static unsigned flow_of_exception(struct element_reader *reader, uint32_t number)
{
    bool version_3 = is_version_3(reader->unit);
    if (version_3 ? number == ETMV3_SUPERVISOR_CALL
                  : number == ETMV4_CALL &&
                        follows_supervisor_call(reader, reader->last_set, reader->last_end))
        return EXCEPTION_SYSCALL;
    uint32_t asynchronous = version_3 ? ETMV3_ASYNCHRONOUS_SET : ETMV4_ASYNCHRONOUS_SET;
    return number < 32 && (asynchronous >> number & 1) ? EXCEPTION_ASYNCHRONOUS
                                                       : EXCEPTION_SYNCHRONOUS;
}

static void read_exception(struct element_reader *reader, const ocsd_generic_trace_elem *element,
                           uint64_t position)
{
    if (element->excep_data_marker)
        return;
    /* A return just before it took an entry, though no range follows. PTM's gives its target. */
    if (reader->returns.stale && !is_version_3(reader->unit))
        check_return_stack(reader, position);
    reader->after_exception_return = false;
    flow_add(reader->writer,
             (struct step){.kind = STEP_EXCEPTION,
                           .value = element->excep_ret_addr ? element->en_addr : 0,
                           .flow = flow_of_exception(reader, element->exception_number) & 0x7f});
}

static enum cpu_mode mode_of(struct element_reader *reader, const ocsd_pe_context *context)
{
    if (is_version_3(reader->unit) || !context->el_valid)
        return MODE_UNKNOWN;
    if (context->exception_level == ocsd_EL0)
        return reader->in_guest ? MODE_GUEST_USER : MODE_USER;
    /* Only a host kernel that runs at EL2 keeps thread ids in the VMID. */
    reader->in_guest = context->exception_level == ocsd_EL1 &&
                       reader->unit->thread_field == THREAD_IN_VMID &&
                       space_has_guests(reader->writer->timeline->space);
    return reader->in_guest ? MODE_GUEST_KERNEL : MODE_KERNEL;
}

static int32_t thread_of(const struct element_reader *reader, const ocsd_pe_context *context)
{
    enum thread_field field = reader->unit->thread_field;
    if (field == THREAD_IN_VMID && context->vmid_valid)
        return (int32_t)context->vmid;
    if (field != THREAD_IN_CONTEXT_ID || !context->ctxt_id_valid)
        return reader->writer->traced_tid;
    const struct space *space = reader->writer->timeline->space;
    int32_t whole = (int32_t)context->context_id;
    int32_t upper = (int32_t)(context->context_id >> ASID_BITS);
    bool has_asid = is_version_3(reader->unit) && !space_knows_task(space, whole) &&
                    space_knows_task(space, upper);
    return has_asid ? upper : whole;
}

static void read_context(struct element_reader *reader, const ocsd_pe_context *context)
{
    if (flow_set_task(reader->writer, thread_of(reader, context), mode_of(reader, context)))
        opencsd_forget_code(reader->tree, &reader->callbacks);
}

/* The decoder empties its return stack whenever it synchronises, as the hardware does. */
static void interrupt_flow(struct element_reader *reader, enum reason reason)
{
    reader->after_exception_return = reader->returns.stale = reader->returns.off_path = false;
    if (reason)
        flow_add_gap(reader->writer, reason, 0);
    else
        flow_add(reader->writer, (struct step){.kind = STEP_BREAK});
}

static void read_loss_of_sync(struct element_reader *reader, const ocsd_generic_trace_elem *element)
{
    /* Only the ETMv4 decoder says why. */
    unsync_info_t cause = is_version_3(reader->unit) ? UNSYNC_UNKNOWN : element->unsync_eot_info;
    if (cause == UNSYNC_OVERFLOW)
        interrupt_flow(reader, REASON_TRACE_OVERFLOW);
    else if (reader->in_sync && element->elem_type == OCSD_GEN_TRC_ELEM_NO_SYNC)
        interrupt_flow(reader, cause == UNSYNC_DISCARD ? REASON_NONE : REASON_TRACE_SYNC_LOST);
    reader->in_sync = false;
    reader->at_sync_point = true;
}

static void read_missing_code(struct element_reader *reader, uint64_t address, uint64_t position)
{
    if (reader->quickness) {
        if (reader->quickness == 1 || reader->at_sync_point)
            flow_add(reader->writer, (struct step){.kind = STEP_ADDRESS, .value = address});
        reader->at_sync_point = false;
        etmv4_guard_branch(&reader->guard, false, false);
        return;
    }
    if (reader->returns.stale)
        check_return_stack(reader, position);
    if (reader->code_read > RANGE_SIZE_LIMIT / 2 || reader->returns.off_path)
        flow_add_gap(reader->writer, REASON_TRACE_SYNC_LOST, 0);
    else
        flow_add_gap(reader->writer, REASON_NO_CODE_BYTES, address);
    reader->code_read = 0;
    etmv4_guard_branch(&reader->guard, false, false);
    reader->after_exception_return = false;
    lose_return_stack(reader, position);
}

static ocsd_datapath_resp_t read_element(const void *context, ocsd_trc_index_t index,
                                         uint8_t channel, const ocsd_generic_trace_elem *element)
{
    (void)channel;
    struct element_reader *reader = (struct element_reader *)context;
    uint64_t position = opencsd_position(index, reader->position);
    switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_NO_SYNC:
    case OCSD_GEN_TRC_ELEM_EO_TRACE:
        read_loss_of_sync(reader, element);
        return OCSD_RESP_CONT;
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
        read_range(reader, element, position);
        if (element->last_i_type != OCSD_INSTR_OTHER)
            reader->code_read = 0;
        break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
        interrupt_flow(reader, element->trace_on_reason == TRACE_ON_OVERFLOW ? REASON_TRACE_OVERFLOW
                                                                             : REASON_NONE);
        break;
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
        read_context(reader, &element->context);
        break;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
        read_missing_code(reader, element->st_addr, position);
        break;
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
    case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
        lose_return_stack(reader, position);
        flow_add(reader->writer, (struct step){.kind = STEP_BREAK});
        break;
    case OCSD_GEN_TRC_ELEM_MEMTRANS:
        /* A transaction that fails goes back to its start without a branch. */
        if (element->mem_trans == OCSD_MEM_TRANS_FAIL)
            flow_add(reader->writer, (struct step){.kind = STEP_BREAK});
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
        reader->code_read = 0;
        read_exception(reader, element, position);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
        reader->after_exception_return = true;
        flow_add(reader->writer, (struct step){.kind = STEP_EXCEPTION_RETURN});
        break;
    default:
        break;
    }
    reader->in_sync = reader->ever_in_sync = true;
    return OCSD_RESP_CONT;
}

bool element_reader_open(struct element_reader *reader, const struct trace_unit *unit,
                         struct flow_writer *writer)
{
    *reader = (struct element_reader){
        .unit = unit,
        .writer = writer,
        .callbacks = {.context = reader,
                      .on_element = read_element,
                      .read_code = read_code,
                      .watch_packet = watch_packet},
    };
    reader->tree = opencsd_create(unit, &reader->callbacks);
    return reader->tree;
}

void element_reader_reset(struct element_reader *reader, enum reason reason)
{
    opencsd_signal(reader->tree, OCSD_OP_RESET);
    reader->guard = (struct etmv4_guard){0};
    interrupt_flow(reader, reason);
    reader->in_sync = false;
    /* Threads may have changed unseen. */
    if (flow_set_task(reader->writer, -1, MODE_UNKNOWN))
        opencsd_forget_code(reader->tree, &reader->callbacks);
}

#endif
