#include "cli/output.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static _Atomic(const char *) unfinished_draft;

void output_abandon(void)
{
    const char *draft = atomic_exchange(&unfinished_draft, NULL);
    if (draft)
        unlink(draft);
}

static void abandon_and_die(int number)
{
    output_abandon();
    raise(number);
}

static void abandon_on_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction action = {.sa_handler = abandon_and_die, .sa_flags = (int)SA_RESETHAND};
    struct sigaction before;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
}

static bool cannot_write(const struct output *output, struct error *error)
{
    return failure(error, "cannot write %s: %s", output->path, strerror(errno));
}

bool output_check(const struct output *output, const string_list *inputs, struct error *error)
{
    struct stat existing;
    if (!output->path || stat(output->path, &existing) || !S_ISREG(existing.st_mode))
        return true;
    AUTO_FREE char *target = realpath(output->path, NULL);
    array_each (input, inputs) {
        struct stat status;
        if (!strcmp(*input, "-") ? fstat(STDIN_FILENO, &status) : stat(*input, &status))
            continue;
        AUTO_FREE char *folder = S_ISDIR(status.st_mode) ? realpath(*input, NULL) : NULL;
        bool is_inside =
            folder && target && starts_with(target, folder) && target[strlen(folder)] == '/';
        if (is_inside || (status.st_dev == existing.st_dev && status.st_ino == existing.st_ino))
            return failure(error, "%s is an input, and would be overwritten; choose another -o",
                           output->path);
    }
    return true;
}

static char *link_to(int descriptor)
{
    return memory_format("/proc/self/fd/%d", descriptor);
}

/* Not even SIGKILL leaves such a file behind. Some file systems, such as NFS, have none. */
static bool open_unnamed(struct output *output)
{
    int folder_length = (int)(base_name(output->target) - output->target);
    AUTO_FREE char *folder = memory_format("%.*s.", folder_length, output->target);
    output->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (output->descriptor < 0)
        return false;
    AUTO_FREE char *link = link_to(output->descriptor);
    output->is_unnamed = !access(link, F_OK);
    if (!output->is_unnamed)
        close(output->descriptor);
    return output->is_unnamed;
}

/* A link cannot replace a file, so the draft has a name until the rename that follows. */
static bool name_draft(struct output *output)
{
    AUTO_FREE char *link = link_to(output->descriptor);
    int reserved = mkostemp(output->draft, O_CLOEXEC);
    if (reserved < 0)
        return false;
    unfinished_draft = output->draft;
    close(reserved);
    unlink(output->draft);
    return !linkat(AT_FDCWD, link, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW);
}

static bool open_draft(struct output *output, const struct stat *existing, struct error *error)
{
    output->target = existing ? realpath(output->path, NULL) : memory_string(output->path);
    if (!output->target)
        return cannot_write(output, error);
    int folder_length = (int)(base_name(output->target) - output->target);
    output->draft = memory_format("%.*s.perfatlas-XXXXXX", folder_length, output->target);
    abandon_on_signals();
    if (!open_unnamed(output)) {
        output->descriptor = mkostemp(output->draft, O_CLOEXEC);
        if (output->descriptor < 0)
            return cannot_write(output, error);
        unfinished_draft = output->draft;
    }

    mode_t mask = umask(0077);
    umask(mask);
    if (!output->is_private)
        fchmod(output->descriptor, existing ? existing->st_mode & 0777 : 0666 & ~mask);
    return true;
}

static bool open_file(struct output *output, struct error *error)
{
    struct stat existing;
    bool exists = stat(output->path, &existing) == 0;
    /* /dev/stdout may lead to a file that the shell opened, which is not ours to replace. */
    if (exists && (!S_ISREG(existing.st_mode) || starts_with(output->path, "/dev/std") ||
                   starts_with(output->path, "/dev/fd/"))) {
        output->descriptor = open(output->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
        output->is_open = output->descriptor >= 0 || cannot_write(output, error);
    } else {
        output->is_open = open_draft(output, exists ? &existing : NULL, error);
    }
    return output->is_open;
}

bool output_write(struct output *output, const char *bytes, size_t size, struct error *error)
{
    if (!output->path)
        return file_write(STDOUT_FILENO, "standard output", bytes, size, error);
    return (output->is_open || open_file(output, error)) &&
           file_write(output->descriptor, output->path, bytes, size, error);
}

bool output_commit(struct output *output, struct error *error)
{
    if (!output->path)
        return true;
    if (!output->is_open && !open_file(output, error))
        return false;
    if (output->is_unnamed && !name_draft(output))
        return cannot_write(output, error);
    output->is_open = false;
    if (close(output->descriptor) || (output->draft && rename(output->draft, output->target)))
        return cannot_write(output, error);
    unfinished_draft = NULL;
    return true;
}

void output_close(struct output *output)
{
    if (output->is_open)
        close(output->descriptor);
    output_abandon();
    free(output->draft);
    free(output->target);
}
