/* Where a kernel's image, modules, kallsyms and kcore are sought. */
#include "base/lines.h"
#include "locate/confine.h"
#include "locate/debuginfod.h"
#include "locate/hunt.h"
#include "locate/live_core.h"

#include <dirent.h>
#include <inttypes.h>

enum { KCORE_COPY_LIMIT = 16 };

/* Without a build-id, a file is taken on the user's word, or because this very kernel is running.
 */
static enum reason check_kernel_image(struct hunt *hunt, const struct held_file *held,
                                      struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(hunt, held, candidate, why);
    if (verdict || hunt->id.size)
        return verdict;
    struct host *host = &hunt->locator->host;
    if (candidate->origin != ORIGIN_HOST ||
        (hunt->wanted->path && locator_trusts(hunt->locator, hunt->wanted->path))) {
        candidate->doubt = REASON_VOUCHED;
        hunt->evidence = "no build-id was recorded, and you gave this file";
        return REASON_NONE;
    }
    if (!host_runs_recorded_kernel(host))
        return refusal(why, REASON_FILE_UNVERIFIABLE,
                       "no build-id was recorded, and this machine does not run that kernel");
    if (nanoseconds_of(held->file->status.st_ctim) > host_recording_end(host) &&
        held->file->status.st_nlink == 1)
        return refusal(why, REASON_FILE_CHANGED, "it was installed after the recording");
    candidate->doubt = REASON_NO_BUILD_ID;
    hunt->evidence = "this machine runs the recorded kernel";
    return REASON_NONE;
}

void hunt_vmlinux(struct hunt *hunt)
{
    static const char *const places[][2] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},       {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/usr/lib/debug/boot/vmlinux-", ".debug"}, {"/boot/vmlinux-", ""},
        {"/lib/modules/", "/build/vmlinux"},        {"/lib/modules/", "/vmlinux"},
    };
    const char *release = hunt->locator->info->os_release;
    hunt->check = check_kernel_image;
    if (hunt->locator->options->vmlinux && !hunt->wanted->pid) {
        hunt_try(hunt, ORIGIN_FLAG, NULL, hunt->locator->options->vmlinux);
        if (!hunt_is_over(hunt))
            notes_add(hunt->locator->notes, "--vmlinux was not used: %s", hunt->steps.items[0]);
    }
    hunt_try_cache(hunt, "elf");
    hunt_try_cache(hunt, "debug");
    for (size_t i = 0; release && i < COUNT_OF(places); i++)
        hunt_try_roots(hunt, hunt_format(hunt, "%s%s%s", places[i][0], release, places[i][1]));
    hunt_try_symfs(hunt, "/vmlinux");
    hunt_try_symfs(hunt, "/boot/vmlinux");
    if (hunt->id.size) {
        hunt_try(hunt, ORIGIN_HOST, NULL, "vmlinux");
        hunt_try(hunt, ORIGIN_HOST, NULL, "/boot/vmlinux");
    }
    hunt_download(hunt, DOWNLOAD_DEBUG);
}

/* The kernel writes "_" for each "-" in the name of a module's file. */
static bool is_module_file(struct span path, const char *name)
{
    const uint8_t *slash = memrchr(path.data, '/', path.size);
    size_t at = slash ? (size_t)(slash + 1 - path.data) : 0;
    for (; *name && *name != ']'; name++, at++)
        if (at >= path.size || (path.data[at] == '-' ? '_' : (char)path.data[at]) != *name)
            return false;
    return path.size - at >= strlen(".ko") && memcmp(path.data + at, ".ko", strlen(".ko")) == 0;
}

/* The path that modules.dep under `root` lists for "[name]", or NULL. */
static const char *listed_module(struct hunt *hunt, const char *root, const char *name)
{
    const char *release = hunt->locator->info->os_release;
    if (!release || !root || hunt_is_over(hunt))
        return NULL;
    AUTO_FREE char *list =
        confined_path(root, hunt_format(hunt, "/lib/modules/%s/modules.dep", release));
    const struct held_file *held =
        list ? locator_hold(hunt->locator, list, ROLE_MODULE_LIST, NULL) : NULL;
    struct lines lines = lines_of(held ? held->file->bytes : (struct span){0});
    for (struct span line; lines_next(&lines, &line);) {
        struct span path = take_field(&line);
        if (is_module_file(path, name + 1))
            return hunt_format(hunt, "/lib/modules/%s/%.*s", release, (int)path.size - 1,
                               path.data);
    }
    return NULL;
}

/* A copy may have been compressed, or decompressed, since. */
static void try_module_forms(struct hunt *hunt, enum file_origin origin, const char *root,
                             const char *path)
{
    static const char *const suffixes[] = {".ko", ".ko.xz", ".ko.zst", ".ko.gz"};
    if (!path)
        return;
    hunt_try(hunt, origin, root, path);
    const char *suffix = strstr(base_name(path), ".ko");
    for (size_t i = 0; suffix && i < COUNT_OF(suffixes); i++)
        if (strcmp(suffix, suffixes[i]) != 0)
            hunt_try(hunt, origin, root,
                     hunt_format(hunt, "%.*s%s", (int)(suffix - path), path, suffixes[i]));
}

/* A distribution's debug package has whole modules, and is often all that is at hand. */
static void try_debug_package(struct hunt *hunt, const char *path)
{
    const char *suffix = path && path[0] == '/' ? strstr(base_name(path), ".ko") : NULL;
    if (!suffix)
        return;
    /* Packages say /lib/modules, where a merged /usr makes the recording say /usr/lib/modules. */
    path += starts_with(path, "/usr/lib/") ? strlen("/usr") : 0;
    const char *plain = hunt_format(hunt, "/usr/lib/debug%.*s.ko", (int)(suffix - path), path);
    hunt_try_roots(hunt, plain);
    hunt_try_roots(hunt, hunt_format(hunt, "%s.debug", plain));
}

