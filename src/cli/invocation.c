#include "cli/invocation.h"

#include "base/workers.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/output_format.h"
#include "replay/wait_events.h"
#include "resolve/data_names.h"
#include "tui/browser.h"
#include "tui/terminal.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

struct invocation_state {
    struct arena arena;
    struct output output;
    ARRAY(struct session *) sessions;
    string_list closed_notes; /* of the sessions that were closed early */
    struct notes notes;
    string_list accounts;
    struct error strictness; /* the first thing that --strict objects to */
    atomic_bool scrolling;   /* output goes to the terminal, where progress would garble it */
};

static void show_reading(void *context, uint64_t done, uint64_t total)
{
    const struct invocation_state *state = context;
    if (!state->scrolling)
        progress_show("reading", done, total);
    if (total && done >= total)
        progress_clear();
}

static void show_download(void *context, const char *what, uint64_t done, uint64_t total)
{
    (void)context;
    progress_show(what, done, total);
}

struct session *invocation_open(struct invocation *invocation, const char *path,
                                struct error *error)
{
    struct session *session = session_open(path, &invocation->session, error);
    if (!session)
        return NULL;
    array_push(&invocation->state->sessions, session);
    const string_list *events = &invocation->replay.filter.events;
    return wait_events_add(session->recording, events, error) ? session : NULL;
}

static void apply_strictness(struct invocation_state *state, struct session *session)
{
    const char *doubt = data_names_doubt(&session->notes);
    if (doubt && !state->strictness.kind)
        error_set(&state->strictness, ERROR_FAILURE, "--strict: %s", doubt);
    if (recording_progress(session->recording).salvaged)
        error_set(&state->strictness, ERROR_FAILURE, "--strict: %s is damaged or incomplete",
                  session->info->path);
}

void invocation_close(struct invocation *invocation, struct session *session)
{
    struct invocation_state *state = invocation->state;
    notes_sort(&session->notes);
    array_each (line, &session->notes.lines)
        array_push(&state->closed_notes, arena_string(&state->arena, *line));
    apply_strictness(state, session);
    size_t kept = 0;
    array_each (each, &state->sessions)
        if (*each != session)
            state->sessions.items[kept++] = *each;
    state->sessions.count = kept;
    session_close(session);
}

struct notes *invocation_notes(struct invocation *invocation)
{
    return &invocation->state->notes;
}

static const char *unnamed_line(struct arena *arena, const struct tally *tally)
{
    const struct problem *worst = &tally->unnamed.items[0];
    double share = 100.0 * (double)(tally->samples - tally->named) / (double)tally->samples;
    bool has_object = worst->object->kind != OBJECT_NONE;
    return arena_format(arena,
                        "%.1f%% of samples have no name; the main cause is %s%s%s: %s. Remedy: %s. "
                        "See perfatlas explain",
                        share, reason_word(worst->reason), has_object ? " in " : "",
                        has_object ? worst->object->recorded_path : "",
                        reason_meaning(worst->reason), object_remedy(worst->object, worst->reason));
}

/* The worst of the doubts that count, and their samples; NULL if they are too few to mention. */
static const struct problem *worst_doubt(const struct tally *tally, bool (*counts)(enum reason),
                                         uint64_t *samples)
{
    const struct problem *worst = NULL;
    *samples = 0;
    array_each (doubt, &tally->doubts) {
        if (!counts(doubt->reason))
            continue;
        *samples += doubt->samples;
        worst = worst ? worst : doubt;
    }
    return is_worth_a_warning(*samples, tally->samples) ? worst : NULL;
}

/* NULL if there is nothing to say. */
static const char *unverified_line(struct arena *arena, const struct tally *tally)
{
    uint64_t samples;
    const struct problem *worst = worst_doubt(tally, is_unexpected_doubt, &samples);
    if (!worst)
        return NULL;
    return arena_format(
        arena, "%.1f%% of samples have an unverified name, mainly %s: %s. See perfatlas explain",
        100.0 * (double)samples / (double)tally->samples, reason_word(worst->reason),
        reason_meaning(worst->reason));
}

static bool is_reuse(enum reason reason)
{
    return reason == REASON_JIT_ADDRESS_REUSED;
}

/* NULL if there is nothing to say. */
static const char *several_names_line(struct arena *arena, const struct tally *tally)
{
    uint64_t samples;
    const struct problem *worst = worst_doubt(tally, is_reuse, &samples);
    if (!worst)
        return NULL;
    return arena_format(
        arena, "%s gives some sampled addresses several names, which are shown as \"a | b\"; %s",
        worst->object->names_source, reason_remedy(REASON_JIT_ADDRESS_REUSED));
}

static void add_account(struct invocation *invocation, const struct session *session,
                        const char *line)
{
    struct invocation_state *state = invocation->state;
    if (line && (invocation->inputs.count > 1 || invocation->arguments.count > 1))
        line = arena_format(&state->arena, "%s: %s", session->info->path, line);
    if (line)
        array_push(&state->accounts, line);
}

void invocation_account(struct invocation *invocation, const struct session *session,
                        const struct tally *tally)
{
    struct invocation_state *state = invocation->state;
    progress_clear();
    if (tally->unnamed.count && is_worth_a_warning(tally->samples - tally->named, tally->samples))
        add_account(invocation, session, unnamed_line(&state->arena, tally));
    add_account(invocation, session, several_names_line(&state->arena, tally));
    add_account(invocation, session, unverified_line(&state->arena, tally));
    if (state->strictness.kind)
        return;
    if (tally->malformed) {
        error_set(&state->strictness, ERROR_FAILURE, "--strict: %s has damaged samples",
                  session->info->path);
    } else if (tally->doubts.count) {
        const struct problem *worst = &tally->doubts.items[0];
        uint64_t samples = 0;
        array_each (doubt, &tally->doubts)
            samples += doubt->samples;
        error_set(&state->strictness, ERROR_FAILURE,
                  "--strict: %" PRIu64 " samples have unverified names, most in %s (%s: %s)",
                  samples, worst->object->recorded_path, reason_word(worst->reason),
                  reason_meaning(worst->reason));
    }
}

