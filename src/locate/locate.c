#include "locate/archive.h"
#include "locate/bundle.h"
#include "locate/debuginfod.h"
#include "locate/live_core.h"
#include "locate/manifest.h"
#include "locate/path_history.h"
#include "locate/search.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void (*const finders[])(struct search_state *search) = {
    [ROLE_PROGRAM] = seek_program,
    [ROLE_VDSO] = seek_vdso,
    [ROLE_DEBUG] = seek_debug_file,
    [ROLE_DWZ] = seek_dwz,
    [ROLE_DWO] = seek_split_dwarf,
    [ROLE_DWP] = seek_split_dwarf,
    [ROLE_VMLINUX] = seek_vmlinux,
    [ROLE_MODULE] = seek_module,
    [ROLE_KALLSYMS] = seek_kernel_state,
    [ROLE_MODULE_LIST] = seek_kernel_state,
    [ROLE_KERNEL_NOTES] = seek_kernel_notes,
    [ROLE_KCORE] = seek_kernel_state,
    [ROLE_JIT_MAP] = seek_process_file,
    [ROLE_JIT_DUMP] = seek_process_file,
    [ROLE_HINT_LIST] = seek_process_file,
    [ROLE_HINTED] = seek_hinted,
    [ROLE_SOURCE] = seek_source,
};

static char *without_final_slashes(const char *folder)
{
    size_t size = strlen(folder);
    while (size && folder[size - 1] == '/')
        size--;
    return memory_format("%.*s", (int)size, folder);
}

static bool check_folder(const char *flag, const char *folder, struct error *error)
{
    struct stat status;
    if (!folder)
        return true;
    if (stat(folder, &status))
        return failure(error, "%s %s: %s", flag, folder, strerror(errno));
    return S_ISDIR(status.st_mode) || failure(error, "%s %s: it is not a folder", flag, folder);
}

static bool check_file(const char *flag, const char *path, struct error *error)
{
    struct stat status;
    struct error cause;
    int descriptor = path ? file_open_regular(path, &status, &cause) : -1;
    if (descriptor >= 0)
        close(descriptor);
    return !path || descriptor >= 0 || failure(error, "%s: %s", flag, cause.message);
}

static bool is_pipe(const char *path)
{
    struct stat status;
    return path && !stat(path, &status) && S_ISFIFO(status.st_mode);
}

/* The user named this pipe, so waiting for a writer is right. */
static bool read_if_pipe(struct locator *locator, const char *flag, const char *path,
                         struct error *error)
{
    if (!is_pipe(path))
        return check_file(flag, path, error);
    struct error cause;
    struct file *file = file_load_list(path, &cause);
    if (file)
        array_push(&locator->pipes, (struct held_file){file});
    return file || failure(error, "%s: %s", flag, cause.message);
}

static void check_trusted_paths(const struct locator *locator)
{
    const string_list *trusted = &locator->options->trusted;
    for (size_t i = 0; i < trusted->count; i++) {
        const char *path = trusted->items[i];
        AUTO_FREE char *copy = memory_format("%s%s", locator->symfs ? locator->symfs : "", path);
        if (!same_string(path, "all") && access(path, F_OK) && access(copy, F_OK))
            notes_add(locator->notes,
                      "--trust %s: this machine has no such file; give the path as perfatlas "
                      "explain shows it, or all",
                      path);
    }
}

static char *choose_cache(const struct locator *locator)
{
    const char *folder = locator->options->buildid_dir;
    if (folder)
        return without_final_slashes(folder);
    if (locator->bundle)
        return NULL;
    folder = getenv("PERF_BUILDID_DIR");
    if (folder && *folder)
        return without_final_slashes(folder);
    folder = getenv("HOME");
    return folder && *folder ? memory_format("%s/.debug", folder) : NULL;
}

bool locator_can_reopen_recording(const struct locator *locator)
{
    struct stat status;
    return !fstat(recording_descriptor(locator->recording, 0), &status) && S_ISREG(status.st_mode);
}

struct recording *locator_reopen_recording(const struct locator *locator, uint32_t left_out)
{
    if (!locator_can_reopen_recording(locator))
        return NULL;
    ARRAY(int) descriptors = {0};
    for (int next; (next = recording_descriptor(locator->recording, descriptors.count)) >= 0;)
        array_push(&descriptors, next);
    struct recording_options options = {.never_map = locator->options->never_map,
                                        .left_out = left_out,
                                        .descriptors = descriptors.items,
                                        .descriptor_count = descriptors.count};
    struct error error;
    struct recording *recording = recording_open(locator->info->path, &options, &error);
    array_free(&descriptors);
    return recording;
}

