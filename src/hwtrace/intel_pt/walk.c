#include "hwtrace/intel_pt/cursor.h"

#if HAVE_LIBIPT

enum { PREFETCH_DISTANCE = 40 }; /* in steps */

/* Brent's way to notice a circle of direct jumps, which would never use up a packet. */
struct circle_watch {
    uint64_t mark;
    uint64_t count;
};

static inline bool goes_in_circles(struct circle_watch *watch, uint64_t ip)
{
    if (ip == watch->mark)
        return true;
    if (!(watch->count & (watch->count + 1)))
        watch->mark = ip;
    watch->count++;
    return false;
}

enum cpu_mode walk_mode(const struct trace_cursor *cursor, uint64_t address)
{
    if (cursor->in_guest)
        return address >> 63 ? MODE_GUEST_KERNEL : MODE_GUEST_USER;
    if (!cursor->pt->is_64_bit)
        return MODE_UNKNOWN;
    return address >> 63 ? MODE_KERNEL : MODE_USER;
}

/* A switch is recorded a little before or after the kernel changes stacks, which is what counts. */
static void hold_thread(struct trace_cursor *cursor)
{
    struct flow_writer *writer = cursor->writer;
    bool holds = cursor->pt->switch_address && cursor->ip && !cursor->awaits_switch &&
                 writer->scope.mode == MODE_KERNEL;
    bool releases = writer->holds_thread && !holds;
    writer->holds_thread = holds;
    if (releases) {
        flow_review_thread(writer);
        cursor->key = 0;
    }
}

static void pass_switch(struct trace_cursor *cursor)
{
    int32_t before = cursor->writer->scope.tid;
    cursor->awaits_switch = true;
    hold_thread(cursor);
    cursor->awaits_switch = cursor->writer->scope.tid == before;
    hold_thread(cursor);
}

/* The cycles so far include those of `ahead` + 1 instructions that are yet to be added. */
static void catch_up(struct trace_cursor *cursor, uint64_t ahead)
{
    struct flow_writer *writer = cursor->writer;
    if (!cursor->clock_moved)
        return;
    cursor->clock_moved = false;
    int32_t before = writer->scope.tid;
    cursor->latest_time = MAX(cursor->latest_time, cursor->clock.now);
    if (cursor->latest_time)
        flow_set_time(writer, cursor->latest_time);
    if (!writer->context_written) {
        cursor->key = 0;
        cursor->awaits_switch &= writer->scope.tid == before;
        hold_thread(cursor);
    }
    if (cursor->clock.cycles)
        flow_add(writer, (struct step){
                             .kind = STEP_CYCLES, .value = cursor->clock.cycles, .target = ahead});
    cursor->clock.cycles = 0;
}

void walk_catch_up(struct trace_cursor *cursor)
{
    catch_up(cursor, 0);
}

/*
 * Timestamps may be far apart, and what the kernel did must count by the time that it returns. So,
 * as in perf, the time then moves on by two cycles for each instruction since the last one.
 */
static void estimate_return(struct trace_cursor *cursor, uint64_t target, uint64_t uncounted)
{
    uint64_t ticks = 2 * (cursor->since_clock + uncounted);
    if (cursor->clock.ratio && cursor->pt->nominal_ratio)
        ticks = ticks * cursor->pt->nominal_ratio / cursor->clock.ratio;
    uint64_t estimate = cursor->clock.now + ticks;
    bool returns = (!cursor->ip || cursor->ip >> 63) && target && !(target >> 63);
    if (returns && cursor->clock.now && estimate > cursor->latest_time) {
        cursor->latest_time = estimate;
        cursor->clock_moved = true;
    }
}

bool walk_has_code(struct trace_cursor *cursor, uint64_t address)
{
    uint8_t byte;
    cursor->key = 0;
    flow_set_task(cursor->writer, -1, walk_mode(cursor, address));
    return flow_read(cursor->writer, address, &byte, 1);
}

