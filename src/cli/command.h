/* A command: its flags, its help, and what it runs. Manual pages and completion come from this. */
#pragma once

#include "output/text_writer.h"
#include "replay/replay.h"

enum flag_kind {
    FLAG_SET,      /* bool, set to true */
    FLAG_CLEAR,    /* bool, set to false */
    FLAG_STRING,   /* const char * */
    FLAG_OPTIONAL, /* const char *: "" without a value; as in perf, -g takes the next word */
    FLAG_ATTACHED, /* const char *: "" without a value, which only --flag=VALUE gives */
    FLAG_REPEATED, /* string_list, an item for each use */
    FLAG_LIST,     /* string_list, split at commas; file://PATH adds the lines of a file */
    FLAG_EVENTS,   /* the same, but commas between slashes belong to an event */
    FLAG_NUMBER,   /* uint32_t */
    FLAG_PERCENT,  /* double */
    FLAG_IGNORED,  /* perf's, and needless here */
};

struct flag {
    const char *name; /* without dashes; NULL ends a table */
    char letter;      /* or 0 */
    enum flag_kind kind;
    size_t offset;     /* in the command's settings */
    const char *value; /* how help calls its value, such as FILE; NULL if it takes none */
    const char *help;  /* NULL hides it, as for a second spelling */
};

/* Flags that commands share. A command's own flag hides a shared one of that name or letter. */
enum {
    FLAGS_INPUT = 1 << 0,       /* -i, -f, --jobs, --strict */
    FLAGS_SOURCES = 1 << 1,     /* --symfs, --kallsyms, --map-adjustment, --itrace, ... */
    FLAGS_FILTERS = 1 << 2,     /* --comms, --dsos, --time, --event, ... */
    FLAGS_STACKS = 1 << 3,      /* --inline, --max-stack */
    FLAGS_OUTPUT = 1 << 4,      /* -o */
    FLAGS_SOURCE_TEXT = 1 << 5, /* --source-dir, --prefix */
};

/* One run of a command, with what the shared flags said. */
struct invocation {
    string_list inputs; /* never empty: perf.data by default */
    string_list arguments;
    struct session_options session;
    struct replay_options replay;
    const char *output_path;
    bool strict;
    bool quiet;
    bool wants_help;
    /*
     * For standard output, or the -o file, which replaces an old one only if the command succeeds.
     * What is left in it is written when the command returns with success.
     */
    struct text_writer out;
    struct invocation_state *state;
};

struct command {
    const char *name;
    const char *summary;     /* one line */
    const char *arguments;   /* such as "[SYMBOL]", or NULL if it takes none */
    const char *description; /* paragraphs, wrapped */
    const char *examples;    /* lines: a command, or "# " and a remark on the next */
    unsigned shared_flags;
    bool many_inputs; /* -i may be repeated */
    const struct flag *flags;
    const struct command *extends; /* optional: it has that one's flags too, and its settings */
    size_t settings_size;          /* the settings start zeroed */
    bool (*run)(struct invocation *invocation, void *settings, struct error *error);
};

/* From 0 to 100, with or without a percent sign. */
bool parse_percentage(const char *text, double *percent);
/* For the name of a subcommand. As in perf, three letters will do. */
bool abbreviates(const char *word, const char *whole);

/*
 * Opens a recording with `invocation->session`, which the command may have adjusted. When the
 * command returns, the session's notes are printed and it is closed.
 */
struct session *invocation_open(struct invocation *invocation, const char *path,
                                struct error *error);

/* Closes it before then; its notes are kept. */
void invocation_close(struct invocation *invocation, struct session *session);
/* For warnings about no recording in particular, or about one that may be closed. */
struct notes *invocation_notes(struct invocation *invocation);

/* Prints the one line on unnamed samples when the command returns, and applies --strict. */
void invocation_account(struct invocation *invocation, const struct session *session,
                        const struct tally *tally);

/* Before the first write: the -o file is for its owner only. */
void invocation_keep_output_private(struct invocation *invocation);
bool invocation_on_terminal(const struct invocation *invocation);
/* On a terminal that the browser can use. If it cannot, this says why. */
bool invocation_can_browse(const struct invocation *invocation);
/* On a terminal, unless NO_COLOR is set. */
bool invocation_wants_colour(const struct invocation *invocation);
