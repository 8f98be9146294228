#include "hwtrace/coresight/etmv4_guard.h"

#if HAVE_OPENCSD

enum { RETURN_STACK_SIZE = 16 };

void etmv4_guard_branch(struct etmv4_guard *guard, bool calls, bool is_indirect)
{
    guard->return_depth -= guard->pop_pending && guard->return_depth;
    guard->return_depth += calls && guard->return_depth < RETURN_STACK_SIZE;
    guard->pop_pending = is_indirect;
}

/* OpenCSD goes on with an exception even after it has found its return stack empty. */
static bool can_follow_returns(struct etmv4_guard *guard, ocsd_etmv4_i_pkt_type type)
{
    bool is_exception = type == ETM4_PKT_I_EXCEPT || type == ETE_PKT_I_PE_RESET;
    if (is_exception && guard->pop_pending && !guard->return_depth)
        return false;
    if (is_exception)
        etmv4_guard_branch(guard, false, false);
    if (type == ETM4_PKT_I_TRACE_INFO || type == ETM4_PKT_I_TRACE_ON)
        guard->return_depth = 0;
    if (etmv4_is_address(type))
        guard->pop_pending = false;
    return true;
}

/* An exception or Q packet must be followed by its address, after one context at most. */
static bool continues_wait(struct etmv4_guard *guard, ocsd_etmv4_i_pkt_type type)
{
    if (type >= ETM4_PKT_I_CTXT && type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1) {
        if (guard->has_context)
            return false;
        guard->has_context = true;
    }
    guard->awaits_address = type == ETM4_PKT_I_CTXT;
    return type == ETM4_PKT_I_CTXT || etmv4_is_address(type) || type == ETM4_PKT_I_OVERFLOW ||
           type == ETM4_PKT_I_DISCARD;
}

static bool can_resolve(struct etmv4_guard *guard, const ocsd_etmv4_i_pkt *packet)
{
    if (packet->type == ETM4_PKT_I_COMMIT)
        return true;
    if (packet->type != ETM4_PKT_I_CANCEL_F1)
        guard->atom_run += packet->atom.num;
    guard->atom_run -= MIN(guard->atom_run, packet->cancel_elements);
    /* OpenCSD frees the wrong element when a misprediction has to remove an address. */
    return packet->type == ETM4_PKT_I_CANCEL_F1 || guard->atom_run;
}

static bool is_safe(struct etmv4_guard *guard, const struct trace_unit *unit,
                    const ocsd_etmv4_i_pkt *packet)
{
    ocsd_etmv4_i_pkt_type type = packet->type;
    if (guard->awaits_address)
        return continues_wait(guard, type);
    if (unit->has_return_stack && !can_follow_returns(guard, type))
        return false;
    if (type == ETM4_PKT_I_TRACE_INFO)
        return packet->curr_spec_depth <= unit->id8;
    if (type >= ETM4_PKT_I_ATOM_F6 && type <= ETM4_PKT_I_ATOM_F3)
        guard->atom_run += packet->atom.num;
    else if (type >= ETM4_PKT_I_COMMIT && type <= ETM4_PKT_I_CANCEL_F3)
        return unit->id8 && can_resolve(guard, packet);
    else if (type == ETM4_PKT_I_EXCEPT || (type == ETM4_PKT_I_Q && !packet->Q_pkt.addr_present))
        *guard = (struct etmv4_guard){.awaits_address = true, .return_depth = guard->return_depth};
    else if (etmv4_is_address(type))
        guard->atom_run = 0;
    return true;
}

void etmv4_guard_packet(struct etmv4_guard *guard, const struct trace_unit *unit,
                        ocsd_etmv4_i_pkt *packet)
{
    if (is_safe(guard, unit, packet))
        return;
    packet->type = ETM4_PKT_I_RESERVED;
    *guard = (struct etmv4_guard){0};
}

#endif
