#include "base/blocks.h"
#include "support/check.h"

#include <fenv.h>
#include <pthread.h>

struct harmonic {
    double total;
    size_t fail_from;
};

static moose_status add_terms(void *context, const struct block *block)
{
    if (block->first >= ((const struct harmonic *)context)->fail_from) {
        return FAIL(MOOSE_ERROR_VALUE, "block at %zu", block->first);
    }
    for (size_t i = 0; i < block->count; i++) {
        *(double *)block->sums += 1 / (double)(block->first + i + 1);
    }
    return MOOSE_OK;
}

static void merge_terms(void *context, const void *sums)
{
    ((struct harmonic *)context)->total += *(const double *)sums;
}

static moose_status run(const moose_options *options, struct harmonic *sum)
{
    const struct task task = {.count = 1000001,
                              .block_size = 1000,
                              .nanoseconds = 10,
                              .sums_bytes = sizeof(double),
                              .context = sum,
                              .work = add_terms,
                              .merge = merge_terms};
    return moose__run(moose__job(options), &task);
}

TEST(any_thread_count_gives_the_same_bits)
{
    struct harmonic alone = {.fail_from = SIZE_MAX};
    assert_ok(run(&(moose_options){.threads = 1}, &alone));
    assert_close(alone.total, log(1000001.5) + 0.57721566490153286, 1e-13);
    for (size_t threads = 0; threads < 8; threads++) {
        struct harmonic shared = {.fail_from = SIZE_MAX};
        assert_ok(run(&(moose_options){.threads = threads}, &shared));
        assert_true(shared.total == alone.total);
    }
}

TEST(the_earliest_failing_block_gives_the_message)
{
    for (size_t threads = 1; threads < 8; threads++) {
        struct harmonic sum = {.fail_from = 500000};
        assert_fails(run(&(moose_options){.threads = threads}, &sum), MOOSE_ERROR_VALUE,
                     "block at 500000");
    }
}

struct watcher {
    pthread_t caller;
    double latest, stop_at;
    bool sound;
};

static bool watch(void *context, double fraction)
{
    struct watcher *watcher = context;
    watcher->sound &= pthread_equal(pthread_self(), watcher->caller) && fraction >= watcher->latest;
    watcher->latest = fraction;
    return fraction < watcher->stop_at;
}

TEST(progress_rises_to_one_on_the_callers_thread_and_can_cancel)
{
    struct watcher watcher = {pthread_self(), 0, 2, true};
    const moose_options options = {.threads = 4, .progress = watch, .progress_context = &watcher};
    struct harmonic sum = {.fail_from = SIZE_MAX};
    assert_ok(run(&options, &sum));
    assert_true(watcher.sound && watcher.latest == 1);

    watcher = (struct watcher){pthread_self(), 0, 0.5, true};
    assert_fails(run(&options, &sum), MOOSE_ERROR_CANCELLED, "cancelled");
}

TEST(workers_round_as_the_caller_does)
{
    struct harmonic nearest = {.fail_from = SIZE_MAX};
    struct harmonic alone = nearest;
    struct harmonic shared = nearest;
    assert_ok(run(&(moose_options){.threads = 1}, &nearest));
    assert_int_equal(fesetround(FE_UPWARD), 0);
    const bool failed = run(&(moose_options){.threads = 1}, &alone) != MOOSE_OK ||
                        run(&(moose_options){.threads = 8}, &shared) != MOOSE_OK;
    assert_int_equal(fesetround(FE_TONEAREST), 0);
    assert_false(failed);
    assert_true(shared.total == alone.total);
    assert_true(alone.total >= nearest.total); /* equal under Valgrind, which has one mode */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_thread_count_gives_the_same_bits),
        cmocka_unit_test(the_earliest_failing_block_gives_the_message),
        cmocka_unit_test(progress_rises_to_one_on_the_callers_thread_and_can_cancel),
        cmocka_unit_test(workers_round_as_the_caller_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
