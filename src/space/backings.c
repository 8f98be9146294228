#include "space/backings.h"

#include "base/lines.h"
#include "base/text.h"
#include "space/view.h"

#include <limits.h>

enum { MAP_FLAG_HUGETLB = 0x40000 };

static enum backing_kind kernel_kind(const char *path)
{
    /* With `perf record --vmlinux`, the kernel goes by the name of that file. */
    if (starts_with(path, "[kernel.kallsyms") || starts_with(path, "[guest.kernel.kallsyms") ||
        (starts_with(base_name(path), "vmlinux") && !strstr(base_name(path), ".ko")))
        return BACKING_KERNEL;
    return same_string(path, "__entry_SYSCALL_64_trampoline") ? BACKING_ENTRY_TRAMPOLINE
                                                              : BACKING_MODULE;
}

static enum backing_kind user_kind(const char *path, uint32_t flags)
{
    static const char *const anonymous[] = {"//anon",  "/dev/zero", "/anon_hugepage",
                                            "[heap]",  "[stack",    "/SYSV",
                                            "/memfd:", "[anon",     "/dev/ashmem"};
    /* Every mapping comes through here, and two bytes spare most of the calls. */
    for (size_t i = 0; i < COUNT_OF(anonymous); i++)
        if (path[0] == anonymous[i][0] && path[1] == anonymous[i][1] &&
            starts_with(path, anonymous[i]))
            return BACKING_ANONYMOUS;
    if (!*path || ((flags & MAP_FLAG_HUGETLB) && ends_with(path, " (deleted)")))
        return BACKING_ANONYMOUS;
    if (starts_with(path, "[vdso"))
        return BACKING_VDSO;
    return *path == '[' ? BACKING_SPECIAL : BACKING_FILE;
}

static const struct build_id *id_in_table(const struct recording *recording,
                                          const struct backing *backing)
{
    /* The table has -1 for the host, and 0 for the default guest. */
    int32_t pid = backing->guest_pid == DEFAULT_GUEST ? 0
                  : backing->guest_pid                ? backing->guest_pid
                                                      : -1;
    if (backing->kind == BACKING_KERNEL) {
        /* The mapping's name has the reference symbol appended; the table's has not. */
        array_each (entry, &recording_info(recording)->build_ids)
            if (entry->pid == pid && kernel_kind(entry->path) == BACKING_KERNEL)
                return &entry->id;
        return NULL;
    }
    const struct build_id *id = NULL;
    if (backing->is_32_bit)
        id = recording_build_id(recording, "[vdso32]", pid);
    return id ? id : recording_build_id(recording, backing->path, pid);
}

static bool is_same_file(const void *value, const void *wanted)
{
    const struct backing *a = value;
    const struct backing *b = wanted;
    bool same_id = a->build_id_from_table ? !b->build_id.size
                                          : !memcmp(&a->build_id, &b->build_id, sizeof a->build_id);
    return same_id && a->kind == b->kind && a->inode == b->inode && a->major == b->major &&
           a->minor == b->minor && a->generation == b->generation && a->has_inode == b->has_inode &&
           a->is_32_bit == b->is_32_bit && a->guest_pid == b->guest_pid &&
           same_string(a->path, b->path);
}

/* `hash` is that of the path. */
static struct backing *intern_file(struct backings *backings, const struct backing *wanted,
                                   uint64_t hash)
{
    if (wanted->has_inode)
        hash +=
            hash_mix(wanted->inode, wanted->generation) + hash_mix(wanted->major, wanted->minor);
    if (wanted->build_id.size)
        hash += hash_bytes(wanted->build_id.bytes, BUILD_ID_LIMIT);
    hash += (uint32_t)wanted->guest_pid;
    struct backing *backing = table_find(&backings->files, hash, is_same_file, wanted);
    if (backing)
        return backing;

    backing = arena_copy(backings->arena, wanted, sizeof *wanted);
    backing->hash = hash;
    backing->path = arena_string(backings->arena, wanted->path);
    backing->shown = printable(backings->arena, backing->path);
    if (!backing->build_id.size && backings->recording && backing->kind != BACKING_ANONYMOUS) {
        const struct build_id *id = id_in_table(backings->recording, backing);
        if (id && id->size) {
            backing->build_id = *id;
            backing->build_id_from_table = true;
        }
    }
    table_add(&backings->files, hash, backing);
    return backing;
}