void walk_enter(struct trace_cursor *cursor, uint64_t address)
{
    cursor->ip = address;
    cursor->clock.counts = address;
    cursor->in_guest = cursor->next_in_guest;
    enum cpu_mode mode = address ? walk_mode(cursor, address) : cursor->writer->scope.mode;
    if (cursor->set != cursor->next_set || mode != cursor->writer->scope.mode) {
        cursor->set = cursor->next_set;
        cursor->key = 0;
        cursor->awaits_switch = false;
        flow_set_task(cursor->writer, -1, mode);
    }
    if (cursor->pt->switch_address)
        hold_thread(cursor);
}

void walk_lose(struct trace_cursor *cursor, enum reason reason, enum trace_code code)
{
    walk_catch_up(cursor);
    flow_add_error(cursor->writer, reason, cursor->ip, code);
    /* Calls and returns will go unseen, so no compressed return can be trusted. */
    cursor->return_count = 0;
    cursor->waiting_count = 0;
    cursor->is_lost = code != TRACE_CODE_OVERFLOW;
    walk_enter(cursor, 0);
}

static const struct block *find_block(struct trace_cursor *cursor)
{
    bool is_switch = cursor->ip == cursor->pt->switch_address;
    if (is_switch)
        pass_switch(cursor);
    struct block *block =
        (struct block *)block_find(cursor->cache, cursor->writer, cursor->set, cursor->ip);
    cursor->key = block->key == block_key(cursor->writer, cursor->set) ? block->key : 0;
    if (is_switch)
        block->key = 1; /* so that the walk comes here each time */
    return block;
}

static inline const struct block *block_here(struct trace_cursor *cursor)
{
    const struct block *block = &cursor->cache->blocks[block_slot(cursor->ip, cursor->key)];
    if (__builtin_expect(block->step.value == cursor->ip && block->key == cursor->key, true))
        return block;
    return find_block(cursor);
}

static inline struct step *add_run(struct trace_cursor *cursor, const struct step *run)
{
    struct flow_block *out = cursor->writer->block;
    array_push(&out->steps, *run);
    struct step *step = &out->steps.items[out->steps.count - 1];
    step->flow = run->flow | cursor->transaction;
    cursor->since_clock += run->run_count;
    return step;
}

/* A packet's time is that of the branch that it tells of, not of the instructions before. */
static struct step *add_run_in_time(struct trace_cursor *cursor, const struct step *run)
{
    struct step last = *run;
    if (run->run_count > 1 && cursor->pt->samples_instructions) {
        struct step *before = add_run(cursor, run);
        cursor->since_clock--;
        before->run_count--;
        before->run_size -= run->last_size;
        before->last_size = 0;
        before->flow = cursor->transaction;
        before->taken = false;
        last.value += before->run_size;
        last.run_size = run->last_size;
        last.run_count = 1;
    }
    uint64_t moment = cursor->writer->written_moment;
    catch_up(cursor, last.run_count - 1U);
    flow_use_moment(cursor->writer, moment);
    return add_run(cursor, &last);
}

static inline struct step *add_decided_run(struct trace_cursor *cursor, const struct block *block)
{
    return cursor->clock_moved ? add_run_in_time(cursor, &block->step)
                               : add_run(cursor, &block->step);
}

static inline void push_return(struct trace_cursor *cursor, const struct block *block)
{
    cursor->returns[cursor->return_top++ % RETURN_STACK_SIZE] =
        block->step.value + block->step.run_size;
    cursor->return_count += cursor->return_count < RETURN_STACK_SIZE;
}

static inline uint64_t pop_return(struct trace_cursor *cursor)
{
    if (!cursor->return_count)
        return 0;
    cursor->return_count--;
    return cursor->returns[--cursor->return_top % RETURN_STACK_SIZE];
}

static inline bool pass_direct(struct trace_cursor *cursor, const struct block *block,
                               struct circle_watch *watch)
{
    add_run(cursor, &block->step);
    if (block->ending == ENDS_CALL)
        push_return(cursor, block);
    cursor->ip = block->step.target;
    if (cursor->ip && !goes_in_circles(watch, cursor->ip))
        return true;
    walk_lose(cursor, REASON_TRACE_SYNC_LOST, TRACE_CODE_ENDLESS_LOOP);
    return false;
}

