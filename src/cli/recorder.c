#include "cli/recorder.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/record.h"
#include "tui/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PING_MS = 100, EXIT_POLL_MS = 10, EXIT_POLLS = 200, MESSAGE_LIMIT = 4096 };

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/* It leads a process group, since "perf" may be a script. Global, for the signal handler. */
static volatile sig_atomic_t perf_pid;

/* perf has no file to finish, and may be stuck in a write to the pipe. */
static void kill_perf(void)
{
    if (perf_pid > 0)
        kill(-perf_pid, SIGKILL);
}

static void on_ending_signal(int number)
{
    kill_perf();
    signal(number, SIG_DFL);
    raise(number);
}

struct child {
    string_list words;
    pid_t parent;
    int output;
    int messages;
    int control;
};

static _Noreturn void become_perf(const struct child *child)
{
    setpgid(0, 0);
    /* For a crash or SIGKILL. A perf with file capabilities loses this, and has SIGPIPE left. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct error error;
    if (getppid() == child->parent && nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(child->output, STDOUT_FILENO) >= 0 && dup2(child->messages, STDERR_FILENO) >= 0 &&
        !fcntl(child->control, F_SETFD, 0) && !run_real_perf((char **)child->words.items, &error))
        fprintf(stderr, "%s\n", error.message);
    _exit(EXIT_FAILURE);
}

/*
 * Left alone, perf sleeps until a buffer is half full, which takes minutes at a low rate. With
 * --no-buffering it would wake for every sample, and fill the profile itself.
 */
static bool keep_pinging(void *context, struct error *error)
{
    (void)error;
    static const char ping[] = "ping\n";
    const struct recorder *recorder = context;
    while (write(recorder->control, ping, sizeof ping - 1) > 0 || errno == EINTR)
        poll(&(struct pollfd){.fd = recorder->control}, 1, PING_MS);
    return true;
}

static bool spawn(struct child *child, const string_list *flags, struct error *error)
{
    AUTO_FREE char *control = memory_format("--control=fd:%d", child->control);
    /* Build-ids name the programs that are made or replaced while we watch. */
    const char *const first[] = {"perf", "record", "--output=-", "--buildid-mmap", control};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        array_push(&child->words, first[i]);
    array_each (flag, flags)
        array_push(&child->words, *flag);
    array_push(&child->words, NULL);
    pid_t pid = fork();
    if (!pid)
        become_perf(child);
    array_free(&child->words);
    if (pid < 0)
        return failure(error, "cannot start perf: %s", strerror(errno));
    setpgid(pid, pid);
    perf_pid = pid;
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        if (signal(ending_signals[i], on_ending_signal) == SIG_IGN)
            signal(ending_signals[i], SIG_IGN);
    return true;
}

bool recorder_start(struct recorder *recorder, const string_list *flags, struct error *error)
{
    /* Or a pipe could get the number of a standard input that is closed. */
    if (fcntl(STDIN_FILENO, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
        return failure(error, "cannot open /dev/null: %s", strerror(errno));
    int stream[2], control[2];
    if (pipe2(stream, O_CLOEXEC) || pipe2(control, O_CLOEXEC))
        return failure(error, "cannot make a pipe for perf: %s", strerror(errno));
    *recorder =
        (struct recorder){file_open_scratch(error), control[1], {keep_pinging, NULL, recorder}};
    struct child child = {{0}, getpid(), stream[1], recorder->messages, control[0]};
    bool started = recorder->messages >= 0 && spawn(&child, flags, error);
    dup2(stream[0], STDIN_FILENO);
    close(stream[0]);
    close(stream[1]);
    close(control[0]);
    if (started && thread_start(&recorder->pinger, error))
        return true;
    kill_perf();
    return false;
}

static void show_messages(const struct recorder *recorder)
{
    char text[MESSAGE_LIMIT + 1] = {0};
    if (pread(recorder->messages, text, MESSAGE_LIMIT, 0) <= 0)
        return;
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        if (*line)
            say("perf: %s", line + strspn(line, " \t"));
    }
}

/* It is left to be reaped, so that its pid cannot pass to another process meanwhile. */
static bool fails_soon(void)
{
    siginfo_t ending = {0};
    for (int i = 0; i < EXIT_POLLS; i++) {
        if (waitid(P_PID, (id_t)perf_pid, &ending, WEXITED | WNOHANG | WNOWAIT) || ending.si_pid)
            break;
        poll(NULL, 0, EXIT_POLL_MS);
    }
    return ending.si_pid && ending.si_status;
}

bool recorder_stop(struct recorder *recorder, bool has_ended, struct error *error)
{
    bool has_failed = has_ended && fails_soon();
    kill_perf();
    pid_t pid = perf_pid;
    perf_pid = 0;
    waitpid(pid, NULL, 0);
    thread_join(&recorder->pinger, NULL);
    if (has_failed)
        show_messages(recorder);
    close(recorder->messages);
    close(recorder->control);
    return !has_failed ||
           failure(error, "perf record failed. If perf or Linux is older than 5.12, run: perf "
                          "record -a --no-buffering -o - | perfatlas top -i -");
}
