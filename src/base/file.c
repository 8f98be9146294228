#include "base/file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Files in /proc show no size, and some never end. /proc/kallsyms has about 20 MB. */
enum { UNSIZED_FILE_LIMIT = 256 << 20, READ_SIZE = 64 << 10 };

static bool system_failure(struct error *error, const char *action, const char *path)
{
    int cause = errno;
    error_set(error, cause == EPIPE ? ERROR_CLOSED_PIPE : ERROR_FAILURE, "cannot %s %s: %s", action,
              path, strerror(cause));
    errno = cause;
    return false;
}

static bool check_regular(int stat_result, const struct stat *status, const char *path,
                          struct error *error)
{
    if (stat_result)
        return system_failure(error, "open", path);
    if (S_ISREG(status->st_mode))
        return true;
    bool is_folder = S_ISDIR(status->st_mode);
    error_set(error, ERROR_FAILURE, "%s is %s", path,
              is_folder ? "a folder" : "not a regular file");
    errno = is_folder ? EISDIR : EINVAL;
    return false;
}

int file_open_regular(const char *path, struct stat *status, struct error *error)
{
    /* Merely opening a device can act on it, so look first; and again, in case it was swapped. */
    if (!check_regular(stat(path, status), status, path, error))
        return -1;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        system_failure(error, "open", path);
    } else if (!check_regular(fstat(descriptor, status), status, path, error)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

struct file *file_borrow(const char *path, struct span bytes)
{
    struct file *file = NEW(struct file);
    file->path = memory_string(path);
    file->bytes = bytes;
    return file;
}

struct file *file_adopt(const char *path, void *data, size_t size)
{
    struct file *file = file_borrow(path, (struct span){data, size});
    file->storage = FILE_ALLOCATED;
    return file;
}

static struct file *read_whole(int descriptor, const char *path, struct error *error)
{
    struct text contents = {0};
    for (;;) {
        ssize_t got = read(descriptor, text_room(&contents, READ_SIZE), READ_SIZE);
        if (got == 0)
            return file_adopt(path, memory_resize(contents.data, contents.size, 1), contents.size);
        if (got < 0 && errno != EINTR)
            break;
        contents.size += got > 0 ? (size_t)got : 0;
        if (contents.size > UNSIZED_FILE_LIMIT) {
            errno = EFBIG;
            break;
        }
    }
    system_failure(error, "read", path);
    text_free(&contents);
    return NULL;
}

struct file *file_load_descriptor(int descriptor, const char *path, struct error *error)
{
    struct stat status;
    if (!check_regular(fstat(descriptor, &status), &status, path, error))
        return NULL;
    size_t size = (size_t)status.st_size;
    void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    struct file *file;
    if (data != MAP_FAILED) {
        file = file_borrow(path, (struct span){data, size});
        file->storage = FILE_MAPPED;
    } else if (size && errno == ENOMEM) {
        memory_exhausted();
    } else {
        file = read_whole(descriptor, path, error);
    }
    if (file)
        file->status = status;
    return file;
}

struct file *file_load(const char *path, struct error *error)
{
    struct stat status;
    int descriptor = file_open_regular(path, &status, error);
    if (descriptor < 0)
        return NULL;
    struct file *file = file_load_descriptor(descriptor, path, error);
    close(descriptor);
    return file;
}

struct file *file_load_list(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) || !S_ISFIFO(status.st_mode))
        return file_load(path, error);
    FILE *pipe = fopen(path, "re");
    struct text bytes = {0};
    while (pipe && !feof(pipe) && !ferror(pipe) && bytes.size <= UNSIZED_FILE_LIMIT)
        bytes.size += fread(text_room(&bytes, BUFSIZ), 1, BUFSIZ, pipe);
    bool whole = pipe && feof(pipe);
    if (!whole)
        error_set(error, ERROR_FAILURE, "cannot read %s: %s", path,
                  strerror(bytes.size > UNSIZED_FILE_LIMIT ? EFBIG : errno));
    if (pipe)
        fclose(pipe);
    if (whole)
        return file_adopt(path, bytes.data, bytes.size);
    text_free(&bytes);
    return NULL;
}

const struct file *file_hold(const struct file *file)
{
    if (file)
        ((struct file *)file)->holds++;
    return file;
}

void file_close(struct file *file)
{
    if (!file || file->holds--)
        return;
    file_close((struct file *)file->whole);
    if (file->storage == FILE_MAPPED)
        munmap((void *)file->bytes.data, file->bytes.size);
    else if (file->storage == FILE_ALLOCATED)
        free((void *)file->bytes.data);
    free(file->path);
    free(file);
}

void file_allow_more(size_t count)
{
    struct rlimit limit;
    if (!count || getrlimit(RLIMIT_NOFILE, &limit))
        return;
    limit.rlim_cur += MIN(count, limit.rlim_max - limit.rlim_cur);
    setrlimit(RLIMIT_NOFILE, &limit);
}

int file_open_scratch(struct error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor >= 0)
        return descriptor;
    /* Some file systems, such as NFS, need a name at first. */
    AUTO_FREE char *path = memory_format("%s/perfatlas-XXXXXX", folder);
    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        error_set(error, ERROR_FAILURE, "cannot create %s: %s; set TMPDIR to a writable folder",
                  path, strerror(errno));
    else
        unlink(path);
    return descriptor;
}

bool file_write(int descriptor, const char *path, const void *bytes, size_t size,
                struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return system_failure(error, "write", path);
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}
