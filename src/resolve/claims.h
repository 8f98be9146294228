/*
 * A claim is that an object's code lay in a mapping. Where nothing proves that, the samples test
 * it. Thread-safe.
 */
#pragma once

#include "resolve/resolver.h"
#include "resolve/sampled_addresses.h"

/* Where an address leads before any test. `mapping` is anonymous, or NULL for a hole. */
typedef struct place anonymous_placer(struct resolver *resolver, const struct view *view,
                                      const struct mapping *mapping, uint64_t address);

struct claims *claims_create(struct resolver *resolver, anonymous_placer *place_anonymous);
void claims_destroy(struct claims *claims);

enum standing { CLAIM_REFUSED, CLAIM_UNREFUTED, CLAIM_CONFIRMED };

/* Tests the place's claim on first use. `address` is the one that led there, as it ran. */
enum standing claims_judge(struct claims *claims, const struct view *view, uint64_t address,
                           const struct place *place);
/* Turns a place whose claim was refused into one without names. */
void claims_contradict(struct claims *claims, const struct view *view, uint64_t address,
                       struct place *place);

/*
 * For a live pipe, which cannot be read ahead: adds an address of the sample last read. One thread
 * calls this. If the standing changes, it returns true, and the change holds for snapshots of
 * processes from `next_serial` on.
 */
bool claims_observe(struct claims *claims, const struct view *view, const struct place *place,
                    const struct sampled_address *sampled, uint64_t next_serial);

/* See resolver_forget_gone(). While samples wait to be named, what could change a name stays. */
void claims_forget_gone(struct claims *claims, bool samples_wait);

/* Whether claims_contradict() made it. */
bool object_is_contradicted(const struct object *object);
/*
 * What contradicts such an object, as lines for people. With a `mapping`, only what contradicts it
 * there. The lines are in `arena`.
 */
string_list object_contradictions(const struct object *object, const struct mapping *mapping,
                                  struct arena *arena);
