#include "locate/search.h"

#include "image/decompress.h"
#include "image/elf_image.h"
#include "image/other_format.h"
#include "image/pe.h"
#include "image/zip.h"
#include "locate/archive.h"
#include "locate/confine.h"

#include <errno.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

static int weight_of(enum reason reason)
{
    switch (reason) {
    case REASON_NONE:
        return 0;
    case REASON_FILE_MISSING:
        return 1;
    case REASON_FILE_UNVERIFIABLE:
        return 2;
    case REASON_BUILD_ID_MISMATCH:
    case REASON_KERNEL_MISMATCH:
        return 3;
    default:
        return 4;
    }
}

static void add_step(struct search_state *search, const char *place, const char *outcome)
{
    array_push(&search->steps,
               printable(&search->arena, search_format(search, "%s: %s", place, outcome)));
}

void search_refuse(struct search_state *search, const char *place, enum reason reason,
                   const char *outcome)
{
    if (search_is_over(search))
        return;
    /* Messages of other modules start with the path, which the step has already. */
    size_t size = strlen(place);
    if (starts_with(outcome, place) && outcome[size] == ' ')
        outcome = search_format(search, "it%s", outcome + size);
    add_step(search, place, outcome);
    if (weight_of(reason) > weight_of(search->result.failure))
        search->result.failure = reason;
}

void search_offer(struct search_state *search, const struct held_file *held,
                  struct candidate candidate)
{
    if (search_is_over(search))
        return;
    struct error why = {0};
    const struct wanted_file *wanted = search->wanted;
    candidate.file = held->file;
    search->evidence = NULL;
    enum reason verdict =
        search->check ? search->check(search, held, &candidate, &why) : REASON_NONE;
    if (!verdict && wanted->judge)
        verdict = wanted->judge(wanted->context, &candidate, &why);
    if (verdict) {
        search_refuse(search, held->file->path, verdict,
                      why.message[0] ? why.message : reason_meaning(verdict));
        return;
    }
    add_step(search, held->file->path, "used");
    search->result.found = candidate;
    search->result.failure = REASON_NONE;
    search->result.evidence = search->evidence;
}

static bool is_same_file(const void *value, const void *wanted)
{
    const struct file *a = ((const struct held_file *)value)->file;
    const struct file *b = wanted;
    return strcmp(a->path, b->path) == 0 && a->status.st_dev == b->status.st_dev &&
           a->status.st_ino == b->status.st_ino && a->status.st_size == b->status.st_size;
}

static const struct held_file *find_held(struct locator *locator, const struct file *file)
{
    LOCKED(&locator->lock);
    return table_find(&locator->files, hash_string(file->path), is_same_file, file);
}

/* If another thread has opened the same file meanwhile, all go on with that one. */
static const struct held_file *keep(struct locator *locator, struct held_file opened)
{
    uint64_t hash = hash_string(opened.file->path);
    LOCKED(&locator->lock);
    struct held_file *held = table_find(&locator->files, hash, is_same_file, opened.file);
    if (held) {
        file_close(opened.file);
        return held;
    }
    held = NEW(struct held_file);
    *held = opened;
    table_add(&locator->files, hash, held);
    return held;
}

void search_offer_made(struct search_state *search, enum file_origin origin, struct file *file)
{
    search_offer(search, keep(search->locator, (struct held_file){file}),
                 (struct candidate){.origin = origin});
}

static void read_inode_facts(int descriptor, struct held_file *held)
{
    struct statfs system;
    if (fstatfs(descriptor, &system))
        return;
    uint32_t kind = (uint32_t)system.f_type;
    held->has_recordable_number = kind != OVERLAYFS_SUPER_MAGIC && kind != BTRFS_SUPER_MAGIC;
    union {
        long declared; /* by the request's number; file systems write an int */
        uint32_t written;
    } generation = {0};
    if (ioctl(descriptor, FS_IOC_GETVERSION, &generation) == 0)
        held->generation = generation.written;
}

static struct file *expanded(struct file *file, struct error *error)
{
    if (file->bytes.size < SELFMAG || memcmp(file->bytes.data, ELFMAG, SELFMAG) == 0)
        return file;
    struct file *result = decompress_file(file->path, file->bytes, error);
    if (result)
        result->status = file->status;
    file_close(file);
    errno = EBADMSG;
    return result;
}

