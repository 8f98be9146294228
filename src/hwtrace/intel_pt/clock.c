#include "hwtrace/intel_pt/clock.h"

#if HAVE_LIBIPT

#define TSC_RANGE (UINT64_C(1) << 56)

/* A TSC packet may be this far behind the estimate. One that is further corrects damage. */
enum { TSC_SLIP = 0x10000 };
/* How many packets are searched for the next MTC. */
enum { LOOKAHEAD = 4096 };

static void take_tsc(struct pt_clock *clock, uint64_t low_bits)
{
    uint64_t tsc = (clock->reference & -TSC_RANGE) | low_bits;
    if (tsc < clock->reference && clock->reference - tsc > TSC_RANGE / 2)
        tsc += TSC_RANGE;
    else if (tsc >= TSC_RANGE && tsc > clock->reference && tsc - clock->reference > TSC_RANGE / 2)
        tsc -= TSC_RANGE;
    clock->last_tsc = tsc;
    clock->has_crystal = false;
    if (clock->now - tsc >= TSC_SLIP)
        clock->now = tsc;
}

static uint64_t in_ticks(const struct intel_pt *pt, uint64_t crystal_ticks)
{
    return crystal_ticks / pt->crystal_per_tsc * pt->tsc_per_crystal +
           crystal_ticks % pt->crystal_per_tsc * pt->tsc_per_crystal / pt->crystal_per_tsc;
}

static void take_tma(struct pt_clock *clock, const struct intel_pt *pt, struct packet packet)
{
    if (!pt->crystal_per_tsc || !clock->last_tsc)
        return;
    uint64_t since_mtc = packet.value & ((1U << pt->mtc_shift) - 1);
    clock->last_mtc = (uint8_t)(packet.value >> pt->mtc_shift);
    clock->crystal_origin = clock->last_tsc - packet.count - in_ticks(pt, since_mtc);
    clock->crystal_ticks = 0;
    clock->has_crystal = true;
    clock->mtc_is_partial = pt->mtc_shift > 8;
}

static uint64_t time_of_mtc(struct pt_clock *clock, const struct intel_pt *pt, uint8_t mtc)
{
    /* A TMA has 16 bits of the crystal clock, which may be fewer than an MTC reaches. */
    unsigned range = clock->mtc_is_partial ? 1U << (16 - pt->mtc_shift) : 256;
    uint64_t periods = ((mtc - clock->last_mtc - 1U) & (range - 1)) + 1;
    clock->crystal_ticks += periods << pt->mtc_shift;
    clock->last_mtc = mtc;
    clock->mtc_is_partial = false;
    return clock->crystal_origin + in_ticks(pt, clock->crystal_ticks);
}

static double nominal_rate(const struct pt_clock *clock, const struct intel_pt *pt)
{
    return clock->ratio ? (double)pt->nominal_ratio / clock->ratio : 0;
}

/* The cycles up to the next MTC show how long one takes, unless the core stopped meanwhile. */
static double measured_rate(struct pt_clock clock, const struct intel_pt *pt, struct packets ahead)
{
    uint64_t cycles = 0;
    bool follows_cyc = false;
    for (int i = 0; i < LOOKAHEAD; i++) {
        struct packet packet = packets_next(&ahead);
        if (packet.type == PACKET_CYC)
            cycles += packet.value;
        if (packet.type == PACKET_MTC) {
            uint64_t time = time_of_mtc(&clock, pt, (uint8_t)packet.value);
            if (follows_cyc && cycles && time >= clock.now) {
                double rate = (double)(time - clock.now) / (double)cycles;
                return clock.ratio && rate > 1.25 * nominal_rate(&clock, pt) ? 0 : rate;
            }
        }
        if (packet.type <= PACKET_BAD || packet.type == PACKET_TSC ||
            packet.type == PACKET_DISABLE || packet.type == PACKET_OVERFLOW ||
            (packet.type == PACKET_CBR && packet.value != clock.ratio))
            break;
        follows_cyc = packet.type == PACKET_CYC || (follows_cyc && packet.type == PACKET_IGNORED);
    }
    return 0;
}

static void take_cyc(struct pt_clock *clock, const struct intel_pt *pt, uint64_t cycles)
{
    clock->cycles_since += cycles;
    clock->cycles += clock->counts ? cycles : 0;
    double rate = clock->ticks_per_cycle > 0 ? clock->ticks_per_cycle : nominal_rate(clock, pt);
    double ticks = (double)clock->cycles_since * rate;
    if (clock->cycle_origin && ticks < (double)TSC_RANGE)
        clock->now = MAX(clock->now, clock->cycle_origin + (uint64_t)ticks);
}

static void count_cycles_from(struct pt_clock *clock, uint64_t time)
{
    clock->cycle_origin = time;
    clock->cycles_since = 0;
    clock->ticks_per_cycle = 0;
}

static void take_mtc(struct pt_clock *clock, const struct intel_pt *pt, struct packets *packets,
                     uint8_t mtc, bool follows_cyc)
{
    uint64_t time = time_of_mtc(clock, pt, mtc);
    /* Without CYC packets, cycles follow from the time and the core's frequency. */
    if (!pt->hardware.has_cycles && clock->counts && pt->nominal_ratio && time > clock->now)
        clock->cycles += (time - clock->now) * clock->ratio / pt->nominal_ratio;
    clock->now = MAX(clock->now, time);
    if (!follows_cyc)
        return;
    count_cycles_from(clock, time);
    clock->ticks_per_cycle = measured_rate(*clock, pt, *packets);
    packets_rewind(packets);
}

void clock_take(struct pt_clock *clock, const struct intel_pt *pt, struct packets *packets,
                struct packet packet, size_t offset)
{
    bool follows_cyc = offset == clock->cyc_end;
    if (packet.type == PACKET_TSC) {
        take_tsc(clock, packet.value);
        if (follows_cyc)
            count_cycles_from(clock, clock->now);
    } else if (packet.type == PACKET_TMA) {
        take_tma(clock, pt, packet);
    } else if (packet.type == PACKET_MTC) {
        if (clock->has_crystal)
            take_mtc(clock, pt, packets, (uint8_t)packet.value, follows_cyc);
    } else if (packet.type == PACKET_CYC) {
        take_cyc(clock, pt, packet.value);
        clock->cyc_end = packets->offset;
    } else if (packet.value != clock->ratio) {
        clock->ratio = (unsigned)packet.value;
        count_cycles_from(clock, clock->now);
    }
}

#endif
