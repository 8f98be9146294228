/* Where a kernel's image, modules, kallsyms and kcore are sought. */
#include "base/lines.h"
#include "locate/confine.h"
#include "locate/debuginfod.h"
#include "locate/guest_files.h"
#include "locate/live_core.h"
#include "locate/search.h"

#include <dirent.h>
#include <inttypes.h>

enum { KCORE_COPY_LIMIT = 16 };

/* Without a build-id, a file is taken on the user's word, or if this very kernel is running. */
static enum reason check_kernel_image(struct search_state *search, const struct held_file *held,
                                      struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(search, held, candidate, why);
    if (verdict || search->id.size)
        return verdict;
    struct host *host = &search->locator->host;
    if (candidate->origin != ORIGIN_HOST ||
        (search->wanted->path && locator_trusts(search->locator, search->wanted->path))) {
        candidate->doubt = REASON_VOUCHED;
        search->evidence = "no build-id was recorded, and you gave this file";
        return REASON_NONE;
    }
    if (!host_runs_recorded_kernel(host))
        return refusal(why, REASON_FILE_UNVERIFIABLE,
                       "no build-id was recorded, and this machine does not run that kernel");
    if (nanoseconds_of(held->file->status.st_ctim) > host_recording_end(host) &&
        held->file->status.st_nlink == 1)
        return refusal(why, REASON_FILE_CHANGED, "it was installed after the recording");
    candidate->doubt = REASON_NO_BUILD_ID;
    search->evidence = "this machine runs the recorded kernel";
    return REASON_NONE;
}

/* With a `root`, only there; else under --symfs and on this machine. */
static void try_vmlinux_places(struct search_state *search, const char *root, const char *release)
{
    static const char *const places[][2] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},       {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/usr/lib/debug/boot/vmlinux-", ".debug"}, {"/boot/vmlinux-", ""},
        {"/lib/modules/", "/build/vmlinux"},        {"/lib/modules/", "/vmlinux"},
    };
    for (size_t i = 0; release && i < COUNT_OF(places); i++) {
        const char *path = search_format(search, "%s%s%s", places[i][0], release, places[i][1]);
        if (root)
            search_try(search, ORIGIN_SYMFS, root, path);
        else
            search_try_roots(search, path);
    }
    root = root ? root : search->locator->symfs;
    if (root) {
        search_try(search, ORIGIN_SYMFS, root, "/vmlinux");
        search_try(search, ORIGIN_SYMFS, root, "/boot/vmlinux");
    }
}

void seek_vmlinux(struct search_state *search)
{
    const struct locate_options *options = search->locator->options;
    int32_t guest = search->wanted->pid;
    const char *given = guest ? options->guest_vmlinux : options->vmlinux;
    search->check = check_kernel_image;
    search_try_flag(search, given);
    if (given && !search_is_over(search))
        notes_add(search->locator->notes, "--%svmlinux was not used: %s", guest ? "guest" : "",
                  search->steps.items[0]);
    search_try_cache(search, "elf");
    search_try_cache(search, "debug");
    const char *root = guest_root(search, guest);
    if (root)
        try_vmlinux_places(search, root, guest_release(search, root));
    /* Only a build-id shows that a file of the host is a guest's too. */
    if (guest && search->id.size)
        search_try_flag(search, options->vmlinux);
    if (!guest || search->id.size)
        try_vmlinux_places(search, NULL, search->locator->info->os_release);
    if (search->id.size) {
        search_try(search, ORIGIN_HOST, NULL, "vmlinux");
        search_try(search, ORIGIN_HOST, NULL, "/boot/vmlinux");
    }
    search_download(search, DOWNLOAD_DEBUG);
}

/* The path that modules.dep under `root` lists for "[name]", or NULL. */
static const char *listed_module(struct search_state *search, const char *root, const char *release,
                                 const char *name)
{
    if (!release || !root || search_is_over(search))
        return NULL;
    AUTO_FREE char *list =
        confined_path(root, search_format(search, "/lib/modules/%s/modules.dep", release));
    const struct held_file *held =
        list ? locator_hold(search->locator, list, ROLE_MODULE_LIST, NULL) : NULL;
    struct lines lines = lines_of(held ? held->file->bytes : (struct span){0});
    for (struct span line; lines_next(&lines, &line);) {
        struct span path = take_field(&line);
        if (is_module_file(path, name + 1))
            return search_format(search, "/lib/modules/%s/%.*s", release, (int)path.size - 1,
                                 path.data);
    }
    return NULL;
}