enum identity locator_identity_of_unloadable(struct locator *locator)
{
    if (!locator_can_reopen_recording(locator))
        return IDENTITY_WEAK;
    return path_history_identity_of_unloadable(locator->history);
}

struct locator *locator_create(const struct locate_options *options, struct recording *recording,
                               struct bundle *bundle, struct notes *notes, struct error *error)
{
    if (!check_folder("--symfs", options->symfs, error) ||
        !check_folder("--guestmount", options->guestmount, error) ||
        !check_file("--guestvmlinux", options->guest_vmlinux, error) ||
        !check_file("--vmlinux", options->vmlinux, error))
        return NULL;
    struct error problem;
    if (!check_folder("--buildid-dir", options->buildid_dir, &problem))
        notes_add(notes, "%s", problem.message);
    struct locator *locator = NEW(struct locator);
    locator->options = options;
    locator->recording = recording;
    locator->info = recording_info(recording);
    locator->bundle = bundle;
    locator->notes = notes;
    locator->cache = choose_cache(locator);
    locator->symfs = options->symfs ? without_final_slashes(options->symfs) : NULL;
    locator->downloads = downloads_create(options, notes);
    locator->history = path_history_create(locator, locator->info);
    host_init(&locator->host, recording);
    locator->host.is_live = !locator_can_reopen_recording(locator);
    check_trusted_paths(locator);
    if (!read_if_pipe(locator, "--kallsyms", options->kallsyms, error) ||
        !read_if_pipe(locator, "--guestkallsyms", options->guest_kallsyms, error) ||
        !read_if_pipe(locator, "--guestmodules", options->guest_modules, error) ||
        (options->archive &&
         !(locator->archive = build_id_archive_open(options->archive, error)))) {
        locator_destroy(locator);
        return NULL;
    }
    return locator;
}

void locator_destroy(struct locator *locator)
{
    if (!locator)
        return;
    array_each (search, &locator->searches) {
        array_free(&(*search)->steps);
        arena_free(&(*search)->arena);
        free(*search);
    }
    array_free(&locator->searches);
    array_each (core, &locator->live_cores)
        live_core_close(*core);
    array_free(&locator->live_cores);
    struct held_file *held;
    for (size_t at = 0; (held = table_next(&locator->files, &at));) {
        file_close(held->file);
        free(held);
    }
    table_free(&locator->files);
    array_each (piped, &locator->pipes)
        file_close(piped->file);
    array_free(&locator->pipes);
    build_id_archive_close(locator->archive);
    downloads_destroy(locator->downloads);
    path_history_destroy(locator->history);
    free(locator->symfs);
    free(locator->cache);
    free(locator);
}

void locator_set_kernel(struct locator *locator, const struct mapping *core)
{
    locator->host.recorded_kernel = core;
}

bool locator_trusts(const struct locator *locator, const char *path)
{
    const string_list *trusted = &locator->options->trusted;
    for (size_t i = 0; i < trusted->count; i++) {
        if (strcmp(trusted->items[i], "all") == 0 || strcmp(trusted->items[i], path) == 0)
            return true;
        /* The kernel records absolute paths, and people type ./program. */
        AUTO_FREE char *real = realpath(trusted->items[i], NULL);
        if (same_string(real, path))
            return true;
    }
    return false;
}

/* Part of the bundle format: it must not change within a version. */
static const char *key_of(struct search_state *search)
{
    const struct wanted_file *wanted = search->wanted;
    const struct backing *backing =
        search->role == ROLE_PROGRAM || search->role == ROLE_VDSO ? wanted->backing : NULL;
    struct build_id id = build_id_as_recorded(backing ? &backing->build_id : &wanted->build_id);
    const char *path = backing ? backing->path : wanted->path;
    AUTO_TEXT struct text key = {0};
    text_add(&key, role_word(search->role));
    if (id.size)
        text_format(&key, " id=%s", build_id_format(&id).hex);
    if (wanted->pid)
        text_format(&key, " pid=%" PRId32, wanted->pid);
    if (backing && backing->has_inode && backing->inode)
        text_format(&key, " inode=%" PRIu32 ":%" PRIu32 ":%" PRIu64 ":%" PRIu64, backing->major,
                    backing->minor, backing->inode, backing->generation);
    if (backing && backing->guest_pid)
        text_format(&key, " guest=%" PRId32, backing->guest_pid);
    if (backing && search->role == ROLE_VDSO && backing->is_32_bit)
        text_add(&key, " 32-bit");
    if (wanted->link_name && !id.size)
        text_format(&key, " crc=%08" PRIx32, wanted->link_crc);
    if (wanted->attempt)
        text_add(&key, wanted->attempt == ATTEMPT_OVERWRITTEN ? " overwritten" : " unproven");
    if (wanted->to_fit)
        text_format(&key, " segment=%" PRIx64 "+%" PRIx64, wanted->to_fit->offset,
                    wanted->to_fit->end - wanted->to_fit->start);
    if (path)
        text_format(&key, " path=%s", path);
    return printable_copy(&search->arena, key.data, key.size);
}

