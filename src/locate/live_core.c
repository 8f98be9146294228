#include "locate/live_core.h"

#include <errno.h>
#include <unistd.h>

/* Program headers and notes; the kernel's memory starts far beyond this. */
enum { HEADER_SIZE = 64 << 10 };

static size_t read_at(int descriptor, uint64_t offset, void *bytes, size_t size)
{
    size_t done = 0;
    while (done < size && offset <= INT64_MAX - size) {
        ssize_t got = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    return done;
}

void search_live_core(struct search_state *search, const char *path)
{
    struct stat status;
    int descriptor = file_open_regular(path, &status, NULL);
    if (descriptor < 0) {
        search_refuse(search, path, REASON_FILE_MISSING,
                      errno == ENOENT ? "not found" : "only root may read it");
        return;
    }
    struct live_core *core = NEW(struct live_core);
    core->descriptor = descriptor;
    core->keeps_reads = search->locator->options->for_packing;
    uint8_t *headers = memory_new(HEADER_SIZE, 1);
    core->headers = file_adopt(path, headers, read_at(descriptor, 0, headers, HEADER_SIZE));
    lock_take(&search->locator->lock);
    array_push(&search->locator->live_cores, core);
    lock_drop(&search->locator->lock);
    search_offer(search, &(struct held_file){core->headers},
                 (struct candidate){.origin = ORIGIN_HOST, .live = core});
}

void live_core_close(struct live_core *core)
{
    close(core->descriptor);
    file_close(core->headers);
    array_free(&core->reads);
    free(core);
}

size_t candidate_read(const struct candidate *candidate, uint64_t offset, void *bytes, size_t size)
{
    struct live_core *core = candidate->live;
    if (!core) {
        struct reader reader = reader_at(candidate->file->bytes, offset, false);
        size = MIN(size, reader.left);
        read_into(&reader, bytes, size);
        return size;
    }
    size = read_at(core->descriptor, offset, bytes, size);
    if (core->keeps_reads && size) {
        LOCKED(&core->lock);
        array_push(&core->reads, (struct byte_range){offset, size});
    }
    return size;
}
