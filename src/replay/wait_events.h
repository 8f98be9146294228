/* The events off-cpu, runqueue and wall, and what a recording has to make them from. */
#pragma once

#include "base/array.h"
#include "perfdata/recording.h"
#include "perfdata/sample.h"

enum wait_event { EVENT_OFF_CPU, EVENT_RUNQUEUE, EVENT_WALL, WAIT_EVENT_COUNT };

struct wait_sources {
    bool switch_samples;
    bool switch_stacks;
    bool switch_records;
    bool wakeups;
    bool next_threads; /* samples of switches say which thread came */
    bool clock;        /* samples that stand for time on the CPU */
    bool measured;     /* waits come ready made, from `perf record --off-cpu` */
    uint64_t sample_type;
};

struct wait_sources wait_sources_of(const struct recording *recording);
bool recording_has_waits(const struct recording *recording);

bool event_has_switch_records(const struct event *event);
/* Whether its samples stand for time on the CPU. */
bool event_is_clock(const struct event *event);
/* The nanoseconds that a sample stands for; 0 if its event does not say. */
uint64_t sample_time_span(const struct sample *sample);
/* Whether its samples are waits that perf's BPF program measured. */
bool event_is_measured_waits(const struct event *event);

/* Adds to the recording those of the three that are named, once. Fails if it cannot give one. */
bool wait_events_add(struct recording *recording, const string_list *names, struct error *error);
/* Adds it if need be. NULL if a recorded event has its name. */
const struct event *wait_event(struct recording *recording, enum wait_event which);
bool wait_event_is_named(enum wait_event which, const string_list *names);

/* The error for a recording that cannot give waits, because it `lacks` something. */
bool wait_events_fail(const struct recording *recording, const char *lacks, struct error *error);
