#include "hwtrace/decoding.h"

#include "base/workers.h"

enum {
    BLOCK_STEPS = 3072, /* and the few that a decoder adds at a time fit a power of two */
    /* Blocks that may wait: for a piece that is being read, and for all later ones, per thread. */
    BLOCKS_IN_USE = 4,
    BLOCKS_AHEAD = 128,
    /* Pieces that a decoder cuts itself are short, and their steps should stay in the cache. */
    SHORT_BLOCKS_AHEAD = 24,
};

/* The decoding of one piece. */
struct job {
    struct flow_writer writer;
    struct trace_cursor *cursor;
    struct flow_block *first;
    struct flow_block *last;
    size_t waiting;
    bool started;
    bool wanted; /* the reader has come to it */
    bool running;
    bool finished;
};

struct decoding_thread {
    struct thread thread;
    struct decoding *decoding;
    struct code_cache *code;
};

struct decoding {
    const struct plan *plan;
    struct decoding_thread *threads;
    size_t thread_count;
    size_t threads_started;
    struct code_cache *reader_code;

    struct lock lock; /* guards the rest, and the jobs that are not running */
    pthread_cond_t block_ready;
    pthread_cond_t room_made;
    struct job **jobs;   /* by piece; NULL before and after */
    bool *opened;        /* by piece */
    size_t next_to_open; /* all before it have been */
    ARRAY(struct job *) unfinished;
    size_t blocks_ahead; /* waiting in jobs that are not wanted yet */
    struct flow_block *spare_blocks;
    bool stopping;
    bool failed;
};

static struct job *open_job(struct decoding *decoding, size_t piece)
{
    struct job *job = decoding->jobs[piece] = NEW(struct job);
    decoding->opened[piece] = true;
    flow_writer_start(&job->writer, &decoding->plan->timeline,
                      &decoding->plan->pieces.items[piece]);
    job->writer.logs = decoding->plan->logs;
    array_push(&decoding->unfinished, job);
    return job;
}

static void start_piece(const struct plan *plan, struct job *job)
{
    job->started = true;
    if (!job->writer.piece->fragment->bytes.size) {
        flow_add_gap(&job->writer, REASON_TRACE_DATA_MISSING, 0);
        return;
    }
    job->cursor = plan->decoder->open(plan->hardware, &job->writer);
    if (job->cursor)
        return;
    const struct resolver_context *context = resolver_context(plan->resolver);
    notes_add(context->notes,
              "%s: the trace of CPU %d was set up in a way that cannot be decoded, such as with "
              "data trace or retstack; record with the default settings",
              context->info->path, job->writer.piece->cpu);
    flow_add_gap(&job->writer, REASON_TRACE_SYNC_LOST, 0);
}

static void fill_block(const struct plan *plan, struct job *job)
{
    struct flow_writer *writer = &job->writer;
    if (!job->started)
        start_piece(plan, job);
    while (job->cursor &&
           writer->block->steps.count + writer->block->words.count / 3 < BLOCK_STEPS) {
        if (plan->decoder->advance(job->cursor))
            continue;
        plan->decoder->close(job->cursor);
        job->cursor = NULL;
        if ((writer->piece->fragment->flags & (AUX_TRUNCATED | AUX_PARTIAL)) && !writer->overflowed)
            flow_add_gap(writer, REASON_TRACE_OVERFLOW, 0);
    }
}

static struct flow_block *empty_block(struct decoding *decoding)
{
    struct flow_block *block = decoding->spare_blocks;
    if (!block)
        return NEW(struct flow_block);
    decoding->spare_blocks = block->next;
    block->next = NULL;
    block->steps.count = block->contexts.count = block->gaps.count = block->words.count = 0;
    return block;
}

static void retire(struct decoding *decoding, struct job *job)
{
    job->finished = true;
    struct job **jobs = decoding->unfinished.items;
    size_t index = 0;
    while (jobs[index] != job)
        index++;
    memmove(jobs + index, jobs + index + 1, (--decoding->unfinished.count - index) * sizeof *jobs);
}

/* Decodes one block, with the lock open meanwhile. */
static void run_job(struct decoding *decoding, struct job *job, struct code_cache **code)
{
    const struct plan *plan = decoding->plan;
    struct flow_block *block = job->writer.block = empty_block(decoding);
    job->running = true;
    lock_drop(&decoding->lock);
    if (!*code)
        *code = code_cache_create(plan->resolver, &plan->timeline);
    job->writer.code = *code;
    fill_block(plan, job);
    lock_take(&decoding->lock);

    job->running = false;
    job->writer.block = NULL;
    *(job->first ? &job->last->next : &job->first) = block;
    job->last = block;
    job->waiting++;
    decoding->blocks_ahead += !job->wanted;
    if (!job->cursor)
        retire(decoding, job);
    if (job->wanted)
        pthread_cond_signal(&decoding->block_ready);
}