/* All else reads ELF alone, so a PE file is made into that as it is opened. */
static struct file *converted(struct file *file, enum file_role role)
{
    bool is_code = role == ROLE_PROGRAM || role == ROLE_DEBUG || role == ROLE_HINTED;
    struct file *elf = file && is_code ? pe_as_elf(file) : NULL;
    if (elf)
        file_close(file);
    return elf ? elf : file;
}

/* Some files in /proc and /sys look regular, yet reading them blocks or acts on a device. */
static bool is_kernel_interface(const char *path)
{
    struct statfs system;
    uint32_t kind = statfs(path, &system) ? 0 : (uint32_t)system.f_type;
    return kind == PROC_SUPER_MAGIC || kind == SYSFS_MAGIC || kind == TRACEFS_MAGIC ||
           kind == DEBUGFS_MAGIC;
}

const struct held_file *locator_hold(struct locator *locator, const char *path, enum file_role role,
                                     struct error *error)
{
    if (role != ROLE_KALLSYMS && role != ROLE_MODULE_LIST && role != ROLE_KERNEL_NOTES &&
        is_kernel_interface(path)) {
        errno = EINVAL;
        return NULL;
    }
    struct file probe = {.path = (char *)path};
    int descriptor = file_open_regular(path, &probe.status, error);
    if (descriptor < 0)
        return NULL;
    const struct held_file *known = find_held(locator, &probe);
    struct held_file held = {0};
    if (!known) {
        read_inode_facts(descriptor, &held);
        held.file = converted(file_load_descriptor(descriptor, path, error), role);
    }
    close(descriptor);
    if (held.file && (role == ROLE_MODULE || role == ROLE_VMLINUX))
        held.file = expanded(held.file, error);
    return held.file ? keep(locator, held) : known;
}

bool search_allows(const struct search_state *search, enum file_origin origin)
{
    if (search_is_over(search))
        return false;
    if (!search->locator->bundle || (origin != ORIGIN_HOST && origin != ORIGIN_RECORDING))
        return true;
    return search->role == ROLE_PROGRAM &&
           locator_trusts(search->locator, search->wanted->backing->path);
}

static void refuse_unopened(struct search_state *search, const char *place,
                            const struct error *error)
{
    if (errno == ENOENT || errno == ENOTDIR)
        search_refuse(search, place, REASON_FILE_MISSING, "not found");
    else if (errno == EBADMSG)
        search_refuse(search, place, REASON_FILE_DAMAGED, error->message);
    else if (errno == EINVAL || errno == EISDIR)
        search_refuse(search, place, REASON_FILE_MISSING, "not a regular file");
    else
        search_refuse(search, place, REASON_FILE_MISSING, strerror(errno));
}

/* simpleperf records a library in an APK as "base.apk!/lib/arm64-v8a/libfoo.so". */
static const struct held_file *hold_member(struct search_state *search, const char *root,
                                           const char *path)
{
    const char *mark = search->role == ROLE_PROGRAM ? strstr(path, "!/") : NULL;
    if (!mark)
        return NULL;
    const char *outer = arena_copy(&search->arena, path, (size_t)(mark - path));
    AUTO_FREE char *inside = root ? confined_path(root, outer) : NULL;
    const struct held_file *archive =
        root && !inside ? NULL
                        : locator_hold(search->locator, root ? inside : outer, search->role, NULL);
    struct zip_member member;
    if (!archive || !zip_member_named(archive->file->bytes, mark + strlen("!/"), &member))
        return NULL;
    struct held_file held = *archive;
    held.file = file_borrow(search_format(search, "%s%s", archive->file->path, mark), member.bytes);
    held.file->status = archive->file->status;
    return keep(search->locator, held);
}

void search_try(struct search_state *search, enum file_origin origin, const char *root,
                const char *path)
{
    if (!search_allows(search, origin))
        return;
    struct error error = {0};
    const char *place =
        search_format(search, "%s%s%s", root ? root : "", root && path[0] != '/' ? "/" : "", path);
    const struct held_file *held = hold_member(search, root, path);
    AUTO_FREE char *inside = root ? confined_path(root, path) : NULL;
    if (!held && (!root || inside))
        held = locator_hold(search->locator, inside ? inside : place, search->role, &error);
    if (held)
        search_offer(search, held, (struct candidate){.origin = origin});
    else
        refuse_unopened(search, place, &error);
}

void search_try_flag(struct search_state *search, const char *path)
{
    array_each (piped, &search->locator->pipes) {
        if (same_string(piped->file->path, path)) {
            search_offer(search, piped, (struct candidate){.origin = ORIGIN_FLAG});
            return;
        }
    }
    if (path)
        search_try(search, ORIGIN_FLAG, NULL, path);
}

