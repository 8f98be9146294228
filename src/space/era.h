/*
 * Lets a pass run in the memory of the tasks that are alive. They are then kept in an era; now and
 * then what is still present is copied to a new one, and the old one goes with its last holder.
 */
#pragma once

#include "base/lock.h"
#include "base/table.h"
#include "space/view.h"

struct space;

/*
 * The first call of a pass comes right after space_restart(). From then on, a view is valid only
 * while the era that it was taken in is held. Comms, backings and kernel spaces live on.
 */
void space_begin_era(struct space *space);
/* Whether a new era would be worth its copying. */
bool space_era_is_full(const struct space *space);
/* NULL in a pass without eras. */
struct era *space_era(const struct space *space);

/* Any thread may call these, also with NULL. era_hold() returns its argument. */
struct era *era_hold(struct era *era);
void era_release(struct era *era);

/*
 * A copy that lives as long as the space, and shares what it can with earlier ones. Any thread may
 * call it. JIT code stays in its first mapping, whatever mprotect() has done since. Without
 * `with_process`, the copy has only the kernel and the time, which cost nothing.
 */
struct view space_keep_view(const struct space *space, const struct view *view, bool with_process);

/* The same, for copies that go sooner. Zeroed memory is empty. */
struct kept_views {
    struct lock lock;
    struct arena arena;
    struct table regions, snapshots; /* by serial */
};

struct view kept_views_add(struct kept_views *kept, const struct view *view, bool with_process);
void kept_views_free(struct kept_views *kept);

/* The serial that the next snapshot of a process will have. */
uint64_t space_next_serial(const struct space *space);
/* Views from now on are new snapshots, so that nothing cached for older ones answers for them. */
void space_renew_snapshots(struct space *space);
