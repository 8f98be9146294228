#include "base/lock.h"

static _Thread_local struct lock *last_taken;

static struct lock *note_taken(struct lock *lock)
{
    lock->taken_before = last_taken;
    return last_taken = lock;
}

struct lock *lock_try(struct lock *lock)
{
    return pthread_mutex_trylock(&lock->mutex) ? NULL : note_taken(lock);
}

struct lock *lock_take(struct lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
    return note_taken(lock);
}

void lock_drop(struct lock *lock)
{
    last_taken = lock->taken_before;
    pthread_mutex_unlock(&lock->mutex);
}

void lock_wait(struct lock *lock, pthread_cond_t *condition)
{
    /* Other threads overwrite the link while this one waits. */
    struct lock *taken_before = lock->taken_before;
    pthread_cond_wait(condition, &lock->mutex);
    lock->taken_before = taken_before;
}

const struct lock *lock_last_taken(void)
{
    return last_taken;
}

void lock_drop_since(const struct lock *kept)
{
    while (last_taken != kept)
        lock_drop(last_taken);
}
