/* Instruction bytes: kcore, and the text pokes that turn stored bytes into those of a moment. */
#include "resolve/kernel/state.h"

enum {
    /* perf starts its copy at _stext, which is near _text; another boot is at least 2 MiB off. */
    SAME_PLACE_LIMIT = 1 << 20,
    POKED_BYTE_LIMIT = 8 << 20,
};

static bool starts_at_reference(const struct kernel *kernel, const kcore_ranges *ranges)
{
    array_each (range, ranges)
        if (range->start - kernel->reference + SAME_PLACE_LIMIT < 2 * SAME_PLACE_LIMIT)
            return true;
    return false;
}

static bool check_boot(struct kernel *kernel, const struct candidate *candidate,
                       const kcore_ranges *ranges, struct error *why)
{
    if (candidate->origin == ORIGIN_HOST) {
        /* The locator has seen to the boot; where it doubts the kernel, kallsyms must show that. */
        if (candidate->doubt != REASON_FILE_UNVERIFIABLE)
            return true;
        const struct kallsyms_copy *running = kernel_own_copy(kernel);
        return (running && running->origin == ORIGIN_HOST && running->same_boot) ||
               failure(why, "nothing shows that it is of the recorded kernel");
    }
    const struct kallsyms_copy *own =
        candidate->origin == ORIGIN_RECORDING ? kernel_own_copy(kernel) : NULL;
    bool has_own_lines = own && own->origin == ORIGIN_RECORDING;
    return (has_own_lines ? own->same_boot : starts_at_reference(kernel, ranges)) ||
           failure(why, "it is of another boot");
}

static enum reason judge_kcore(void *context, struct candidate *candidate, struct error *why)
{
    struct kernel *kernel = context;
    struct span headers = candidate->file->bytes;
    kcore_ranges ranges = {0};
    if (!kcore_parse(headers, candidate->live ? UINT64_MAX : headers.size, &ranges, why)) {
        notes_add(kernel->kernels->context->notes, "%s was not used: %s", candidate->file->path,
                  why->message);
        return REASON_FILE_DAMAGED;
    }
    if (!check_boot(kernel, candidate, &ranges, why)) {
        array_free(&ranges);
        return REASON_KERNEL_MISMATCH;
    }
    candidate->doubt = REASON_NONE;
    kernel->kcore.ranges = ranges;
    return REASON_NONE;
}

const struct kcore *kernel_kcore(struct kernel *kernel)
{
    struct kcore *kcore = &kernel->kcore;
    if (!once_begin(&kcore->once))
        return kcore;
    lock_take(&kernel->kernels->lock);
    struct wanted_file wanted = {.role = ROLE_KCORE,
                                 .build_id = kernel->build_id,
                                 .pid = kernel->guest_pid,
                                 .judge = judge_kcore,
                                 .context = kernel};
    const struct search *search = locate(kernel->kernels->context->locator, &wanted);
    if (!search->failure) {
        kcore->found = &search->found;
        kcore->source = kernel_source_of(kernel, kcore->found);
        kernel_read_module_list(kernel, kcore->found->file->path, &kcore->modules);
    }
    lock_drop(&kernel->kernels->lock);
    once_end(&kcore->once);
    return kcore;
}

const char *kcore_caveat(const struct kcore *kcore)
{
    return kcore->found->origin == ORIGIN_RECORDING
               ? "kcore shows the code as it was before the workload started"
               : "kcore shows the code as it was after the recording";
}

size_t kernel_read_kcore(struct kernel *kernel, uint64_t address, uint8_t *bytes, size_t size,
                         struct code_origin *origin)
{
    const struct kcore *kcore = kernel_kcore(kernel);
    size_t done = 0;
    while (done < size) {
        const struct kcore_range *range = kcore_find(&kcore->ranges, address + done);
        if (!range)
            break;
        size_t wanted = (size_t)MIN(size - done, range->end - (address + done));
        uint64_t offset = range->offset + (address + done - range->start);
        size_t got = candidate_read(kcore->found, offset, bytes + done, wanted);
        done += got;
        if (got < wanted)
            break;
    }
    if (done) {
        origin->source = kcore->source;
        origin->from_live_kernel = kcore->found->live;
        if (kcore->found->origin == ORIGIN_CACHE)
            origin->caveat = "this kcore was copied at another time, and the kernel patches itself";
    }
    return done;
}

