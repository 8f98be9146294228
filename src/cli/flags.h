/* The flags of a command, its own and the shared ones, and their parsing. */
#pragma once

#include "cli/command.h"

struct offered_flag {
    const struct flag *flag;
    char letter;         /* 0 if the command uses that letter for something else */
    const char *heading; /* of its group in the help */
    bool is_shared;      /* its offset is in the invocation, not in the settings */
};

typedef ARRAY(struct offered_flag) flag_list;

/* The caller frees the list. */
flag_list flags_of(const struct command *command);

/* `words[0]` is the command's name. Words that are not flags go to `invocation->arguments`. */
bool flags_parse(const struct command *command, int count, char **words,
                 struct invocation *invocation, void *settings, struct arena *arena,
                 struct error *error);
/* Frees the lists that parsing filled. */
void flags_free(const struct command *command, struct invocation *invocation, void *settings);
