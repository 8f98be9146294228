/* A mutex that is released when memory runs out under it. Zeroed memory is an open lock. */
#pragma once

#include <pthread.h>

struct lock {
    pthread_mutex_t mutex;
    struct lock *taken_before;
};

/* Locks are dropped in the reverse order of taking. */
struct lock *lock_take(struct lock *lock);
/* NULL if another thread holds it. */
struct lock *lock_try(struct lock *lock);
void lock_drop(struct lock *lock);
void lock_wait(struct lock *lock, pthread_cond_t *condition);

static inline void lock_drop_variable(struct lock **variable)
{
    lock_drop(*variable);
}

/* Holds the lock to the end of the scope. */
#define LOCKED(which) \
    __attribute__((cleanup(lock_drop_variable), unused)) struct lock *held_lock = lock_take(which)

/* For memory_guard(). */
const struct lock *lock_last_taken(void);
void lock_drop_since(const struct lock *kept);