static bool write_output(void *context, const char *bytes, size_t size, struct error *error)
{
    struct invocation_state *state = context;
    if (state->output.is_terminal) {
        state->scrolling = true;
        progress_clear();
    }
    return output_write(&state->output, bytes, size, error);
}

void invocation_keep_output_private(struct invocation *invocation)
{
    invocation->state->output.is_private = true;
}

bool invocation_on_terminal(const struct invocation *invocation)
{
    return invocation->state->output.is_terminal;
}

bool invocation_can_browse(const struct invocation *invocation)
{
    if (!invocation_on_terminal(invocation))
        return false;
    struct error why;
    bool can_run = browser_can_run(&why);
    if (!can_run && !invocation->quiet)
        say("printing text instead of browsing: %s", why.message);
    return can_run;
}

bool invocation_wants_colour(const struct invocation *invocation)
{
    const char *no_colour = getenv("NO_COLOR");
    return invocation_on_terminal(invocation) && !(no_colour && *no_colour) &&
           !same_string(getenv("TERM"), "dumb");
}

/*
 * As in perf, a pipe on standard input is the recording. But scripts and services often inherit a
 * pipe that stays silent, where perf would wait for ever with perf.data at hand.
 */
static const char *default_input(void)
{
    enum { PATIENCE_MS = 1000 };
    struct stat status;
    if (fstat(STDIN_FILENO, &status) || !S_ISFIFO(status.st_mode))
        return "perf.data";
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    bool has_file = access("perf.data", F_OK) == 0;
    if (poll(&input, 1, has_file ? PATIENCE_MS : -1) == 0)
        say("standard input is silent, so perf.data is read; choose with -i perf.data or -i -");
    return input.revents & POLLIN ? "-" : "perf.data";
}

static bool prepare(const struct command *command, struct invocation *invocation,
                    struct error *error)
{
    struct invocation_state *state = invocation->state;
    if (invocation->arguments.count && !command->arguments)
        return usage_failure(error, "%s takes no argument \"%s\"; give a recording with -i FILE",
                             command->name, invocation->arguments.items[0]);
    if (invocation->inputs.count > 1 && !command->many_inputs)
        return usage_failure(error, "%s reads one recording; give -i once", command->name);
    if (!invocation->inputs.count && command->shared_flags & FLAGS_INPUT)
        array_push(&invocation->inputs, default_input());
    if (command->many_inputs && !expand_folders(&invocation->inputs, &state->arena, error))
        return false;
    if (!invocation->quiet) {
        invocation->replay.on_progress = show_reading;
        invocation->replay.progress_context = state;
        invocation->session.locate.on_download = show_download;
    }
    if (same_string(invocation->output_path, "-"))
        invocation->output_path = NULL;
    state->output.path = invocation->output_path;
    state->output.is_terminal = !invocation->output_path && isatty(STDOUT_FILENO);
    return check_output_format(command->name, invocation->output_path, error) &&
           output_check(&state->output, &invocation->inputs, error) &&
           output_check(&state->output, &invocation->arguments, error);
}

static void print_warnings(const struct invocation_state *state)
{
    array_each (line, &state->closed_notes)
        say("%s", *line);
    array_each (session, &state->sessions) {
        notes_sort(&(*session)->notes);
        array_each (line, &(*session)->notes.lines)
            say("%s", *line);
    }
    array_each (line, &state->notes.lines)
        say("%s", *line);
    array_each (line, &state->accounts)
        say("%s", *line);
}

static bool satisfies_strict(struct invocation_state *state, struct error *error)
{
    array_each (session, &state->sessions)
        apply_strictness(state, *session);
    if (state->strictness.kind)
        *error = state->strictness;
    return !state->strictness.kind;
}

static bool run(const struct command *command, struct invocation *invocation, void *settings,
                struct error *error)
{
    struct invocation_state *state = invocation->state;
    unsigned jobs = invocation->session.jobs;
    invocation->out =
        (struct text_writer){write_output, state, MIN(jobs ? jobs : UINT_MAX, available_cores())};
    if (invocation->wants_help) {
        help_for_command(&invocation->out.text, command);
        return text_writer_flush(&invocation->out, error);
    }
    if (!prepare(command, invocation, error))
        return false;
    bool succeeded =
        command->run(invocation, settings, error) && text_writer_flush(&invocation->out, error);
    progress_clear();
    if (!invocation->quiet && (succeeded || error->kind == ERROR_FAILURE))
        print_warnings(state);
    return succeeded && (!invocation->strict || satisfies_strict(state, error)) &&
           output_commit(&state->output, error);
}

bool invoke(const struct command *command, int count, char **words, const char *buildid_dir,
            struct error *error)
{
    struct invocation_state state = {0};
    struct invocation invocation = {.session.locate.buildid_dir = buildid_dir, .state = &state};
    AUTO_FREE void *settings = memory_new(1, command->settings_size);
    bool succeeded =
        flags_parse(command, count, words, &invocation, settings, &state.arena, error) &&
        run(command, &invocation, settings, error);
    text_free(&invocation.out.text);
    output_close(&state.output);
    array_each (session, &state.sessions)
        session_close(*session);
    array_free(&state.sessions);
    array_free(&state.closed_notes);
    notes_free(&state.notes);
    array_free(&state.accounts);
    flags_free(command, &invocation, settings);
    arena_free(&state.arena);
    return succeeded;
}
