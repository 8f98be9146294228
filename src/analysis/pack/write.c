/* The bundle as a zstd tar. libarchive's own zstd filter writes no checksum. */
#include "analysis/pack/contents.h"
#include "base/libarchive.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

enum { PIECE_SIZE = 1 << 20 };

struct packing {
    struct archive *archive;
    const struct bundle_sink *sink;
    struct error *error;
    ZSTD_CCtx *compressor;
    void *compressed; /* PIECE_SIZE bytes */
    bool sink_failed;
    uint64_t done;
    uint64_t total;
};

static bool compress(struct packing *packing, const void *bytes, size_t size,
                     ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {bytes, size, 0};
    for (size_t left = 1; in.pos < in.size || (directive == ZSTD_e_end && left);) {
        ZSTD_outBuffer out = {packing->compressed, PIECE_SIZE, 0};
        left = ZSTD_compressStream2(packing->compressor, &out, &in, directive);
        if (ZSTD_isError(left))
            return failure(packing->error, "cannot write the bundle: %s", ZSTD_getErrorName(left));
        if (out.pos &&
            !packing->sink->write(packing->sink->context, out.dst, out.pos, packing->error))
            return false;
    }
    return true;
}

static la_ssize_t pass_on(struct archive *archive, void *context, const void *bytes, size_t size)
{
    (void)archive;
    struct packing *packing = context;
    if (!packing->sink_failed)
        packing->sink_failed = !compress(packing, bytes, size, ZSTD_e_continue);
    return packing->sink_failed ? -1 : (la_ssize_t)size;
}

static bool check(const struct packing *packing, bool succeeded)
{
    if (succeeded || packing->sink_failed)
        return !packing->sink_failed;
    const char *cause = libarchive.error_string(packing->archive);
    return failure(packing->error, "cannot write the bundle: %s",
                   cause ? cause : "no reason given");
}

static bool start_member(struct packing *packing, const char *name, uint64_t size,
                         struct timespec modified)
{
    struct archive_entry *entry = memory_check(libarchive.entry_new());
    libarchive.entry_set_pathname(entry, name);
    libarchive.entry_set_mode(entry, AE_IFREG | S_IRUSR | S_IWUSR);
    libarchive.entry_set_size(entry, (la_int64_t)size);
    libarchive.entry_set_mtime(entry, modified.tv_sec, modified.tv_nsec);
    int status = libarchive.write_header(packing->archive, entry);
    libarchive.entry_free(entry);
    return check(packing, status == ARCHIVE_OK);
}

static bool add_piece(struct packing *packing, const void *bytes, size_t size)
{
    packing->done += size;
    if (packing->sink->on_progress)
        packing->sink->on_progress("packing", packing->done, packing->total);
    return check(packing, libarchive.write_data(packing->archive, bytes, size) == (la_ssize_t)size);
}

static bool add_bytes(struct packing *packing, const char *name, struct span bytes,
                      struct timespec modified)
{
    bool written = start_member(packing, name, bytes.size, modified);
    for (size_t at = 0; written && at < bytes.size; at += PIECE_SIZE)
        written = add_piece(packing, bytes.data + at, MIN(bytes.size - at, PIECE_SIZE));
    return written;
}

static bool add_recording_part(struct packing *packing, const struct session *session, size_t index)
{
    int descriptor = recording_descriptor(session->recording, index);
    AUTO_FREE char *name = index ? memory_format(RECORDING_MEMBER_PREFIX "data.%zu", index - 1)
                                 : memory_string(RECORDING_MEMBER_PREFIX "data");
    AUTO_FREE char *piece = memory_resize(NULL, PIECE_SIZE, 1);
    struct stat status;
    if (fstat(descriptor, &status))
        return failure(packing->error, "cannot read %s: %s", session->info->path, strerror(errno));
    bool written = start_member(packing, name, (uint64_t)status.st_size, session->info->written);
    for (off_t at = 0; written && at < status.st_size;) {
        ssize_t got = pread(descriptor, piece, (size_t)MIN(status.st_size - at, PIECE_SIZE), at);
        if (got <= 0)
            return failure(packing->error, "cannot read %s: %s", session->info->path,
                           got ? strerror(errno) : "it has shrunk");
        written = add_piece(packing, piece, (size_t)got);
        at += got;
    }
    return written;
}

static bool open_archive(struct packing *packing, unsigned jobs)
{
    struct archive *archive = packing->archive;
    ZSTD_CCtx_setParameter(packing->compressor, ZSTD_c_checksumFlag, 1);
    /* Only speed and memory depend on these, and some builds of libzstd lack them. */
    ZSTD_CCtx_setParameter(packing->compressor, ZSTD_c_nbWorkers, (int)jobs);
    ZSTD_CCtx_setParameter(packing->compressor, ZSTD_c_jobSize, 2 << 20);
    libarchive.write_set_format_pax_restricted(archive);
    libarchive.write_set_bytes_per_block(archive, PIECE_SIZE);
    libarchive.write_set_bytes_in_last_block(archive, 1);
    return check(packing,
                 libarchive.write_open(archive, packing, NULL, pass_on, NULL) == ARCHIVE_OK);
}

bool contents_write(const struct contents *contents, const struct session *session,
                    const struct bundle_sink *sink, struct error *error)
{
    if (!libarchive_load("a bundle", error))
        return false;
    const struct manifest *manifest = &contents->manifest;
    AUTO_TEXT struct text json = {0};
    manifest_format(manifest, &json);
    AUTO_FREE char *compressed = memory_resize(NULL, PIECE_SIZE, 1);
    struct packing packing = {memory_check(libarchive.write_new()), sink, error,
                              memory_check(ZSTD_createCCtx()), compressed};
    packing.total = json.size + manifest->recording_size;
    array_each (file, &manifest->files)
        packing.total += file->size;

    bool written =
        open_archive(&packing, session->options.jobs) &&
        add_bytes(&packing, MANIFEST_MEMBER, (struct span){(uint8_t *)json.data, json.size},
                  session->info->written);
    for (size_t i = 0; written && recording_descriptor(session->recording, i) >= 0; i++)
        written = add_recording_part(&packing, session, i);
    for (size_t i = 0; written && i < contents->members.count; i++) {
        const struct bundle_member *member = &contents->members.items[i];
        written = add_bytes(&packing, manifest->files.items[i].member, member->file->bytes,
                            member->modified);
    }
    written = written && check(&packing, libarchive.write_close(packing.archive) == ARCHIVE_OK) &&
              compress(&packing, NULL, 0, ZSTD_e_end);
    packing.sink_failed = true; /* freeing flushes what is left */
    libarchive.write_free(packing.archive);
    ZSTD_freeCCtx(packing.compressor);
    return written;
}