static bool is_given_by_flag(const struct search_state *search)
{
    const struct locate_options *options = search->locator->options;
    bool is_guest = search->wanted->pid;
    if (search->role == ROLE_KALLSYMS && !search->wanted->path)
        return is_guest ? options->guest_kallsyms : options->kallsyms;
    return search->role == ROLE_VMLINUX && (is_guest ? options->guest_vmlinux : options->vmlinux);
}

/* Identity was settled when packing. The judge still runs, since callers parse the file in it. */
static bool replay_success(struct search_state *search, const struct search *packed)
{
    const struct wanted_file *wanted = search->wanted;
    struct candidate candidate = packed->found;
    struct error why;
    if (wanted->judge && wanted->judge(wanted->context, &candidate, &why))
        return false;
    search->result = *packed;
    /* The first bundles do not say how far a file was proven. */
    if (!bundle_manifest(search->locator->bundle)->has_identities && wanted->backing &&
        search->role == ROLE_PROGRAM && wanted->backing->build_id_from_table)
        search->result.identity = IDENTITY_WEAK;
    return true;
}

static void seek_in_bundle(struct search_state *search)
{
    if (is_given_by_flag(search))
        finders[search->role](search);
    size_t count;
    const struct packed_search *packed =
        bundle_searches(search->locator->bundle, search->key, &count);
    const struct search *failed = NULL;
    for (size_t i = 0; i < count && !search_is_over(search); i++) {
        if (!packed[i].member)
            failed = &packed[i].search;
        else if (replay_success(search, &packed[i].search))
            return;
    }
    if (is_given_by_flag(search))
        return;
    if (failed) {
        search->packed_failure = search->result.failure = failed->failure;
        for (size_t i = 0; i < failed->step_count; i++)
            array_push(&search->steps, failed->steps[i]);
    } else {
        search_refuse(search, "the bundle", REASON_FILE_MISSING, "not packed");
    }
    size_t replayed = search->steps.count;
    finders[search->role](search);
    if (failed && search->steps.count == replayed)
        search->result = *failed;
}

const struct search *locate(struct locator *locator, const struct wanted_file *wanted)
{
    struct search_state *search = NEW(struct search_state);
    search->locator = locator;
    search->wanted = wanted;
    search->role = wanted->role;
    search->id = wanted->build_id;
    search->key = key_of(search);
    if (locator->bundle)
        seek_in_bundle(search);
    else
        finders[search->role](search);

    if (!search->result.steps) {
        search->result.steps = search->steps.items;
        search->result.step_count = search->steps.count;
    }
    if (!search_is_over(search) && !search->result.failure)
        search->result.failure = REASON_FILE_MISSING;
    if (search->result.found.doubt && !search->result.identity && !search->has_judged_inode)
        search->result.identity = IDENTITY_WEAK;
    search->wanted = NULL;
    LOCKED(&locator->lock);
    array_push(&locator->searches, search);
    return &search->result;
}

static int compare_accounts(const void *left, const void *right)
{
    const struct search_account *a = left;
    const struct search_account *b = right;
    const struct file *file_a = a->search->found.file;
    const struct file *file_b = b->search->found.file;
    int order = strcmp(a->key, b->key);
    if (order || !file_a || !file_b)
        return order ? order : ORDER(!file_a, !file_b);
    return strcmp(file_a->path, file_b->path);
}

search_account_list locator_searches(struct locator *locator)
{
    search_account_list accounts = {0};
    LOCKED(&locator->lock);
    array_each (search, &locator->searches)
        array_push(&accounts,
                   (struct search_account){(*search)->key, (*search)->role, &(*search)->result});
    array_sort(&accounts, compare_accounts);
    size_t kept = 0;
    array_each (account, &accounts)
        if (!kept || compare_accounts(&accounts.items[kept - 1], account) != 0)
            accounts.items[kept++] = *account;
    accounts.count = kept;
    return accounts;
}
