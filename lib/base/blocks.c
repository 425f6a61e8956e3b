/* Threads are started and joined in each call: a pool, like OpenMP's, would hang a forked child. */
#include "base/blocks.h"

#include "base/sizes.h"
#include "base/system.h"
#include "base/watch.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Starting and joining a thread takes 20 to 30 microseconds, so its share must be worth more. */
static const double NANOSECONDS_PER_THREAD = 50e3;
/* Its memory may be fresh, and must then be faulted in. */
static const double NANOSECONDS_PER_BYTE = 0.1;

enum {
    MAX_THREADS = 256,
    MAX_SUMS_BYTES = 1 << 29, /* k-by-k sums for each of many threads would outweigh the data */
    /* Waking a sleeper takes longer than most waits here last, so a thread first tries this often.
     */
    TRIES_BEFORE_SLEEPING = 20000,
    SLOTS_PER_THREAD = 2 /* lets a thread run on while an earlier block is unfinished */
};

struct run {
    const struct task *task;
    size_t blocks, slots, slot_bytes;
    char *sums;
    bool *ready; /* whether a slot awaits its merge */
    bool shared; /* between threads; otherwise the lock is not used */
    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    size_t started, merged;
    size_t failed_block;
    moose_status status;
    char *message; /* room for MESSAGE_CAPACITY */
};

struct worker {
    struct run *run;
    void *scratch;
    struct thread thread;
};

static size_t automatic_threads(void)
{
    const char *setting = getenv("OMP_NUM_THREADS");
    const long cap = setting ? strtol(setting, NULL, 10) : 0;
    return min_size(moose__available_cpus(), cap >= 1 ? (size_t)cap : SIZE_MAX);
}

static size_t thread_count(const moose_options *options, const struct task *task, size_t blocks)
{
    const double bytes = (double)task->scratch_bytes + SLOTS_PER_THREAD * (double)task->sums_bytes;
    const double worthwhile = (double)task->count * task->nanoseconds /
                              (NANOSECONDS_PER_THREAD + NANOSECONDS_PER_BYTE * bytes);
    if (worthwhile < 2 || blocks < 2) {
        return 1;
    }
    const size_t useful = worthwhile < MAX_THREADS ? (size_t)worthwhile : MAX_THREADS;
    const size_t affordable = 2 + MAX_SUMS_BYTES / SLOTS_PER_THREAD / (task->sums_bytes + 1);
    const size_t allowed = options->threads ? options->threads : automatic_threads();
    return min_size(min_size(useful, affordable), min_size(allowed, blocks));
}

static void unlock(struct run *run)
{
    if (run->shared) {
        pthread_cond_broadcast(&run->slot_freed);
        pthread_mutex_unlock(&run->lock);
    }
}

static void lock(struct run *run)
{
    if (!run->shared) {
        return;
    }
    for (int try = 0; try < TRIES_BEFORE_SLEEPING / 100; try++) {
        if (pthread_mutex_trylock(&run->lock) == 0) {
            return;
        }
    }
    pthread_mutex_lock(&run->lock);
}

static void join(const struct thread *thread)
{
    for (int try = 0; try < TRIES_BEFORE_SLEEPING; try++) {
        if (moose__try_join(thread)) {
            return;
        }
    }
    pthread_join(thread->id, NULL);
}

static char *slot_sums(const struct run *run, size_t index)
{
    return run->sums + index % run->slots * run->slot_bytes;
}

static moose_status do_block(const struct worker *worker, size_t index)
{
    const struct task *task = worker->run->task;
    const size_t first = index * task->block_size;
    const struct block block = {first, min_size(task->block_size, task->count - first),
                                worker->scratch, slot_sums(worker->run, index)};
    if (!moose__clear(block.sums, task->sums_bytes) ||
        (task->scratch_bytes > CLEARED_BYTES && !moose__carry_on(0))) {
        return MOOSE_ERROR_CANCELLED; /* before its memory was cleared */
    }
    return task->work(task->context, &block);
}

