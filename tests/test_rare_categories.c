/* Folds that hold a category's only rows: downdated, and yet equal to refitting. */
#include "selection/folds.h"
#include "support/candidate_checks.h"
#include "support/settings.h"

enum {
    ROWS = 96,
    LEVELS = 12,
    COLS = LEVELS + 2
};

enum contrasts {
    CODING_FULL,
    CODING_BASELINE,
    CODING_SUM,
    CODING_COUNT
};

/* Half of the levels are seen once, the first among them, and one is seen twice. The numbers stand
 * on both sides. */
static struct problem rare_problem(uint64_t seed, size_t rows, enum contrasts coding)
{
    struct problem p = problem_new(seed, rows, COLS);
    for (size_t i = 0; i < rows; i++) {
        const size_t level = i < 8 ? min_size(i, 6) : 7 + draw_below(&seed, LEVELS - 7);
        double *dummies = p.xs + i * COLS + 1;
        for (size_t l = coding != CODING_FULL; l < LEVELS; l++) {
            dummies[l] = (l == level) - (coding == CODING_SUM && level == 0);
        }
    }
    return p;
}

/* Checks the whole model's predictions, and returns how many folds were refitted. */
static size_t count_refits(const struct problem *p, size_t fold_count, const moose_options *options)
{
    const size_t n = p->x.rows;
    const struct job job = moose__job(options);
    size_t *labels = shuffled_folds(fold_count, n);
    SCRATCH(arena);
    struct sample sample;
    struct fitter *fitter = NULL;
    struct groups folds;
    struct chain chain;
    assert_ok(moose__training_sample(&p->x, &p->y, &p->weights, &sample));
    assert_ok(moose__find_folds(&sample, labels, n, arena, &folds));
    assert_ok(moose__fitter_new(COLS, job.options, arena, &fitter));
    assert_ok(moose__run_fitter(job, fitter, &sample, STAGE_RESIDUALS));
    const struct outline whole = {COLS, NULL, 1, &fitter->moments.layout.size};
    assert_ok(moose__chain_init(&chain, &whole, fitter, NULL, arena));
    const struct validation validation = {
        .fitter = fitter,
        .chain = &chain,
        .sample = &sample,
        .folds = &folds,
        .refit = TAKE(arena, bool, folds.count),
        .means = &(struct mean_error){0},
        .rows = {TAKE(arena, double, n), TAKE(arena, double, n), NULL}};
    assert_ok(moose__cross_validate(job, &validation));
    const struct refitted expected = refit_folds(&p->x, &p->y, &p->weights, labels, options);
    for (size_t i = 0; i < n; i++) {
        assert_all_close(((double[]){p->ws[i] > 0 ? validation.rows.predictions[i] : NAN, 1}),
                         ((double[]){expected.predictions[i], 1}), 2, TOLERANCE);
    }
    size_t refits = 0;
    for (size_t fold = 0; fold < folds.count; fold++) {
        refits += validation.refit[fold];
    }
    free(expected.predictions);
    free(labels);
    return refits;
}

static const size_t FOLDS[] = {2, 5, ROWS / 8, ROWS / 2, ROWS};

TEST(no_fold_is_refitted_under_any_coding)
{
    for (enum contrasts coding = CODING_FULL; coding < CODING_COUNT; coding++) {
        struct problem p = rare_problem(coding, ROWS, coding);
        p.ws[20] = 0;
        p.xs[20 * COLS + 3] = NAN;
        for (size_t f = 0; f < COUNT(FOLDS); f++) {
            assert_int_equal(count_refits(&p, FOLDS[f], NULL), 0);
            assert_int_equal(count_refits(&p, FOLDS[f], WITHOUT_INTERCEPT), 0);
        }
        problem_free(&p);
    }
}

TEST(large_folds_and_wide_designs_are_not_refitted)
{
    struct problem p = rare_problem(1, 7000, CODING_BASELINE);
    assert_int_equal(count_refits(&p, 3, NULL), 0);
    moose__force_wide_from(8);
    assert_int_equal(count_refits(&p, 10, NULL), 0);
    moose__force_wide_from(WIDE_COLUMNS);
    problem_free(&p);
}

TEST(a_remote_value_or_a_vast_weight_is_not_taken_for_a_category)
{
    const double sizes[] = {1e5, 1e9, 1e20, 1e40};
    for (size_t s = 0; s <= COUNT(sizes); s++) {
        struct problem p = rare_problem(s, ROWS, CODING_BASELINE);
        if (s < COUNT(sizes)) {
            p.xs[(size_t)30 * COLS] = sizes[s];
        } else {
            p.ws[30] = 1e16;
        }
        for (size_t f = 0; f < COUNT(FOLDS); f++) {
            assert_true(count_refits(&p, FOLDS[f], NULL) >= 1);
        }
        problem_free(&p);
    }
}

TEST(nested_candidates_equal_refitting_even_if_a_lone_row_is_wild)
{
    for (size_t trial = 0; trial < 2 * COUNT(FOLDS); trial++) {
        struct trial t = {.train = rare_problem(trial, ROWS, trial % CODING_COUNT),
                          .weighted = true};
        t.train.ys[3] += trial % 2 ? 1e5 : 0;
        t.candidates = search_by(MOOSE_STRATEGY_NESTED, &t.train.x, &t.train.y, &t.train.weights);
        t.count = COLS + 1;
        size_t *labels = shuffled_folds(FOLDS[trial / 2], ROWS);
        double errors[2][COLS + 1];
        double predictions[COLS + 1][ROWS];
        assert_ok(
            moose_candidates_cv(TRAINING(&t), labels, ROWS, NULL, errors[0], errors[1], t.count));
        for (moose_matrix x = t.train.x; x.cols <= COLS; x.cols--) {
            const struct refitted own = refit_folds(&x, &t.train.y, &t.train.weights, labels, NULL);
            memcpy(predictions[x.cols], own.predictions, sizeof *predictions);
            free(own.predictions);
        }
        check_held_out(&t, labels, (double *)predictions, errors[0], errors[1]);
        free(labels);
        moose_candidates_free(t.candidates);
        problem_free(&t.train);
    }
}

/* Without an intercept, the dummies all but cancel the column's other values. */
TEST(a_remote_value_in_a_column_far_from_zero_is_not_taken_for_a_category)
{
    struct problem p = rare_problem(1, ROWS, CODING_FULL);
    for (size_t i = 0; i < ROWS; i++) {
        p.xs[i * COLS] += i == 30 ? 1e12 : 1e4;
    }
    assert_true(count_refits(&p, 2, WITHOUT_INTERCEPT) >= 1);
    assert_true(count_refits(&p, ROWS, WITHOUT_INTERCEPT) >= 1);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_fold_is_refitted_under_any_coding),
        cmocka_unit_test(large_folds_and_wide_designs_are_not_refitted),
        cmocka_unit_test(a_remote_value_or_a_vast_weight_is_not_taken_for_a_category),
        cmocka_unit_test(nested_candidates_equal_refitting_even_if_a_lone_row_is_wild),
        cmocka_unit_test(a_remote_value_in_a_column_far_from_zero_is_not_taken_for_a_category),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
