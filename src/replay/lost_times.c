#include "replay/lost_times.h"

/* LOST is written with the next record, whose own time is a little older. */
enum { CPU_LIMIT = 1 << 14, SAME_MOMENT_NS = 20000 };

struct loss {
    uint64_t start;
    uint64_t end;
};

struct cpu_losses {
    uint64_t latest;
    uint64_t before_latest;
    ARRAY(struct loss) losses;
};

static size_t slot_of(int32_t cpu)
{
    return cpu >= 0 && cpu < CPU_LIMIT ? (size_t)cpu + 1 : 0;
}

static void add_record(struct lost_times *lost, const struct record *record)
{
    if (!record->time)
        return;
    struct cpu_losses *cpu = array_at(&lost->cpus, slot_of(record->cpu));
    if (record->type == RECORD_LOST) {
        struct loss loss = {cpu->latest, record->time};
        if (cpu->latest < record->time && record->time - cpu->latest < SAME_MOMENT_NS)
            loss = (struct loss){cpu->before_latest, cpu->latest};
        array_push(&cpu->losses, loss);
        lost->has_any = true;
    }
    cpu->before_latest = cpu->latest;
    cpu->latest = record->time;
}

static void read_ahead(struct lost_times *lost)
{
    struct recording *recording = locator_reopen_recording(lost->session->locator, 0);
    if (recording) {
        struct record record;
        struct error error;
        while (recording_next(recording, &record, &error) == READ_RECORD)
            add_record(lost, &record);
        recording_close(recording);
    }
    lost->is_complete = true;
}

void lost_times_observe(struct lost_times *lost, const struct record *record)
{
    enum { RECORDS_BETWEEN_LOOKS = 64 };
    if (lost->is_complete || !record->time)
        return;
    /* A file's reader is a round or two ahead of the records that it hands out. */
    if (lost->session->is_live)
        add_record(lost, record);
    else if ((lost->records++ % RECORDS_BETWEEN_LOOKS == 0 || record->type == RECORD_LOST) &&
             recording_progress(lost->session->recording).lost_samples)
        read_ahead(lost);
}

static bool overlaps(const struct cpu_losses *cpu, uint64_t start, uint64_t end)
{
    size_t over = count_up_to(cpu->losses.items, cpu->losses.count, end, start);
    return over < cpu->losses.count && cpu->losses.items[over].start < end;
}

bool lost_times_search(const struct lost_times *lost, int32_t cpu, uint64_t start, uint64_t end)
{
    for (size_t slot = 0; slot < lost->cpus.count; slot++)
        if ((cpu < 0 || !slot || slot == slot_of(cpu)) &&
            overlaps(&lost->cpus.items[slot], start, end))
            return true;
    return false;
}

void lost_times_free(struct lost_times *lost)
{
    array_each (cpu, &lost->cpus)
        array_free(&cpu->losses);
    array_free(&lost->cpus);
}
