#include "tui/console.h"

#if HAVE_NCURSES

#include "base/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include <curses.h>
#include <term.h>

static const int fatal_signals[] = {SIGHUP, SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS, SIGSEGV,
                                    SIGFPE, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

/* Global, since a signal handler needs it. */
static struct {
    struct termios modes;
    char farewell[256]; /* undoes what ncurses did to the display */
    struct sigaction actions[COUNT_OF(fatal_signals)];
} console;

static const char *capability(const char *name)
{
    const char *value = tigetstr(name);
    return value && (intptr_t)value != -1 ? value : NULL;
}

static FILE *open_keyboard(void)
{
    /* Standard input may be the recording. */
    return isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
}

static void close_keyboard(FILE *keyboard)
{
    if (keyboard != stdin)
        fclose(keyboard);
}

static void restore_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &console.actions[i], NULL);
}

/* endwin() is not safe here. The signal then takes its earlier course. */
static void on_fatal_signal(int number)
{
    ssize_t written = write(STDOUT_FILENO, console.farewell, strlen(console.farewell));
    (void)written;
    tcsetattr(STDOUT_FILENO, TCSANOW, &console.modes);
    restore_signals();
    raise(number);
}

static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_fatal_signal};
    /* Or a process in the background would be stopped on its way out. */
    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, SIGTTOU);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &console.actions[i]);
        if (console.actions[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

static void prepare_farewell(void)
{
    static const char *const names[] = {"sgr0", "op", "cnorm", "rmkx", "rmcup"};
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = capability(names[i]);
        /* What follows "$<" is a delay for tputs(). */
        const char *delay = value ? strstr(value, "$<") : NULL;
        size_t size = delay ? (size_t)(delay - value) : strlen(value ? value : "");
        if (value && used + size < sizeof console.farewell) {
            memcpy(console.farewell + used, value, size);
            used += size;
        }
    }
}

/* Reads the terminal's description for a moment; ncurses later reads a copy of its own. */
static bool study_terminal(struct error *why)
{
    int status;
    bool can_move = setupterm(NULL, STDOUT_FILENO, &status) == OK && capability("cup");
    if (can_move)
        prepare_farewell();
    if (cur_term)
        del_curterm(cur_term);
    return can_move || failure(why, "TERM names no terminal that can move its cursor");
}

bool console_is_usable(struct error *why)
{
    FILE *keyboard = open_keyboard();
    if (!keyboard)
        return failure(why, "there is no keyboard to read");
    close_keyboard(keyboard);
    return study_terminal(why);
}

FILE *console_take(struct error *error)
{
    if (!study_terminal(error))
        return NULL;
    FILE *keyboard = tcgetattr(STDOUT_FILENO, &console.modes) == 0 ? open_keyboard() : NULL;
    if (keyboard)
        catch_signals();
    else
        error_set(error, ERROR_FAILURE, "cannot use the terminal: %s; add --stdio",
                  strerror(errno));
    return keyboard;
}

void console_release(FILE *keyboard)
{
    restore_signals();
    close_keyboard(keyboard);
}

#endif
