#include "locate/debuginfod.h"

#include "base/library.h"
#include "base/lines.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* In seconds. DEBUGINFOD_TIMEOUT and DEBUGINFOD_MAXTIME replace them. */
enum { SILENCE_LIMIT = 20, DOWNLOAD_LIMIT = 600 };

struct client;
typedef int find_function(struct client *client, const unsigned char *id, int id_size, char **path);

/* The part of libdebuginfod's interface that is used, which has not changed since 0.179. */
static struct {
    struct client *(*begin)(void);
    void (*end)(struct client *client);
    find_function *find_executable;
    find_function *find_debuginfo;
    int (*find_source)(struct client *client, const unsigned char *id, int id_size,
                       const char *name, char **path);
    const char *(*get_url)(struct client *client);
    void (*set_progressfn)(struct client *client, int (*call)(struct client *, long, long));
} api;

static struct library library = {
    "libdebuginfod.so.1", &api, "debuginfod_",
    "begin end find_executable find_debuginfo find_source get_url set_progressfn"};

struct download {
    const char *path; /* in the client's cache; NULL on failure */
    const char *outcome;
};

struct downloads {
    const struct locate_options *options;
    struct notes *notes;
    time_t silence_limit;
    time_t download_limit;

    struct lock lock; /* a client serves one thread at a time */
    struct client *client;
    const char *given_up; /* why nothing more is asked for, or NULL */
    struct arena arena;
    struct table done;
};

struct transfer {
    const struct downloads *downloads;
    const char *what;
    time_t started;
    time_t advanced;
    long done;
    bool timed_out;
};

/* For the progress callback, which runs on the thread that asked. */
static _Thread_local struct transfer *current_transfer;

static time_t limit_from(const char *variable, time_t fallback)
{
    const char *value = getenv(variable);
    uint64_t seconds;
    if (!value || !parse_decimal(span_of_string(value), &seconds))
        return fallback;
    return seconds ? (time_t)MIN(seconds, INT32_MAX) : INT32_MAX;
}

struct downloads *downloads_create(const struct locate_options *options, struct notes *notes)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !span_trimmed(span_of_string(urls)).size)
        return NULL;
    struct downloads *downloads = NEW(struct downloads);
    downloads->options = options;
    downloads->notes = notes;
    downloads->silence_limit = limit_from("DEBUGINFOD_TIMEOUT", SILENCE_LIMIT);
    downloads->download_limit = limit_from("DEBUGINFOD_MAXTIME", DOWNLOAD_LIMIT);
    return downloads;
}

void downloads_destroy(struct downloads *downloads)
{
    if (!downloads)
        return;
    if (downloads->client)
        api.end(downloads->client);
    table_free(&downloads->done);
    arena_free(&downloads->arena);
    free(downloads);
}

static time_t seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static int on_progress(struct client *client, long done, long total)
{
    struct transfer *transfer = current_transfer;
    const struct downloads *downloads = transfer->downloads;
    time_t now = seconds_now();
    /* Until a server answers, `done` only counts the client's rounds of waiting. */
    if (api.get_url(client) && done != transfer->done) {
        transfer->advanced = now;
        transfer->done = done;
    }
    if (downloads->options->on_download)
        downloads->options->on_download(downloads->options->context, transfer->what,
                                        (uint64_t)MAX(transfer->done, 0), (uint64_t)MAX(total, 0));
    transfer->timed_out = now - transfer->advanced > downloads->silence_limit ||
                          now - transfer->started > downloads->download_limit;
    return transfer->timed_out;
}

static void start_client(struct downloads *downloads)
{
    if (library_load(&library))
        downloads->client = api.begin();
    if (downloads->client) {
        api.set_progressfn(downloads->client, on_progress);
        return;
    }
    downloads->given_up = "libdebuginfod is not installed";
    notes_add(downloads->notes, "DEBUGINFOD_URLS is set, but libdebuginfod cannot be loaded; "
                                "install the package libdebuginfod1");
}