/* With the lock held. A task without sums has nothing to keep in order, and never waits. */
static bool claim_block(struct run *run, size_t *index)
{
    while (run->status == MOOSE_OK && run->task->sums_bytes > 0 && run->started < run->blocks &&
           run->started >= run->merged + run->slots) {
        pthread_cond_wait(&run->slot_freed, &run->lock);
    }
    if (run->status != MOOSE_OK || run->started == run->blocks) {
        return false;
    }
    *index = run->started++;
    return true;
}

/* With the lock held. */
static void finish_block(struct run *run, size_t index, moose_status status)
{
    if (status != MOOSE_OK && index < run->failed_block) {
        run->failed_block = index;
        run->status = status;
        (void)snprintf(run->message, MESSAGE_CAPACITY, "%s", moose_last_error());
    }
    run->ready[index % run->slots] = true;
    while (run->status == MOOSE_OK && run->ready[run->merged % run->slots]) {
        if (run->task->merge != NULL) {
            run->task->merge(run->task->context, slot_sums(run, run->merged));
        }
        run->ready[run->merged++ % run->slots] = false;
    }
}

/* Only the caller's thread has a job to report on. */
static void do_blocks(const struct worker *worker, const struct job *job)
{
    struct run *run = worker->run;
    size_t index = 0;
    (void)moose__clear(worker->scratch, run->task->scratch_bytes);
    lock(run);
    while (claim_block(run, &index)) {
        unlock(run);
        moose_status status = do_block(worker, index);
        if (status == MOOSE_OK && job != NULL) {
            status = moose__report(*job, (double)index / (double)run->blocks);
        }
        lock(run);
        finish_block(run, index, status);
    }
    unlock(run);
}

static void *thread_main(void *worker)
{
    do_blocks(worker, NULL);
    return NULL;
}

/* Returns how many started. */
static size_t start_threads(struct worker *workers, size_t count)
{
    for (size_t t = 0; t < count; t++) {
        workers[t].thread = (struct thread){.main = thread_main, .argument = &workers[t]};
        if (!moose__start_thread(&workers[t].thread)) {
            return t;
        }
    }
    return count;
}

static moose_status run_workers(struct run *run, struct worker *workers, size_t threads,
                                struct job job)
{
    const size_t started = start_threads(workers + 1, threads - 1);
    do_blocks(&workers[0], &job);
    for (size_t t = 1; t <= started; t++) {
        join(&workers[t].thread);
    }
    return run->status == MOOSE_OK ? moose__report(job, 1) : FAIL(run->status, "%s", run->message);
}

moose_status moose__run(struct job job, const struct task *task)
{
    SMALL_SCRATCH(arena);
    char message[MESSAGE_CAPACITY];
    struct run run = {.task = task,
                      .blocks = (task->count + task->block_size - 1) / task->block_size,
                      .slot_bytes = round_up(task->sums_bytes, ALIGNMENT),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .slot_freed = PTHREAD_COND_INITIALIZER,
                      .failed_block = SIZE_MAX,
                      .message = message};
    const size_t threads = thread_count(job.options, task, run.blocks);
    const size_t slots_per_thread = threads == 1 ? 1 : SLOTS_PER_THREAD;
    const size_t scratch_bytes = round_up(task->scratch_bytes, ALIGNMENT);
    run.shared = threads > 1;
    run.slots = threads * slots_per_thread;
    /* In one piece, which an allocator is likelier to keep for the next pass. */
    run.sums = moose__take_unset(arena, threads, slots_per_thread * run.slot_bytes + scratch_bytes);
    run.ready = TAKE(arena, bool, run.slots);
    struct worker *workers = TAKE(arena, struct worker, threads);
    for (size_t t = 0; t < threads && !arena->failed; t++) {
        char *scratch = run.sums + run.slots * run.slot_bytes + t * scratch_bytes;
        workers[t] = (struct worker){.run = &run, .scratch = scratch};
    }

    moose_status status = moose__arena_status(arena);
    if (status == MOOSE_OK) {
        status = WATCHED(job, run_workers(&run, workers, threads, job));
    }
    if (run.shared) {
        pthread_cond_destroy(&run.slot_freed);
        pthread_mutex_destroy(&run.lock);
    }
    return status;
}
