/* Every allocation, every start of a thread and every progress call is made to fail in turn. */
#include "base/watch.h"
#include "support/operations.h"
#include "support/saved.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* Calls made so far, and the one that is to fail, counted from 1. */
static struct countdown {
    atomic_size_t calls;
    size_t failing;
} allocations, threads, reports;

static _Atomic(void *) live[4096]; /* what the library holds */
static atomic_size_t largest_request;

static bool fails(struct countdown *countdown)
{
    return ++countdown->calls == countdown->failing;
}

static void exchange_live(void *from, void *to)
{
    for (size_t i = 0; i < COUNT(live); i++) {
        void *expected = from;
        if (live[i] == from && atomic_compare_exchange_strong(&live[i], &expected, to)) {
            return;
        }
    }
}

static size_t live_count(void)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT(live); i++) {
        count += live[i] != NULL;
    }
    return count;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_malloc(size_t size);
void __real_free(void *memory);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
void *__wrap_malloc(size_t size);
void __wrap_free(void *memory);
int __wrap_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

void *__wrap_malloc(size_t size)
{
    largest_request = max_size(largest_request, size);
    void *memory = fails(&allocations) ? NULL : __real_malloc(size);
    exchange_live(NULL, memory);
    return memory;
}

void __wrap_free(void *memory)
{
    exchange_live(memory, NULL);
    __real_free(memory);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    return fails(&threads) ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool report(void *context, double fraction)
{
    (void)context;
    assert_true(fraction >= 0 && fraction <= 1);
    return !fails(&reports);
}

/* All threads start in one place, and a product's many slices give up in one. */
static size_t step_after(const struct countdown *countdown, size_t failing)
{
    return countdown == &threads ? failing : moose__report_flops == 1 ? 1 + failing / 16 : 1;
}

/* Fails each call in turn. The operation must end in `expected`; if that is success, then with the
 * results that it had before. Returns the number of calls. */
static size_t fail_each(struct countdown *countdown, moose_status (*run)(struct trial *),
                        const struct trial *settings, moose_status expected)
{
    struct trial sound = *settings;
    countdown->calls = countdown->failing = 0;
    assert_ok(run(&sound));
    size_t failing = 1;
    for (;; failing += step_after(countdown, failing)) {
        struct trial trial = *settings;
        countdown->calls = 0;
        countdown->failing = failing;
        const moose_status status = run(&trial);
        countdown->failing = 0;
        assert_int_equal(live_count(), 0);
        assert_null(trial.handle_left);
        if (countdown->calls < failing) {
            break;
        }
        assert_int_equal(status, expected);
        if (status == MOOSE_OK) {
            assert_all_close(trial.notes, sound.notes, MOST_NOTES, 0);
        }
    }
    return failing - 1;
}

/* The second round has dependent and ill-conditioned columns, and the third a category seen once
 * and another only in a test row. The fourth adds a penalty matrix. */
static void fail_operations(struct countdown *countdown, size_t rows, int rounds,
                            moose_status expected)
{
    struct problem train = problem_new(1, rows, 4);
    struct problem test = problem_new(2, 3, 4);
    const double penalty[16] = {1, 0, 0, 0, 0, 2, 0, 0, 0, 0, 3, 0, 0, 0, 0, 4};
    moose_options options = {.intercept = true, .threads = 2, .progress = report};
    size_t calls = 0;
    for (int round = 0; round < rounds; round++) {
        for (size_t i = 0; round == 1 && i < rows; i++) {
            train.xs[4 * i + 2] = train.xs[4 * i] + 1e-7 * train.xs[4 * i + 2];
            train.xs[4 * i + 3] = train.xs[4 * i + 1];
        }
        for (size_t i = 0; round == 2 && i < rows; i++) {
            train.xs[4 * i + 2] = test.xs[4 * (i % 3) + 2] = 0;
            train.xs[4 * i + 3] = i == 5;
            test.xs[2] = 1;
        }
        if (round == 3) {
            options = (moose_options){
                .ridge = 1, .penalty_matrix = penalty, .penalty_size = 4, .progress = report};
        }
        for (const struct operation *o = OPERATIONS; o < OPERATIONS + OPERATION_COUNT; o++) {
            const struct trial trial = {&train, &test, .options = &options};
            calls += o->dense && rows > 100 ? 0 : fail_each(countdown, o->run, &trial, expected);
        }
    }
    assert_true(calls >= OPERATION_COUNT);
    problem_free(&test);
    problem_free(&train);
}

TEST(any_failed_allocation_is_an_error_that_leaks_nothing)
{
    fail_operations(&allocations, 24, 4, MOOSE_ERROR_MEMORY);
}

TEST(cancelling_at_any_report_is_an_error_that_leaks_nothing)
{
    fail_operations(&reports, 24, 4, MOOSE_ERROR_CANCELLED);
}

/* Every product then reports, and what follows a cancelled one works on whatever it left. */
TEST(cancelling_inside_a_product_is_an_error_that_leaks_nothing)
{
    const size_t usual = atomic_exchange(&moose__report_flops, 1);
    moose__force_wide_from(5);
    fail_operations(&reports, 16, 4, MOOSE_ERROR_CANCELLED);
    moose__force_wide_from(WIDE_COLUMNS);
    moose__report_flops = usual;
}

TEST(a_thread_that_cannot_start_changes_no_result)
{
    fail_operations(&threads, 30000, 1, MOOSE_OK);
}

static moose_status use_options_and_files(struct trial *trial)
{
    (void)trial;
    moose_options *options = NULL;
    moose_model *model = NULL;
    moose_stream *stream = NULL;
    moose_status status = moose_options_new(&options);
    status = status ? status : moose_options_set_penalty_matrix(options, MATRIX(1, 2));
    status = status ? status : moose_stream_load_file(TEST_DATA "/saved/stream-1-ridge", &stream);
    status = status ? status : moose_model_load_file(TEST_DATA "/saved/model-1-plain", &model);
    status = status ? status : moose_model_save_file(model, "failures.moose");
    assert_int_equal(unlink("failures.moose") == 0, status == MOOSE_OK);
    moose_model_free(model);
    moose_stream_free(stream);
    moose_options_free(options);
    return status;
}

TEST(options_and_files_survive_failed_allocations)
{
    assert_true(
        fail_each(&allocations, use_options_and_files, &(struct trial){0}, MOOSE_ERROR_MEMORY) > 5);
}

TEST(a_stream_carries_on_after_any_failed_call)
{
    const moose_matrix *x = MATRIX(2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4);
    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(2, NULL, &stream));
    for (int call = 0; moose_stream_fit(stream) == NULL; call++) {
        moose_status status = MOOSE_ERROR_MEMORY;
        for (allocations.failing = 1; status == MOOSE_ERROR_MEMORY; allocations.failing++) {
            allocations.calls = 0;
            status = call % 2 ? moose_stream_end_pass(stream)
                              : moose_stream_feed(stream, x, LINE_Y, NULL, NULL);
        }
        allocations.failing = 0;
        assert_ok(status);
    }
    assert_close(moose_fit_press(moose_stream_fit(stream)), 9.05739795918, 1e-12);
    moose_stream_free(stream);
}