struct mapping mapping_of_mmap(struct backings *backings, const struct mmap_record *mmap,
                               uint64_t time, bool in_kernel, int32_t guest_pid)
{
    char path[PATH_MAX + 1];
    size_t length = MIN(mmap->path.size, PATH_MAX);
    if (length)
        memcpy(path, mmap->path.data, length);
    path[length] = '\0';

    uint64_t end = range_end(mmap->start, mmap->length);
    struct backing wanted = {
        .kind = in_kernel ? kernel_kind(path) : user_kind(path, mmap->flags),
        .path = path,
        .build_id = mmap->build_id,
        .guest_pid = guest_pid,
        .first_pid = mmap->pid,
        .first_start = mmap->start,
        .first_end = end,
        .first_time = time,
    };
    wanted.is_32_bit = wanted.kind == BACKING_VDSO && end <= UINT64_C(1) << 32;
    /* Only its inode tells which processes share a piece of anonymous memory. */
    bool is_shared_data = mmap->flags & MAP_FLAG_SHARED && !(mmap->prot & MAP_PROT_EXECUTE);
    if ((wanted.kind == BACKING_FILE || is_shared_data) && mmap->has_inode) {
        wanted.has_inode = true;
        wanted.major = mmap->major;
        wanted.minor = mmap->minor;
        wanted.inode = mmap->inode;
        wanted.generation = mmap->generation;
    }

    return (struct mapping){
        .start = mmap->start,
        .end = end,
        .offset = wanted.kind == BACKING_VDSO ? 0 : mmap->offset,
        .time = time,
        .backing = intern_file(backings, &wanted, hash_bytes(mmap->path.data, length)),
        .flags = mmap->flags,
        .executable = in_kernel || (mmap->prot & MAP_PROT_EXECUTE),
        .writable = mmap->prot & MAP_PROT_WRITE,
    };
}

void drop_host_identity(const struct backings *backings, const struct mapping *host_kernel,
                        struct mmap_record *mmap)
{
    AUTO_FREE char *path =
        memory_format("%.*s", (int)MIN(mmap->path.size, PATH_MAX), mmap->path.data);
    if (kernel_kind(path) == BACKING_KERNEL) {
        if (!host_kernel || !host_kernel->backing->build_id.size ||
            build_id_matches(&mmap->build_id, &host_kernel->backing->build_id))
            mmap->build_id = (struct build_id){0};
        return;
    }
    const char *release =
        backings->recording ? recording_info(backings->recording)->os_release : NULL;
    AUTO_FREE char *folder =
        memory_format("/lib/modules/%s%s", release ? release : "", release ? "/" : "");
    const char *suffix = strstr(base_name(path), ".ko");
    if (!suffix || !starts_with(path + (starts_with(path, "/usr/") ? strlen("/usr") : 0), folder))
        return;
    const char *name =
        arena_format(backings->arena, "[%.*s]", (int)(suffix - base_name(path)), base_name(path));
    mmap->path = span_of_string(name);
    mmap->build_id = (struct build_id){0};
}

struct mapping *mapping_of_ksymbol(struct backings *backings, const struct ksymbol_record *ksymbol,
                                   uint64_t time)
{
    /* A later pass meets the same record again, and must come to the same object. */
    uint64_t hash = hash_mix(hash_bytes(ksymbol->name.data, ksymbol->name.size), ksymbol->start);
    hash = hash_mix(hash_mix(hash, time), (uint64_t)ksymbol->type << 32 | ksymbol->length);
    struct mapping *mapping = table_get(&backings->symbols, hash);
    if (mapping)
        return mapping;

    uint64_t end = range_end(ksymbol->start, ksymbol->length);
    struct backing *backing = ARENA_NEW(backings->arena, struct backing);
    backing->kind = ksymbol->type == KSYMBOL_BPF ? BACKING_BPF : BACKING_OUT_OF_LINE;
    backing->path = arena_copy(backings->arena, ksymbol->name.data, ksymbol->name.size);
    backing->shown = printable(backings->arena, backing->path);
    backing->first_pid = -1;
    backing->first_start = ksymbol->start;
    backing->first_end = end;
    backing->first_time = time;

    mapping = ARENA_NEW(backings->arena, struct mapping);
    *mapping = (struct mapping){
        .start = ksymbol->start, .end = end, .time = time, .backing = backing, .executable = true};
    table_add(&backings->symbols, hash, mapping);
    return mapping;
}

void backings_free(struct backings *backings)
{
    table_free(&backings->files);
    table_free(&backings->symbols);
}
