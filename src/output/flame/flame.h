/* A profile's stacks, merged by function into the tree that both kinds of flame graph draw. */
#pragma once

#include "query/change.h"
#include "query/time_slices.h"

enum flame_kind {
    FLAME_USER,
    FLAME_INLINE,
    FLAME_KERNEL,
    FLAME_MODULE,
    FLAME_BPF,
    FLAME_JIT,
    FLAME_UNKNOWN,
    FLAME_CUT,     /* stands for the callers that a stack lacks */
    FLAME_COMMAND, /* the first level: the name of the threads */
    FLAME_KIND_COUNT
};

/* In degrees and percent, for a light background. */
struct flame_colour {
    int hue;
    int saturation;
    int lightness;
};

struct flame_kind_style {
    const char *key;
    const char *label;
    struct flame_colour colour;
};

extern const struct flame_kind_style flame_kind_styles[FLAME_KIND_COUNT];

/* What a box stands for. Strings are printable. */
struct flame_symbol {
    uint32_t index;
    enum flame_kind kind;
    const char *name;
    const struct site_function *function; /* NULL for a command or a cut */
    uint32_t function_index; /* those that only the base has come after the profile's */
    enum reason problem;     /* why it is unknown, unverified or cut */
    const char *remedy;
};

/* Node 0 is the root, which has no symbol. A parent comes before its children. */
struct flame_node {
    uint32_t index;
    uint32_t parent;
    const struct flame_symbol *symbol;
};

struct flame {
    const struct profile *profile;
    const struct profile *base; /* to compare with, or NULL */
    const char *title;
    ARRAY(struct flame_symbol *) symbols;
    ARRAY(struct flame_node *) nodes;
    uint32_t *entry_nodes; /* for each entry of the profile, where its stack ends */
    uint32_t *base_nodes;  /* with the profile's `slices`: the same for the base */
    uint32_t *key_nodes;   /* and for their keys, by id */
    struct arena arena;
};

/* Adds to `counting` what a profile must keep for a flame graph. The caller frees its `fields`. */
void flame_requirements(struct profile_options *counting);
void flame_build(struct flame *flame, const struct profile *profile);
void flame_free(struct flame *flame);

/* Empty if there is no base, or the base lacks such an event. */
change_list flame_compare(const struct flame *flame, const struct profile_event *event);

/* Neighbours differ a little, and a function keeps its shade from one recording to the next. */
struct flame_colour flame_symbol_colour(const struct flame_symbol *symbol);

/* No smaller change of share, in points, gets the strongest colour: noise stays pale. */
enum { FLAME_FULL_CHANGE = 5 };
