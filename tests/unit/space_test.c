/* Mappings over time, against a model that copies whole address spaces page by page. */
#include "base/text.h"
#include "space/space.h"
#include "unit/unit.h"
#include "writer/writer.h"

#include <stdio.h>

enum { PAGE = 4096, PAGES = 40, PIDS = 5, STEPS = 400, SEEDS = 10 };

struct page {
    int file; /* the step that mapped it; 0: none */
    uint64_t offset;
};

struct model {
    struct page pages[PIDS + 1][PAGES];
};

static void random_step(struct writer *writer, struct model *model, int step, uint64_t *seed)
{
    int32_t pid = (int32_t)(1 + next_random(seed) % PIDS);
    int32_t parent = pid % PIDS + 1;
    struct writer_origin origin = {
        .pid = pid, .tid = pid, .time = (uint64_t)step * 10, .misc = MODE_USER};
    uint64_t kind = next_random(seed) % 20;
    if (kind == 0) {
        origin.misc |= MISC_COMM_EXEC;
        writer_comm(writer, origin, "new");
        memset(model->pages[pid], 0, sizeof model->pages[pid]);
    } else if (kind == 1) {
        writer_task(writer, origin, RECORD_FORK, parent, parent);
        memcpy(model->pages[pid], model->pages[parent], sizeof model->pages[pid]);
    } else if (kind == 2) {
        writer_task(writer, origin, RECORD_EXIT, parent, parent);
    } else {
        uint64_t first = next_random(seed) % PAGES;
        uint64_t count = 1 + next_random(seed) % MIN(PAGES - first, kind);
        uint64_t offset = next_random(seed) % 9 * PAGE;
        AUTO_FREE char *path = memory_format("/%d", step);
        /* A thread maps for its whole process. */
        origin.tid = kind % 2 ? pid : pid + 100;
        writer_mmap(writer, origin,
                    &(struct writer_mmap){first * PAGE, count * PAGE, offset, path});
        for (uint64_t i = 0; i < count; i++)
            model->pages[pid][first + i] = (struct page){step, offset + i * PAGE};
    }
}

static void assert_same_pages(const struct view *view, const struct page *pages)
{
    for (uint64_t address = 0; address < PAGES * PAGE; address += PAGE / 2) {
        const struct page *page = &pages[address / PAGE];
        const struct mapping *mapping = regions_find(view->user->regions, address);
        assert_int_equal(mapping ? strtol(mapping->backing->path + 1, NULL, 10) : 0, page->file);
        if (mapping)
            assert_int_equal(mapping_file_offset(mapping, address), page->offset + address % PAGE);
    }
}

static void write_history(uint64_t seed, struct model *models)
{
    struct writer *writer = writer_create(&(struct writer_options){0});
    writer_add_event(writer,
                     &(struct writer_event){.sample_type = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME,
                                            .flags = ATTR_SAMPLE_ID_ALL});
    for (int step = 1; step < STEPS; step++) {
        models[step] = models[step - 1];
        random_step(writer, &models[step], step, &seed);
        int32_t pid = (int32_t)(1 + next_random(&seed) % (4 * PIDS));
        struct writer_origin origin = {
            .pid = pid, .tid = pid, .time = (uint64_t)step * 10 + 5, .misc = MODE_USER};
        if (pid <= PIDS)
            writer_sample(writer, origin, &(struct writer_sample){0});
    }
    assert_true(writer_save(writer, "space.data", NULL));
    writer_destroy(writer);
}

/* Views are checked only at the end, when later records have had every chance to spoil them. */
static void check_pass(struct space *space, struct recording *recording, const struct model *models)
{
    ARRAY(struct view) views = {0};
    assert_true(recording_rewind(recording, NULL));
    for (struct record record; recording_next(recording, &record, NULL) == READ_RECORD;) {
        if (record.type == RECORD_SAMPLE)
            array_push(&views, space_view(space, &record));
        else
            space_apply(space, &record);
    }
    assert_true(views.count > STEPS / 8);
    array_each (view, &views)
        assert_same_pages(view, models[view->time / 10].pages[view->task->pid]);
    array_free(&views);
}

static void views_and_history_agree_with_a_naive_model(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO_FREE struct model *models = memory_new(STEPS, sizeof *models);
        write_history(seed, models);
        struct recording *recording =
            recording_open("space.data", &(struct recording_options){0}, NULL);
        struct space *space = space_create(recording);
        space_begin_history(space);
        check_pass(space, recording, models);
        space_end_history(space);
        check_pass(space, recording, models);
        for (size_t step = 0; step < STEPS; step++) {
            for (int32_t pid = 1; pid <= PIDS; pid++) {
                struct view view = space_view_at(space, pid, step * 10);
                assert_same_pages(&view, models[step].pages[pid]);
            }
        }
        space_destroy(space);
        recording_close(recording);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_and_history_agree_with_a_naive_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
