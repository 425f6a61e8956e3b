/* Many callers at once, on shared data, options and handles. ThreadSanitizer runs this too. */
#include "support/operations.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <pthread.h>

enum {
    CALLERS = 5,
    ROWS = 20000,
    RESULTS = 8
};

struct caller {
    pthread_t thread;
    const void *shared;
    moose_status status;
    struct trial trial;
};

static void run_callers(void *(*run)(void *), const void *shared, const struct trial *trial)
{
    static struct caller callers[CALLERS + 1];
    for (size_t c = 0; c <= CALLERS; c++) {
        callers[c] = (struct caller){.shared = shared, .trial = *trial};
    }
    run(&callers[CALLERS]);
    for (size_t c = 0; c < CALLERS; c++) {
        assert_int_equal(pthread_create(&callers[c].thread, NULL, run, &callers[c]), 0);
    }
    for (size_t c = 0; c < CALLERS; c++) {
        pthread_join(callers[c].thread, NULL);
    }
    for (size_t c = 0; c < CALLERS; c++) {
        assert_int_equal(callers[c].status, MOOSE_OK);
        assert_all_close(callers[c].trial.notes, callers[CALLERS].trial.notes, MOST_NOTES, 0);
    }
}

static void *run_operation(void *context)
{
    struct caller *caller = context;
    caller->status = ((const struct operation *)caller->shared)->run(&caller->trial);
    return NULL;
}

TEST(every_operation_gives_each_caller_the_same_bits)
{
    struct problem test = problem_new(2, 3, 3);
    for (const struct operation *o = OPERATIONS; o < OPERATIONS + OPERATION_COUNT; o++) {
        struct problem train = problem_new(1, o->dense ? 40 : ROWS, 3);
        run_callers(run_operation, o,
                    &(struct trial){&train, &test, .options = WITH(.threads = 3)});
        problem_free(&train);
    }
    problem_free(&test);
}

struct handles {
    moose_fit *fit;
    moose_scorer *scorer;
    moose_projection *projection;
    moose_stream *stream;
    moose_smoother *neighbours, *spline;
    moose_candidates *candidates;
};

static void *use_handles(void *context)
{
    struct caller *caller = context;
    const struct handles *h = caller->shared;
    const struct problem *p = caller->trial.train;
    const moose_options *options = caller->trial.options;
    double *notes = caller->trial.notes;
    moose_projection *made[3] = {NULL};
    moose_jackknife *jackknife = NULL;
    char buffer[4096];
    size_t size = 0;
    const moose_status statuses[] = {
        moose_projection_new(moose_fit_model(h->fit), &p->x, NULL, MOOSE_ESTIMATOR_SHRUNK, options,
                             &made[0]),
        moose_projection_merge(h->projection, h->projection, &made[1]),
        moose_smoother_project(h->neighbours, &p->x, NULL, MOOSE_ESTIMATOR_ROHLFS, options,
                               &made[2]),
        moose_jackknife_new(h->fit, &p->x, NULL, options, &jackknife),
        moose_scorer_score(h->scorer, VECTOR(1, 2), 1, notes, notes + 1),
        moose_smoother_df(h->neighbours, MOOSE_DF_SATTERTHWAITE, options, notes + 2),
        moose_smoother_variance(h->spline, options, notes + 3),
        moose_candidates_press(h->candidates, &p->x, &p->y, NULL, options, notes + 4, 3),
        moose_model_save(moose_fit_model(h->fit), buffer, sizeof buffer, &size),
        moose_stream_save(h->stream, buffer, sizeof buffer, &size),
        moose_projection_save(h->projection, buffer, sizeof buffer, &size),
    };
    for (size_t i = 0; i < COUNT(statuses); i++) {
        caller->status = caller->status ? caller->status : statuses[i];
    }
    for (size_t i = 0; i < COUNT(made); i++) {
        notes[RESULTS + i] = moose_projection_mse(made[i]);
        moose_projection_free(made[i]);
    }
    moose_jackknife_free(jackknife);

    /* Each thread has its own message. */
    notes[RESULTS - 1] = strlen(moose_last_error()) == 0;
    (void)moose_options_set_threads(NULL, 0);
    return NULL;
}

TEST(handles_can_be_shared)
{
    struct problem p = problem_new(3, ROWS, 2);
    struct handles h = {.fit = fit_of(&p.x, &p.y, NULL, NULL)};
    moose_search *search = NULL;
    h.projection = projection_of(h.fit, &p.x, NULL, MOOSE_ESTIMATOR_ROHLFS);
    assert_ok(moose_scorer_new(moose_fit_model(h.fit), MOOSE_ESTIMATOR_ROHLFS, &h.scorer));
    assert_ok(moose_stream_new(2, NULL, &h.stream));
    assert_ok(moose_stream_feed(h.stream, &p.x, &p.y, NULL, NULL));
    assert_ok(moose_stream_end_pass(h.stream));
    assert_ok(moose_smoother_new_neighbours(&p.x, &p.y, NULL, 3, NULL, &h.neighbours));
    assert_ok(moose_smoother_new_spline(&(moose_matrix){p.xs, ROWS, 1, 2, 1}, &p.y, NULL, 20,
                                        MOOSE_PENALTY_GCV, 0, NULL, &h.spline));
    assert_ok(moose_search_new(MOOSE_STRATEGY_NESTED, &search));
    assert_ok(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &h.candidates));
    run_callers(use_handles, &h, &(struct trial){&p, .options = WITH(.threads = 2)});
    moose_candidates_free(h.candidates);
    moose_search_free(search);
    moose_smoother_free(h.spline);
    moose_smoother_free(h.neighbours);
    moose_stream_free(h.stream);
    moose_scorer_free(h.scorer);
    moose_projection_free(h.projection);
    moose_fit_free(h.fit);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_gives_each_caller_the_same_bits),
        cmocka_unit_test(handles_can_be_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