void hunt_module(struct hunt *hunt)
{
    const char *path = hunt->wanted->path;
    const char *symfs = hunt->locator->symfs;
    hunt->check = check_kernel_image;
    hunt_try_cache(hunt, "elf");
    if (path && symfs)
        try_module_forms(hunt, ORIGIN_SYMFS, symfs,
                         path[0] == '[' ? listed_module(hunt, symfs, path) : path);
    if (path && hunt_allows(hunt, ORIGIN_HOST))
        try_module_forms(hunt, ORIGIN_HOST, NULL,
                         path[0] == '[' ? listed_module(hunt, "", path) : path);
    try_debug_package(hunt, path);
    hunt_download(hunt, DOWNLOAD_EXECUTABLE);
}

static const char *leaf_of(enum file_role role)
{
    if (role == ROLE_KALLSYMS)
        return "kallsyms";
    return role == ROLE_KCORE ? "kcore" : "modules";
}

/* With a `path`, only a file in the same folder is wanted. */
static bool is_wanted_folder(const struct hunt *hunt, const char *folder)
{
    if (!hunt->wanted->path)
        return true;
    AUTO_FREE char *wanted = folder_of(hunt->wanted->path);
    return strcmp(wanted, folder) == 0;
}

static void try_folder(struct hunt *hunt, enum file_origin origin, const char *folder)
{
    if (is_wanted_folder(hunt, folder))
        hunt_try(hunt, origin, folder, leaf_of(hunt->role));
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* `perf buildid-cache --kcore` names its copies by date: the newest are tried first. */
static void try_kcore_copies(struct hunt *hunt)
{
    if (!hunt->locator->cache || !hunt->id.size || hunt_is_over(hunt))
        return;
    const char *folder = hunt_format(hunt, "%s/[kernel.kcore]/%s", hunt->locator->cache,
                                     build_id_format(&hunt->id).hex);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, alphasort);
    for (int i = count - 1; i >= 0; i--) {
        if (count - i <= KCORE_COPY_LIMIT)
            try_folder(hunt, ORIGIN_CACHE, hunt_format(hunt, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
}

/*
 * Without KASLR all kernels of an architecture start at one address, so that address shows nothing.
 * Where the headers do not tell either, the caller's judge must find evidence in the file.
 */
static enum reason check_running_kernel(struct hunt *hunt, const struct held_file *held,
                                        struct candidate *candidate, struct error *why)
{
    (void)held;
    (void)why;
    struct host *host = &hunt->locator->host;
    struct build_id running = host_kernel_build_id();
    if (hunt->id.size && build_id_matches(&running, &hunt->id))
        hunt->evidence = "this machine's kernel has the recorded build-id";
    else if (host_has_recorded_names(host) && host_is_in_recorded_boot(host))
        candidate->doubt = REASON_NO_BUILD_ID;
    else
        candidate->doubt = REASON_FILE_UNVERIFIABLE;
    return REASON_NONE;
}

static void try_running_kernel(struct hunt *hunt)
{
    if (!hunt_allows(hunt, ORIGIN_HOST) || !is_wanted_folder(hunt, "/proc"))
        return;
    struct host *host = &hunt->locator->host;
    const char *path = hunt_format(hunt, "/proc/%s", leaf_of(hunt->role));
    hunt->check = check_running_kernel;
    if (!host_runs_recorded_kernel(host))
        hunt_refuse(hunt, path, REASON_FILE_MISSING,
                    "this machine does not run the recorded kernel");
    else if (hunt->role != ROLE_KCORE)
        hunt_try(hunt, ORIGIN_HOST, NULL, path);
    else if (!host_is_in_recorded_boot(host))
        hunt_refuse(hunt, path, REASON_FILE_MISSING, "the recording is not of this boot");
    else
        hunt_live_core(hunt, path);
}

void hunt_kernel_state(struct hunt *hunt)
{
    const struct locator *locator = hunt->locator;
    int32_t guest = hunt->wanted->pid;
    const char *given = guest ? NULL : locator->options->kallsyms;
    bool wants_any_kallsyms = hunt->role == ROLE_KALLSYMS && !hunt->wanted->path;
    if (given && wants_any_kallsyms && locator->piped_kallsyms.file) {
        hunt_offer(hunt, &locator->piped_kallsyms,
                   (struct candidate){.descriptor = -1, .origin = ORIGIN_FLAG});
    } else if (given && wants_any_kallsyms) {
        hunt_try(hunt, ORIGIN_FLAG, NULL, given);
    } else if (given && hunt->wanted->path) {
        AUTO_FREE char *folder = folder_of(given);
        if (strcmp(folder, "/proc") != 0)
            try_folder(hunt, ORIGIN_FLAG, folder);
    }
    if (locator->info->folder)
        try_folder(hunt, ORIGIN_RECORDING,
                   guest ? hunt_format(hunt, "%s/kcore_dir__%" PRId32, locator->info->folder, guest)
                         : hunt_format(hunt, "%s/kcore_dir", locator->info->folder));
    try_kcore_copies(hunt);
    if (wants_any_kallsyms)
        hunt_try_cache(hunt, "kallsyms");
    if (guest)
        return;
    if (locator->symfs && locator->symfs[0] &&
        is_wanted_folder(hunt, hunt_format(hunt, "%s/proc", locator->symfs)))
        hunt_try_symfs(hunt, hunt_format(hunt, "/proc/%s", leaf_of(hunt->role)));
    try_running_kernel(hunt);
}