void search_try_symfs(struct search_state *search, const char *path)
{
    if (search->locator->symfs)
        search_try(search, ORIGIN_SYMFS, search->locator->symfs, path);
}

void search_try_roots(struct search_state *search, const char *path)
{
    search_try_symfs(search, path);
    search_try(search, ORIGIN_HOST, NULL, path);
}

static void try_archive(struct search_state *search, const char *leaf)
{
    struct build_id_archive *archive = search->locator->archive;
    if (!archive || search_is_over(search))
        return;
    const char *place = search->locator->options->archive;
    struct build_id id = build_id_as_recorded(&search->id);
    struct file *file = build_id_archive_file(archive, &id, leaf);
    struct error error;
    if (!file)
        search_refuse(search, place, REASON_FILE_MISSING, "not found");
    else if (search->role == ROLE_MODULE && !(file = expanded(file, &error)))
        search_refuse(search, place, REASON_FILE_DAMAGED, error.message);
    else
        search_offer_made(search, ORIGIN_CACHE, converted(file, search->role));
}

/* The entry is named by the id as perf knew it, cut at 20 bytes or padded with zeros to that. */
static const char *cache_entry(struct search_state *search, struct stat *status)
{
    static const uint8_t sizes[] = {0, BUILD_ID_LIMIT, 16, 8};
    const char *first = NULL;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct build_id id = search->id;
        id.size = i ? sizes[i] : id.size;
        struct build_id trimmed = build_id_of((struct span){id.bytes, id.size});
        if (i && (id.size == search->id.size || !build_id_matches(&trimmed, &search->id)))
            continue;
        struct build_id_text text = build_id_format(&id);
        const char *entry = search_format(search, "%s/.build-id/%.2s/%s", search->locator->cache,
                                          text.hex, text.hex + 2);
        if (stat(entry, status) == 0)
            return entry;
        first = first ? first : entry;
    }
    status->st_mode = 0;
    return first;
}

void search_try_cache(struct search_state *search, const char *leaf)
{
    if (!search->id.size)
        return;
    try_archive(search, leaf);
    if (!search->locator->cache || search_is_over(search))
        return;
    struct stat status;
    const char *entry = cache_entry(search, &status);
    /* In old caches the entry is the file itself. */
    if (!S_ISREG(status.st_mode))
        search_try(search, ORIGIN_CACHE, NULL, search_format(search, "%s/%s", entry, leaf));
    else if (strcmp(leaf, "debug") != 0)
        search_try(search, ORIGIN_CACHE, NULL, entry);
}

const char *search_shell_word(struct search_state *search, const char *word)
{
    AUTO_TEXT struct text quoted = {0};
    text_add_shell_word(&quoted, word);
    return printable_copy(&search->arena, quoted.data, quoted.size);
}

struct build_id build_id_of_file(const struct file *file)
{
    struct elf_image *image = elf_image_open(file, NULL);
    struct build_id id = image ? elf_image_facts(image)->build_id : (struct build_id){0};
    elf_image_close(image);
    return id;
}

static enum reason why_not_elf(const struct search_state *search, struct span bytes)
{
    if (may_be_elf(bytes))
        return REASON_FILE_DAMAGED;
    if (!search->id.size)
        return search->role == ROLE_PROGRAM ? REASON_NOT_ELF : REASON_FILE_MISSING;
    /* What has a build-id was an ELF file. */
    return other_format(bytes) ? REASON_BUILD_ID_MISMATCH : REASON_FILE_DAMAGED;
}

enum reason check_build_id(struct search_state *search, const struct held_file *held,
                           struct candidate *candidate, struct error *why)
{
    (void)candidate;
    if (search->role == ROLE_PROGRAM && !search->id.size && zip_holds_elf(held->file->bytes))
        return REASON_NONE;
    struct elf_image *image = elf_image_open(held->file, why);
    if (!image)
        return why_not_elf(search, held->file->bytes);
    struct build_id id = elf_image_facts(image)->build_id;
    elf_image_close(image);
    if (!search->id.size)
        return REASON_NONE;
    if (!build_id_matches(&id, &search->id))
        return refusal(why, REASON_BUILD_ID_MISMATCH, "its build-id is %s, not %s",
                       id.size ? build_id_format(&id).hex : "missing",
                       build_id_format(&search->id).hex);
    search->evidence = search_format(search, "build-id %s matches", build_id_format(&id).hex);
    return REASON_NONE;
}