/* A copy may have been compressed, or decompressed, since. */
static void try_module_forms(struct search_state *search, enum file_origin origin, const char *root,
                             const char *path)
{
    static const char *const suffixes[] = {".ko", ".ko.xz", ".ko.zst", ".ko.gz"};
    if (!path)
        return;
    search_try(search, origin, root, path);
    const char *suffix = strstr(base_name(path), ".ko");
    for (size_t i = 0; suffix && i < COUNT_OF(suffixes); i++)
        if (strcmp(suffix, suffixes[i]) != 0)
            search_try(search, origin, root,
                       search_format(search, "%.*s%s", (int)(suffix - path), path, suffixes[i]));
}

/* A distribution's debug package has whole modules, and is often all that is at hand. */
static void try_debug_package(struct search_state *search, const char *path)
{
    const char *suffix = path && path[0] == '/' ? strstr(base_name(path), ".ko") : NULL;
    if (!suffix)
        return;
    /* Packages say /lib/modules, where a merged /usr makes the recording say /usr/lib/modules. */
    path += starts_with(path, "/usr/lib/") ? strlen("/usr") : 0;
    const char *plain = search_format(search, "/usr/lib/debug%.*s.ko", (int)(suffix - path), path);
    search_try_roots(search, plain);
    search_try_roots(search, search_format(search, "%s.debug", plain));
}

static void try_guest_module(struct search_state *search, const char *path)
{
    const char *root = guest_root(search, search->wanted->pid);
    const char *release = guest_release(search, root);
    if (!release || search_is_over(search))
        return;
    const char *name =
        *path == '['
            ? path
            : search_format(search, "[%.*s]", (int)strcspn(base_name(path), "."), base_name(path));
    char *spelt = arena_string(&search->arena, name);
    for (char *dash = spelt; (dash = strchr(dash, '-'));)
        *dash = '_';
    try_module_forms(search, ORIGIN_SYMFS, root, listed_module(search, root, release, spelt));
    string_list files = search_is_over(search) ? (string_list){0}
                                               : guest_module_files(search, root, release, spelt);
    array_each (file, &files)
        search_try(search, ORIGIN_SYMFS, root, *file);
    array_free(&files);
}

void seek_module(struct search_state *search)
{
    const char *path = search->wanted->path;
    const char *symfs = search->locator->symfs;
    search->check = check_kernel_image;
    search_try_cache(search, "elf");
    if (path && search->wanted->pid)
        try_guest_module(search, path);
    if (search->wanted->pid && !search->id.size)
        return;
    const char *release = search->locator->info->os_release;
    if (path && symfs)
        try_module_forms(search, ORIGIN_SYMFS, symfs,
                         path[0] == '[' ? listed_module(search, symfs, release, path) : path);
    if (path && search_allows(search, ORIGIN_HOST))
        try_module_forms(search, ORIGIN_HOST, NULL,
                         path[0] == '[' ? listed_module(search, "", release, path) : path);
    try_debug_package(search, path);
    search_download(search, DOWNLOAD_EXECUTABLE);
}

static const char *leaf_of(enum file_role role)
{
    if (role == ROLE_KALLSYMS)
        return "kallsyms";
    return role == ROLE_KCORE ? "kcore" : "modules";
}

/* With a `path`, only a file in the same folder is wanted. */
static bool is_wanted_folder(const struct search_state *search, const char *folder)
{
    if (!search->wanted->path)
        return true;
    AUTO_FREE char *wanted = folder_of(search->wanted->path);
    return strcmp(wanted, folder) == 0;
}