/* The block does not fit the packet, or has no code. As in perf, its instructions still count. */
static void fail_at(struct trace_cursor *cursor, const struct block *block)
{
    if (block->ending == ENDS_UNREADABLE) {
        walk_lose(cursor, REASON_NO_CODE_BYTES, TRACE_CODE_NO_INSTRUCTION);
        return;
    }
    if (block->step.run_count) {
        add_run(cursor, &block->step)->taken = false;
        cursor->ip += (uint64_t)(block->step.run_size - block->step.last_size);
    }
    walk_lose(cursor, REASON_TRACE_SYNC_LOST, TRACE_CODE_MISMATCH);
}

static void take_target(struct trace_cursor *cursor, const struct block *block,
                        struct packet packet)
{
    if (block->ending == ENDS_CALL || block->ending == ENDS_INDIRECT_CALL)
        push_return(cursor, block);
    else if (block->ending == ENDS_RETURN)
        pop_return(cursor);
    estimate_return(cursor, packet.value, block->step.run_count);
    struct step *run = add_decided_run(cursor, block);
    cursor->in_guest = cursor->next_in_guest;
    run->target = packet.value;
    if (packet.value)
        run->target_mode = walk_mode(cursor, packet.value) & 7U;
    run->taken = true;
    if (packet.type == PACKET_DISABLE || !packet.value)
        run->flow |= FLOW_BRANCH | FLOW_TRACE_END;
    walk_enter(cursor, packet.type == PACKET_DISABLE ? 0 : packet.value);
}

/* Passes the branch of a block that is not conditional. True if that used up a bit. */
static bool pass_indirect(struct trace_cursor *cursor, const struct block *block, bool bit)
{
    if (block->ending == ENDS_RETURN && cursor->pt->compresses_returns) {
        uint64_t target = bit ? pop_return(cursor) : 0;
        if (target)
            cursor->ip = add_decided_run(cursor, block)->target = target;
        else
            fail_at(cursor, block);
        return true;
    }
    struct packet packet;
    if (block->ending < ENDS_UNREADABLE && cursor_deferred_target(cursor, &packet))
        take_target(cursor, block, packet);
    else if (!cursor->is_over)
        fail_at(cursor, block);
    else
        cursor->ip = 0;
    return false;
}

/* The common case, in a loop that keeps its state in registers. Returns the bits that are left. */
static unsigned pass_conditionals(struct trace_cursor *cursor, uint64_t bits, unsigned left)
{
    struct flow_block *out = cursor->writer->block;
    array_reserve(&out->steps, out->steps.count + left);
    struct step *step = out->steps.items + out->steps.count;
    /* The reader, on another core, was the last to touch this memory. */
    if (out->steps.capacity - out->steps.count > PREFETCH_DISTANCE + 3) {
        __builtin_prefetch(step + PREFETCH_DISTANCE, 1);
        __builtin_prefetch(step + PREFETCH_DISTANCE + 3, 1);
    }
    const struct block *blocks = cursor->cache->blocks;
    uint64_t ip = cursor->ip, key = cursor->key, count = 0;
    for (; left; step++) {
        const struct block *block = &blocks[block_slot(ip, key)];
        if (block->step.value != ip || block->key != key || block->ending != ENDS_CONDITIONAL)
            break;
        uint64_t bit = bits >> --left & 1, next = ip + block->step.run_size;
        ip = next ^ ((next ^ block->step.target) & -bit);
        count += block->step.run_count;
        *step = block->step;
        step->taken = (uint8_t)bit;
    }
    out->steps.count = (size_t)(step - out->steps.items);
    cursor->ip = ip;
    cursor->since_clock += count;
    return left;
}

void walk_bits(struct trace_cursor *cursor, struct packet packet)
{
    struct circle_watch watch = {0};
    for (unsigned left = packet.count; left && cursor->ip;) {
        unsigned before = left;
        if (!cursor->clock_moved && !cursor->transaction)
            left = pass_conditionals(cursor, packet.value, left);
        if (!left || !cursor->ip)
            break;
        if (left != before)
            watch = (struct circle_watch){0};
        const struct block *block = block_here(cursor);
        bool bit = packet.value >> (left - 1) & 1;
        if (block->ending == ENDS_CONDITIONAL) {
            uint64_t next = block->step.value + block->step.run_size, target = block->step.target;
            add_decided_run(cursor, block)->taken = bit;
            cursor->ip = bit ? target : next;
            left--;
        } else if (block->ending < ENDS_CONDITIONAL) {
            pass_direct(cursor, block, &watch);
            continue;
        } else {
            left -= pass_indirect(cursor, block, bit);
        }
        watch = (struct circle_watch){0};
    }
}