static int compare_poked_bytes(const void *left, const void *right)
{
    const struct poked_byte *a = left;
    const struct poked_byte *b = right;
    return a->address != b->address ? ORDER(a->address, b->address) : ORDER(a->poke, b->poke);
}

static void index_pokes(struct kernels *kernels, const text_poke_list *pokes)
{
    if (!once_begin(&kernels->poked_once))
        return;
    for (size_t i = 0; i < pokes->count; i++) {
        const struct text_poke *poke = &pokes->items[i];
        size_t size = MAX(poke->old_bytes.size, poke->new_bytes.size);
        if (kernels->poked.count + size > POKED_BYTE_LIMIT) {
            notes_add(kernels->context->notes,
                      "%s: text pokes after the first %d MiB were ignored; later kernel code may "
                      "be shown as it was before them",
                      kernels->context->info->path, POKED_BYTE_LIMIT >> 20);
            break;
        }
        for (size_t offset = 0; offset < size; offset++)
            array_push(&kernels->poked, (struct poked_byte){poke->address + offset, poke->time, i});
    }
    array_sort(&kernels->poked, compare_poked_bytes);
    once_end(&kernels->poked_once);
}

/* Of the `count` changes to one byte: what the latest wrote, or else what the next found. */
static const uint8_t *byte_at_time(const struct kernel_object *object, const text_poke_list *pokes,
                                   const struct poked_byte *changes, size_t count, uint64_t time)
{
    size_t past = count_up_to(changes, count, time, time);
    bool was_written = past && changes[past - 1].time >= object->since;
    if (!was_written && past == count)
        return NULL;
    const struct poked_byte *change = &changes[was_written ? past - 1 : past];
    const struct text_poke *poke = &pokes->items[change->poke];
    struct span bytes = was_written ? poke->new_bytes : poke->old_bytes;
    uint64_t offset = change->address - poke->address;
    return offset < bytes.size ? bytes.data + offset : NULL;
}

/* Changes the `known` bytes, and adds those that follow them without a gap. Returns the total. */
static size_t apply_pokes(const struct kernel_object *object, const text_poke_list *pokes,
                          uint64_t address, uint64_t time, uint8_t *bytes, size_t size,
                          size_t known)
{
    const struct poked_byte *all = object->kernel->kernels->poked.items;
    size_t count = object->kernel->kernels->poked.count;
    size_t next = address ? count_up_to(all, count, address, address - 1) : 0;
    while (next < count && all[next].address - address < size &&
           all[next].address - address <= known) {
        size_t offset = (size_t)(all[next].address - address);
        size_t changes = count_up_to(all + next, count - next, address, all[next].address);
        const uint8_t *byte = byte_at_time(object, pokes, all + next, changes, time);
        if (byte) {
            bytes[offset] = *byte;
            known += offset == known;
        }
        next += changes;
    }
    return known;
}

size_t kernel_object_read(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                          size_t size, struct code_origin *origin)
{
    struct kernel_object *self = CONTAINER_OF(object, struct kernel_object, object);
    struct kernels *kernels = self->kernel->kernels;
    /* The image has no range when nothing shows where it is. */
    if (self->end && !is_within(address, self->start, self->end))
        return 0;
    size = (size_t)MIN(size, (self->end ? self->end : UINT64_MAX) - address);
    size_t stored = size ? self->read_stored(self, address, bytes, size, origin) : 0;

    const text_poke_list *pokes = space_text_pokes(kernels->context->space);
    if (!pokes->count || self->kernel->guest_pid)
        return stored;
    index_pokes(kernels, pokes);
    size_t known = apply_pokes(self, pokes, address, time, bytes, size, stored);
    if (known && !stored)
        *origin = (struct code_origin){.source = "the recording's text pokes"};
    return known;
}