/* The wanted job that is closest to running dry, else the earliest other one; or NULL. */
static struct job *choose_job(struct decoding *decoding)
{
    struct job *best = NULL, *earliest = NULL;
    array_each (entry, &decoding->unfinished) {
        struct job *job = *entry;
        if (job->running)
            continue;
        if (!job->wanted && !earliest)
            earliest = job;
        if (job->wanted && job->waiting < (best ? best->waiting : BLOCKS_IN_USE))
            best = job;
    }
    size_t limit = decoding->plan->decoder->cut ? SHORT_BLOCKS_AHEAD : BLOCKS_AHEAD;
    if (best || decoding->blocks_ahead >= limit * decoding->thread_count)
        return best;
    size_t count = decoding->plan->pieces.count;
    while (decoding->next_to_open < count && decoding->opened[decoding->next_to_open])
        decoding->next_to_open++;
    if (earliest || decoding->next_to_open == count)
        return earliest;
    return open_job(decoding, decoding->next_to_open);
}

static bool work(void *context, struct error *error)
{
    (void)error;
    struct decoding_thread *thread = context;
    struct decoding *decoding = thread->decoding;
    LOCKED(&decoding->lock);
    while (!decoding->stopping) {
        struct job *job = choose_job(decoding);
        if (job)
            run_job(decoding, job, &thread->code);
        else
            lock_wait(&decoding->lock, &decoding->room_made);
    }
    return true;
}

static void report_failure(void *context)
{
    struct decoding *decoding = ((struct decoding_thread *)context)->decoding;
    LOCKED(&decoding->lock);
    decoding->failed = decoding->stopping = true;
    pthread_cond_signal(&decoding->block_ready);
}

struct decoding *decoding_create(const struct plan *plan, unsigned jobs)
{
    struct decoding *decoding = NEW(struct decoding);
    size_t count = plan->pieces.count;
    decoding->plan = plan;
    decoding->thread_count = jobs > 1 ? MIN(jobs, count) : 0;
    decoding->threads = memory_new(decoding->thread_count + 1, sizeof *decoding->threads);
    decoding->jobs = memory_new(count + 1, sizeof *decoding->jobs);
    decoding->opened = memory_new(count + 1, sizeof *decoding->opened);
    pthread_cond_init(&decoding->block_ready, NULL);
    pthread_cond_init(&decoding->room_made, NULL);
    return decoding;
}

bool decoding_start(struct decoding *decoding, struct error *error)
{
    for (; decoding->threads_started < decoding->thread_count; decoding->threads_started++) {
        struct decoding_thread *thread = &decoding->threads[decoding->threads_started];
        thread->thread = (struct thread){work, report_failure, thread};
        thread->decoding = decoding;
        if (!thread_start(&thread->thread, error))
            return false;
    }
    return true;
}

static void stop_threads(struct decoding *decoding)
{
    lock_take(&decoding->lock);
    decoding->stopping = true;
    pthread_cond_broadcast(&decoding->room_made);
    lock_drop(&decoding->lock);
    for (size_t i = 0; i < decoding->threads_started; i++) {
        thread_join(&decoding->threads[i].thread, NULL);
        code_cache_destroy(decoding->threads[i].code);
    }
}

void decoding_destroy(struct decoding *decoding)
{
    if (!decoding)
        return;
    stop_threads(decoding);
    for (size_t i = 0; i < decoding->plan->pieces.count; i++) {
        struct job *job = decoding->jobs[i];
        if (!job)
            continue;
        if (job->cursor)
            decoding->plan->decoder->close(job->cursor);
        flow_block_free(job->writer.block);
        flow_block_free(job->first);
        free(job);
    }
    flow_block_free(decoding->spare_blocks);
    array_free(&decoding->unfinished);
    pthread_cond_destroy(&decoding->block_ready);
    pthread_cond_destroy(&decoding->room_made);
    code_cache_destroy(decoding->reader_code);
    free(decoding->threads);
    free((void *)decoding->jobs);
    free(decoding->opened);
    free(decoding);
}

bool decoding_next(struct decoding *decoding, size_t piece, struct flow_block **block,
                   struct error *error)
{
    LOCKED(&decoding->lock);
    if (*block) {
        (*block)->next = decoding->spare_blocks;
        decoding->spare_blocks = *block;
        *block = NULL;
    }
    struct job *job = decoding->opened[piece] ? decoding->jobs[piece] : open_job(decoding, piece);
    if (!job->wanted) {
        job->wanted = true;
        decoding->blocks_ahead -= job->waiting;
        pthread_cond_broadcast(&decoding->room_made);
    }
    while (!job->first && !job->finished && !decoding->failed) {
        if (job->running)
            lock_wait(&decoding->lock, &decoding->block_ready);
        else
            run_job(decoding, job, &decoding->reader_code);
    }
    if (decoding->failed)
        return failure(error, "out of memory while decoding the trace");

    if (job->first) {
        *block = job->first;
        job->first = job->first->next;
        (*block)->next = NULL;
        job->waiting--;
        pthread_cond_signal(&decoding->room_made);
    } else {
        decoding->jobs[piece] = NULL;
        free(job);
    }
    return true;
}