static void try_folder(struct search_state *search, enum file_origin origin, const char *folder)
{
    if (is_wanted_folder(search, folder))
        search_try(search, origin, folder, leaf_of(search->role));
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* `perf buildid-cache --kcore` names its copies by date: the newest are tried first. */
static void try_kcore_copies(struct search_state *search)
{
    if (!search->locator->cache || !search->id.size || search_is_over(search))
        return;
    const char *folder = search_format(search, "%s/[kernel.kcore]/%s", search->locator->cache,
                                       build_id_format(&search->id).hex);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, alphasort);
    for (int i = count - 1; i >= 0; i--) {
        if (count - i <= KCORE_COPY_LIMIT)
            try_folder(search, ORIGIN_CACHE,
                       search_format(search, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
}

/*
 * Without KASLR all kernels of an architecture start at one address, so that address shows nothing.
 * Where the headers do not tell either, the caller's judge must find evidence in the file.
 */
static enum reason check_running_kernel(struct search_state *search, const struct held_file *held,
                                        struct candidate *candidate, struct error *why)
{
    (void)held;
    (void)why;
    struct host *host = &search->locator->host;
    struct build_id running = host_kernel_build_id();
    if (search->id.size && build_id_matches(&running, &search->id))
        search->evidence = "this machine's kernel has the recorded build-id";
    else if (host_has_recorded_names(host) && host_is_in_recorded_boot(host))
        candidate->doubt = REASON_NO_BUILD_ID;
    else
        candidate->doubt = REASON_FILE_UNVERIFIABLE;
    return REASON_NONE;
}

static void try_running_kernel(struct search_state *search)
{
    if (!search_allows(search, ORIGIN_HOST) || !is_wanted_folder(search, "/proc"))
        return;
    struct host *host = &search->locator->host;
    const char *path = search_format(search, "/proc/%s", leaf_of(search->role));
    search->check = check_running_kernel;
    if (!host_may_run_recorded_kernel(host))
        search_refuse(search, path, REASON_FILE_MISSING,
                      "this machine does not run the recorded kernel");
    else if (search->role != ROLE_KCORE)
        search_try(search, ORIGIN_HOST, NULL, path);
    else if (!host_is_in_recorded_boot(host))
        search_refuse(search, path, REASON_FILE_MISSING, "the recording is not of this boot");
    else
        search_live_core(search, path);
}

static void try_proc_under(struct search_state *search, const char *root)
{
    if (root && root[0] && is_wanted_folder(search, search_format(search, "%s/proc", root)))
        search_try(search, ORIGIN_SYMFS, root,
                   search_format(search, "/proc/%s", leaf_of(search->role)));
}

/* The kallsyms that a flag names, or what lies beside it. */
static void try_given_kallsyms(struct search_state *search, const char *given)
{
    if (given && search->role == ROLE_KALLSYMS && !search->wanted->path) {
        search_try_flag(search, given);
    } else if (given && search->wanted->path) {
        AUTO_FREE char *folder = folder_of(given);
        if (strcmp(folder, "/proc") != 0)
            try_folder(search, ORIGIN_FLAG, folder);
    }
}

/* Nothing is sought beside --guestkallsyms, where the host's files may lie. */
static void try_guest_state(struct search_state *search, int32_t guest)
{
    const struct locator *locator = search->locator;
    const struct locate_options *options = locator->options;
    bool wants_any_kallsyms = search->role == ROLE_KALLSYMS && !search->wanted->path;
    if (search->role != ROLE_KCORE)
        try_proc_under(search, guest_root(search, guest));
    if (wants_any_kallsyms)
        search_try_flag(search, options->guest_kallsyms);
    if (search->role == ROLE_MODULE_LIST &&
        same_string(search->wanted->path, options->guest_kallsyms))
        search_try_flag(search, options->guest_modules);
    if (locator->info->folder)
        try_folder(search, ORIGIN_RECORDING,
                   search_format(search, "%s/kcore_dir__%" PRId32, locator->info->folder, guest));
    if (wants_any_kallsyms)
        search_try_cache(search, "kallsyms");
}

void seek_kernel_state(struct search_state *search)
{
    const struct locator *locator = search->locator;
    if (search->wanted->pid) {
        try_guest_state(search, search->wanted->pid);
        return;
    }
    try_given_kallsyms(search, locator->options->kallsyms);
    if (locator->info->folder)
        try_folder(search, ORIGIN_RECORDING,
                   search_format(search, "%s/kcore_dir", locator->info->folder));
    try_kcore_copies(search);
    if (search->role == ROLE_KALLSYMS && !search->wanted->path)
        search_try_cache(search, "kallsyms");
    try_proc_under(search, locator->symfs);
    try_running_kernel(search);
}