/* Erratum SKL014: a direct branch that leaves the filters may end tracing with no address. */
static bool leaves_trace(const struct trace_cursor *cursor, const struct block *block,
                         struct packet *packet)
{
    const struct step *run = &block->step;
    if (packet->value)
        return packet->value == run->target ||
               (block->ending == ENDS_CONDITIONAL && packet->value == run->value + run->run_size);
    if (run->taken && cursor->pt->filters.count) {
        const struct flow_writer *writer = cursor->writer;
        struct place place =
            resolver_place(writer->code->resolver, &writer->scope.view, run->mode, run->target);
        packet->value = intel_pt_filters_out(cursor->pt, &place) ? run->target : 0;
    }
    return packet->value || block->ending == ENDS_CONDITIONAL;
}

void walk_to_branch(struct trace_cursor *cursor, struct packet packet)
{
    struct circle_watch watch = {0};
    const struct block *block;
    bool fits;
    do {
        block = block_here(cursor);
        fits = block->ending > ENDS_CONDITIONAL
                   ? block->ending < ENDS_UNREADABLE
                   : packet.type == PACKET_DISABLE && leaves_trace(cursor, block, &packet);
    } while (!fits && block->ending < ENDS_CONDITIONAL && pass_direct(cursor, block, &watch));
    if (fits)
        take_target(cursor, block, packet);
    else if (cursor->ip)
        fail_at(cursor, block);
}

bool walk_reaches(struct trace_cursor *cursor, uint64_t address)
{
    struct circle_watch watch = {0};
    uint64_t start = cursor->ip;
    const struct block *block = block_here(cursor);
    while (address - cursor->ip >= block->step.run_size && block->ending < ENDS_CONDITIONAL &&
           !goes_in_circles(&watch, cursor->ip = block->step.target))
        block = block_here(cursor);
    bool reaches = address - cursor->ip < MAX(block->step.run_size, 1U);
    cursor->ip = start;
    return reaches;
}

bool walk_at_vm_entry(struct trace_cursor *cursor)
{
    const struct step *run = &block_here(cursor)->step;
    return run->run_count == 1 && (run->flow & FLOW_VM_ENTRY);
}

bool walk_to_address(struct trace_cursor *cursor, uint64_t address)
{
    struct circle_watch watch = {0};
    while (cursor->ip != address) {
        const struct block *block = block_here(cursor);
        struct step part = block->step;
        /* Some processors give the address after a software interrupt rather than its own. */
        bool ends_in_trap = part.flow == (FLOW_BRANCH | FLOW_CALL | FLOW_INTERRUPT);
        if (address - part.value < (uint64_t)part.run_size + ends_in_trap &&
            block_until(cursor->writer, block, address, &part)) {
            add_run(cursor, &part)->taken = false;
            cursor->ip = address;
        } else if (block->ending >= ENDS_CONDITIONAL) {
            fail_at(cursor, block);
            return false;
        } else if (!pass_direct(cursor, block, &watch)) {
            return false;
        }
    }
    return true;
}

void walk_jump(struct trace_cursor *cursor, uint64_t target, unsigned flow)
{
    estimate_return(cursor, target, 0);
    walk_catch_up(cursor);
    struct step jump = {.kind = STEP_JUMP,
                        .value = cursor->ip,
                        .target = target,
                        .flow = (uint16_t)(flow | FLOW_BRANCH | cursor->transaction),
                        .mode = walk_mode(cursor, cursor->ip) & 7U};
    if (!cursor->ip)
        walk_enter(cursor, target);
    cursor->in_guest = cursor->next_in_guest;
    jump.target_mode = target ? walk_mode(cursor, target) & 7U : jump.mode;
    if (!jump.value)
        jump.mode = jump.target_mode;
    flow_add(cursor->writer, jump);
    walk_enter(cursor, flow & FLOW_TRACE_END ? 0 : target);
}

#endif