TEST(a_huge_claim_is_refused_before_anything_is_allocated)
{
    static const char *const magic[SAVED_KINDS] = {"MOOSEMDL", "MOOSESTR", "MOOSEPRJ",
                                                   "MOOSEFIT", "MOOSESMO", "MOOSEMON"};
    const uint64_t claims[] = {20000, 20002, UINT64_C(1) << 32, UINT64_MAX};
    for (size_t c = 0; c < 2 * COUNT(claims) * SAVED_KINDS; c++) {
        const size_t version = 1 + c / SAVED_KINDS % 2;
        const bool smoother = c % SAVED_KINDS == SAVED_SMOOTHER;
        uint8_t bytes[1024] = {0};
        memcpy(bytes, magic[c % SAVED_KINDS], 8);
        put_word(bytes, 1, version);
        memcpy(bytes + 24,
               smoother                           ? "DATA\0\0\0"
               : c % SAVED_KINDS == SAVED_MONITOR ? "MONITOR"
                                                  : "SHAPE\0\0",
               8);
        put_word(bytes, 4, version == 1 ? 1 : 24);
        for (size_t word = 5; word < 8; word++) {
            put_word(bytes, word, 1);
        }
        put_word(bytes, version == 1 ? 3 : smoother ? 7 : 5, claims[c / SAVED_KINDS / 2]);
        reseal(bytes, sizeof bytes);
        allocations.calls = 0;
        assert_fails(load_and_use(c % SAVED_KINDS, bytes, sizeof bytes), MOOSE_ERROR_FORMAT,
                     "do not fit");
        assert_int_equal(allocations.calls, 0);
    }
}

TEST(scoring_allocates_nothing_and_a_stream_nothing_that_grows)
{
    struct problem p = problem_new(3, 100000, 2);
    moose_stream *stream = NULL;
    moose_scorer *scorer = NULL;
    largest_request = 0;
    assert_ok(moose_stream_new(2, NULL, &stream));
    while (moose_stream_fit(stream) == NULL) {
        assert_ok(moose_stream_feed(stream, &p.x, &p.y, NULL, WITH(.threads = 1)));
        assert_ok(moose_stream_end_pass(stream));
    }
    assert_in_range(largest_request, 1, 50000);

    double out[2];
    assert_ok(moose_scorer_new(moose_fit_model(moose_stream_fit(stream)), MOOSE_ESTIMATOR_SHRUNK,
                               &scorer));
    allocations.calls = 0;
    assert_ok(moose_scorer_score(scorer, VECTOR(1, 2), 1, out, out + 1));
    assert_ok(moose_scorer_values(scorer, VECTOR(1, 2), NULL, out, 2));
    assert_int_equal(allocations.calls, 0);
    moose_scorer_free(scorer);
    moose_stream_free(stream);
    problem_free(&p);
}

int main(void)
{
    memset((void *)live, 0, sizeof live); /* what a static runtime took before main */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_failed_allocation_is_an_error_that_leaks_nothing),
        cmocka_unit_test(cancelling_at_any_report_is_an_error_that_leaks_nothing),
        cmocka_unit_test(cancelling_inside_a_product_is_an_error_that_leaks_nothing),
        cmocka_unit_test(a_thread_that_cannot_start_changes_no_result),
        cmocka_unit_test(options_and_files_survive_failed_allocations),
        cmocka_unit_test(a_stream_carries_on_after_any_failed_call),
        cmocka_unit_test(a_huge_claim_is_refused_before_anything_is_allocated),
        cmocka_unit_test(scoring_allocates_nothing_and_a_stream_nothing_that_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
