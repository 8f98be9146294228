/* The cache lines that CPUs contend for, and who touches what in each. */
#pragma once

#include "analysis/c2c/counts.h"
#include "query/profile.h"

/* What tells apart the rows of one offset. */
enum { COALESCE_PID = 1, COALESCE_TID = 2, COALESCE_CODE = 4, COALESCE_OBJECT = 8 };

struct c2c_options {
    uint32_t ranked; /* the kinds that order lines; 0: HITMs, or else peer snoops */
    unsigned coalesce;
    bool show_all;
    bool double_lines; /* a line and its neighbour are one, as for a prefetcher */
    bool no_source;
    bool node_cpus;
};

/* Ascending, each once. */
typedef ARRAY(uint64_t) number_set;

struct c2c_sum {
    struct access_counts counts;
    number_set cpus;
    number_set physical_addresses; /* of a line: its first byte's */
};

enum { TRULY_SHARED = 1, FALSELY_SHARED = 2 };

/* A member of a variable, or else an offset. */
struct c2c_datum {
    const char *name;
    const char *variable; /* or else its region; or NULL */
    bool is_variable;
    uint64_t offset; /* the lowest that was sampled */
    uint64_t samples;
    number_set readers, writers;
    number_set users; /* both */
    unsigned sharing;
};

struct c2c_row {
    struct c2c_sum sum;
    const struct profile_entry *entry; /* the first that it counts */
    uint64_t offset;
    uint64_t code_address;
    uint64_t rank;
    const char *data; /* its member, variable or region; or NULL */
};

struct c2c_line {
    struct c2c_sum sum;
    uint64_t address; /* as it was first seen */
    uint64_t rank;
    uint64_t first_sequence;
    const char *variables; /* those of its data, with commas between; or NULL */
    enum reason problem;   /* of the first name that has one */
    bool by_cpu;           /* its readers and writers are CPUs, rather than threads */
    ARRAY(const struct profile_entry *) entries;
    ARRAY(struct c2c_row *) rows; /* by offset */
    ARRAY(struct c2c_datum) data; /* likewise */
};

struct c2c {
    struct c2c_options options; /* with `ranked` decided */
    const struct profile *profile;
    const struct recording *recording;
    uint64_t line_size;
    struct access_counts all;
    struct access_counts shared; /* of the lines shown that are contended */
    size_t shared_count;
    ARRAY(struct c2c_line *) lines; /* those to show, the worst first */
    struct arena arena;
};

/* What the profile must keep. The caller frees its `fields`. */
struct profile_options c2c_requirements(const struct c2c_options *options);
/* Of the profile's last snapshot. The recording must stay open. */
struct c2c *c2c_create(const struct profile *profile, const struct recording *recording,
                       const struct c2c_options *options);
void c2c_destroy(struct c2c *c2c);

void number_set_add(number_set *set, uint64_t number);