/* Debian 12's library notes a query that we ended as "not found", with an empty file. */
static void forget_misses(struct span id)
{
    static const char *const caches[][2] = {{"DEBUGINFOD_CACHE_PATH", ""},
                                            {"HOME", "/.debuginfod_client_cache"},
                                            {"XDG_CACHE_HOME", "/debuginfod_client"},
                                            {"HOME", "/.cache/debuginfod_client"}};
    struct build_id asked = build_id_of(id);
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const char *root = getenv(caches[i][0]);
        AUTO_FREE char *path =
            memory_format("%s%s/%s", root ? root : "", caches[i][1], build_id_format(&asked).hex);
        DIR *folder = root ? opendir(path) : NULL;
        struct stat status;
        for (struct dirent *entry; folder && (entry = readdir(folder));)
            if (!fstatat(dirfd(folder), entry->d_name, &status, 0) && !status.st_size)
                unlinkat(dirfd(folder), entry->d_name, 0);
        if (folder)
            closedir(folder);
    }
}

/* Returns a descriptor, or a negated errno. */
static int fetch(struct downloads *downloads, const struct search_state *search,
                 enum download_kind kind, char **path)
{
    const char *owner =
        search->wanted->backing ? search->wanted->backing->shown : search->wanted->path;
    struct transfer transfer = {.downloads = downloads, .started = seconds_now()};
    transfer.what = printable(&downloads->arena, owner ? base_name(owner) : "vmlinux");
    transfer.advanced = transfer.started;
    current_transfer = &transfer;
    /* Servers know an id without the zeros that old recordings pad it with. */
    int size = search->id.size;
    while (size > 8 && !memcmp(search->id.bytes + size - 4, "\0\0\0\0", 4))
        size -= 4;
    int result;
    if (kind == DOWNLOAD_SOURCE)
        result = api.find_source(downloads->client, search->id.bytes, size, owner, path);
    else
        result = (kind == DOWNLOAD_DEBUG ? api.find_debuginfo : api.find_executable)(
            downloads->client, search->id.bytes, size, path);
    current_transfer = NULL;
    if (transfer.timed_out && result == -ENOENT)
        forget_misses((struct span){search->id.bytes, (size_t)size});
    return transfer.timed_out && result < 0 ? -ETIME : result;
}

static struct download download(struct downloads *downloads, const struct search_state *search,
                                enum download_kind kind)
{
    if (!downloads->client && !downloads->given_up)
        start_client(downloads);
    if (downloads->given_up)
        return (struct download){.outcome = downloads->given_up};
    AUTO_FREE char *path = NULL;
    int result = fetch(downloads, search, kind, &path);
    if (result >= 0) {
        close(result);
        return (struct download){.path = arena_string(&downloads->arena, path)};
    }
    if (result == -ENOENT || result == -EINVAL || result == -EFBIG)
        return (struct download){.outcome = result == -EFBIG ? "too large" : "not found"};
    /* Waiting for the same server again, file after file, would take hours. */
    downloads->given_up =
        result == -ETIME ? "timed out" : arena_string(&downloads->arena, strerror(-result));
    notes_add(downloads->notes,
              "debuginfod: %s; nothing more was asked for. Check DEBUGINFOD_URLS, or raise "
              "DEBUGINFOD_TIMEOUT",
              downloads->given_up);
    return (struct download){.outcome = downloads->given_up};
}

static const struct download *download_once(struct downloads *downloads,
                                            const struct search_state *search,
                                            enum download_kind kind)
{
    uint64_t key = hash_mix(hash_bytes(search->id.bytes, sizeof search->id.bytes),
                            kind == DOWNLOAD_SOURCE ? hash_string(search->wanted->path) : kind);
    LOCKED(&downloads->lock);
    struct download *known = table_get(&downloads->done, key);
    if (!known) {
        known = ARENA_NEW(&downloads->arena, struct download);
        *known = download(downloads, search, kind);
        table_put(&downloads->done, key, known);
    }
    return known;
}

void search_download(struct search_state *search, enum download_kind kind)
{
    if (!search->locator->downloads || !search->id.size || search_is_over(search))
        return;
    const struct download *result = download_once(search->locator->downloads, search, kind);
    if (result->path)
        search_try(search, ORIGIN_DEBUGINFOD, NULL, result->path);
    else
        search_refuse(search, "debuginfod", REASON_FILE_MISSING, result->outcome);
}
