#include "base/views.h"
#include "support/cases.h"
#include "support/check.h"
#include "support/refits.h"
#include "support/settings.h"

#include <moose/cv.h>
#include <moose/splits.h>

static const moose_matrix D_X = {(const double[]){0, 1, 2, 3, 4}, 5, 1, 1, 1};
static const moose_vector D_Y = {(const double[]){1, 3, 2, 5, 4}, 5, 1};
static const size_t EACH_ROW[] = {0, 1, 2, 3, 4};

/* Returns the number of rows that are not estimable. */
static size_t check_labels(const struct problem *p, const moose_vector *weights,
                           const size_t *labels, const moose_options *options)
{
    const size_t n = p->x.rows;
    const struct refitted expected = refit_folds(&p->x, &p->y, weights, labels, options);
    moose_cv *cv = NULL;
    assert_ok(moose_cv_new(&p->x, &p->y, weights, labels, n, options, &cv));
    for (size_t i = 0; i < n; i++) {
        /* Row by row, so that one wild prediction does not excuse the others. */
        const double wanted[] = {expected.predictions[i], 1};
        assert_all_close(((double[]){moose_cv_predictions(cv)[i], 1}), wanted, 2, 1e-9);
        assert_all_close(((double[]){moose_cv_residuals(cv)[i], 1}),
                         ((double[]){p->ys[i] - wanted[0], 1}), 2, 1e-9);
    }
    assert_close(moose_cv_mse(cv), expected.mse, 1e-9);
    assert_close(moose_cv_standard_error(cv), expected.standard_error, 1e-8);
    size_t rows = 0, predicted = 0;
    double sum = 0, total = 0;
    for (size_t i = 0; i < n; i++) {
        if (!isnan(expected.predictions[i])) {
            sum += weight_at(weights, i) * pow(p->ys[i] - expected.predictions[i], 2);
            total += weight_at(weights, i);
            predicted++;
        }
    }
    assert_close(moose_cv_partial_mse(cv, &rows), sum / total, 1e-9);
    assert_int_equal(rows, predicted);
    const size_t inestimable = moose_cv_inestimable_rows(cv);
    assert_int_equal(!!(moose_cv_flags(cv) & MOOSE_FLAG_NOT_ESTIMABLE), inestimable > 0);
    moose_cv_free(cv);
    free(expected.predictions);
    return inestimable;
}

static size_t check_folds(const struct problem *p, size_t folds, const moose_options *options)
{
    size_t *labels = shuffled_folds(folds, p->x.rows);
    (void)check_labels(p, NULL, labels, options);
    const size_t inestimable = check_labels(p, &p->weights, labels, options);
    free(labels);
    return inestimable;
}

/* Folds of one row, small ones and medium ones. */
static void check_fold_sizes(const struct problem *p, const moose_options *options)
{
    const size_t counts[] = {2, 3, p->x.rows / 4, p->x.rows};
    for (size_t c = 0; c < COUNT(counts); c++) {
        assert_int_equal(check_folds(p, counts[c], options), 0);
    }
}

TEST(one_row_folds_give_press_and_a_pooled_r2)
{
    moose_cv *cv = NULL;
    assert_ok(moose_cv_new(&D_X, &D_Y, NULL, EACH_ROW, 5, NULL, &cv));
    assert_close(moose_cv_mse(cv), 9.05739795918 / 5, 1e-11);
    assert_close(moose_cv_r2(cv), 0.094260, 1e-5);
    assert_int_equal(moose_cv_rows(cv), 5);
    assert_int_equal(moose_cv_flags(cv), 0);
    moose_cv_free(cv);
    assert_ok(moose_cv_new(&D_X, &D_Y, NULL, EACH_ROW, 5, WITH(.ridge = 10), &cv));
    assert_close(5 * moose_cv_mse(cv), 10.509167, 1e-7);
    moose_cv_free(cv);
}

TEST(folds_are_listed_by_label_without_those_of_no_weight)
{
    const size_t labels[] = {SIZE_MAX, 70000, SIZE_MAX, 3, 70000};
    const moose_vector weights = {(double[]){1, 2, 3, 0, 4}, 5, 1};
    moose_cv *cv = NULL;
    assert_ok(moose_cv_new(&D_X, &D_Y, &weights, labels, 5, NULL, &cv));
    assert_int_equal(moose_cv_folds(cv), 2);
    assert_memory_equal(moose_cv_fold_labels(cv), ((size_t[]){70000, SIZE_MAX}),
                        2 * sizeof(size_t));
    assert_all_close(moose_cv_fold_weights(cv), ((double[]){6, 4}), 2, 1e-15);
    /* The lines are 1 + x / 2 and (8 + x) / 3. */
    assert_all_close(moose_cv_fold_mse(cv), ((double[]){8.5 / 6, (25.0 / 9 + 16.0 / 3) / 4}), 2,
                     1e-12);
    assert_int_equal(moose_cv_flags(cv), MOOSE_FLAG_ZERO_WEIGHTS);
    moose_cv_free(cv);
}

TEST(every_size_of_fold_equals_refitting)
{
    struct problem p = problem_new(1, 60, 5);
    FOR_EACH_KERNEL
    {
        check_fold_sizes(&p, NULL);
        check_fold_sizes(&p, WITHOUT_INTERCEPT);
    }
    p.x.cols = 0;
    check_fold_sizes(&p, NULL);
    check_fold_sizes(&p, WITHOUT_INTERCEPT);
    problem_free(&p);
}

TEST(large_and_mixed_folds_equal_refitting)
{
    struct problem p = problem_new(2, 9000, 3);
    assert_int_equal(check_folds(&p, 3, NULL), 0);
    assert_int_equal(check_folds(&p, 6, WITH(.ridge = 300, .standardise = true)), 0);
    size_t *labels = shuffled_folds(3, 9000);
    for (size_t i = 0; i < 9000; i++) {
        labels[i] = i < 8 ? 10 + i / 3 : i < 600 ? 13 : 20 * labels[i];
    }
    assert_int_equal(check_labels(&p, &p.weights, labels, NULL), 0);
    p.ys[5000] = 1e13;
    assert_int_equal(check_folds(&p, 2, WITH(.ridge = 300, .standardise = true)), 0);
    free(labels);
    problem_free(&p);
}

TEST(dependent_and_nearly_dependent_columns_equal_refitting)
{
    struct problem p = problem_new(3, 48, 6);
    combine_columns(&p, 2, 1, 0, -3, 1);
    combine_columns(&p, 3, 0, 0, 0, 0);
    check_fold_sizes(&p, NULL);
    combine_columns(&p, 5, 1, 4, 1e-7, 5);
    check_fold_sizes(&p, NULL);
    check_fold_sizes(&p, WITHOUT_INTERCEPT);
    problem_free(&p);
}

TEST(rows_of_weight_zero_may_hold_nan)
{
    struct problem p = problem_new(4, 40, 3);
    p.ws[0] = p.ws[17] = 0;
    p.xs[0] = p.ys[17] = NAN;
    size_t *labels = shuffled_folds(5, 40);
    assert_int_equal(check_labels(&p, &p.weights, labels, NULL), 0);
    free(labels);
    problem_free(&p);
}

TEST(a_wild_outlier_does_not_touch_its_own_fold)
{
    const double sizes[] = {1e3, 1e6, 1e15};
    for (size_t s = 0; s < 2 * COUNT(sizes); s++) {
        struct problem p = problem_new(5, 48, 4);
        *(s % 2 ? &p.ys[7] : &p.xs[30]) = sizes[s / 2];
        check_fold_sizes(&p, NULL);
        check_fold_sizes(&p, WITH(.ridge = 2, .standardise = true));
        problem_free(&p);
    }
}

TEST(a_fold_with_a_categorys_only_rows_is_flagged)
{
    struct problem p = problem_new(6, 60, 4);
    size_t *labels = shuffled_folds(5, 60);
    size_t members = 0;
    for (size_t i = 0; i < 60; i++) {
        p.xs[4 * i + 1] = labels[i] == 2 && i % 2;
        members += labels[i] == 2 && i % 2;
    }
    assert_int_equal(check_labels(&p, &p.weights, labels, NULL), members);
    assert_int_equal(check_labels(&p, NULL, labels, WITH(.ridge = 1, .standardise = true)), 0);
    assert_int_equal(check_labels(&p, NULL, labels, WITH(.ridge = 1)), 0);
    free(labels);
    problem_free(&p);

    moose_cv *cv = NULL;
    assert_ok(moose_cv_new(&(moose_matrix){(double[]){0, 0, 0, 1}, 4, 1, 1, 1},
                           &(moose_vector){(double[]){1, 2, 3, 10}, 4, 1}, NULL, EACH_ROW, 4, NULL,
                           &cv));
    assert_all_close(moose_cv_residuals(cv), ((double[]){-1.5, 0, 1.5, NAN}), 4, 1e-14);
    assert_nan(moose_cv_mse(cv));
    moose_cv_free(cv);
}

TEST(too_few_rows_leave_every_fold_inestimable)
{
    struct problem p = problem_new(7, 12, 15);
    assert_int_equal(check_folds(&p, 5, NULL), 12);
    problem_free(&p);
}

TEST(ridge_equals_refitting_with_scales_from_each_fold)
{
    const double differences[] = {1, -1, 0, -1, 2, -1, 0, -1, 1};
    struct problem p = problem_new(8, 40, 3);
    combine_columns(&p, 1, 1e3, 1, 0, 1);
    for (unsigned setting = 0; setting < 8; setting++) {
        check_fold_sizes(&p, &(moose_options){.ridge = 7,
                                              .intercept = setting & 1,
                                              .standardise = setting & 2,
                                              .penalty_matrix = setting & 4 ? differences : NULL,
                                              .penalty_size = 3});
    }
    problem_free(&p);
}

TEST(ridge_takes_more_columns_than_rows)
{
    struct problem p = problem_new(9, 16, 100);
    assert_int_equal(check_folds(&p, 4, WITH(.ridge = 3, .standardise = true)), 0);
    p.x.cols = 30;
    check_fold_sizes(&p, WITH(.ridge = 3));
    check_fold_sizes(&p, WITH(.ridge = 1e-6));
    problem_free(&p);
}

TEST(designs_wide_enough_for_blas_equal_refitting)
{
    struct problem p = problem_new(12, 40, 53);
    size_t *labels = shuffled_folds(2, 40);
    moose__force_wide_from(50);
    assert_int_equal(check_labels(&p, &p.weights, labels, WITH(.ridge = 50)), 0);
    moose__force_wide_from(WIDE_COLUMNS);
    free(labels);
    problem_free(&p);
}

static void check_press(const struct reference_case *loaded)
{
    const size_t n = loaded->x.rows;
    size_t *labels = shuffled_folds(n, n);
    moose_cv *cv = NULL;
    assert_ok(moose_cv_new(&loaded->x, &loaded->y, NULL, labels, n,
                           loaded->intercept ? NULL : WITHOUT_INTERCEPT, &cv));
    assert_digits(loaded, "press", &(double){moose_cv_mse(cv) * (double)n},
                  fmin(10, promised_digits(loaded, "press")));
    moose_cv_free(cv);
    free(labels);
}

TEST(leave_one_out_keeps_the_digits_of_press_on_hard_data)
{
    for_each_case(check_press);
}

TEST(units_and_threads_change_nothing)
{
    struct problem p = problem_new(10, 30000, 6);
    for (size_t folds = 5; folds <= 5000; folds *= 1000) {
        size_t *labels = shuffled_folds(folds, 30000);
        moose_cv *results[3] = {NULL};
        for (size_t run = 0; run < 3; run++) {
            for (size_t i = 0; run == 2 && i < 30000; i++) {
                p.xs[6 * i] *= 1e60;
                p.ys[i] *= 1e-40;
                p.ws[i] *= 1e30;
            }
            assert_ok(moose_cv_new(&p.x, &p.y, &p.weights, labels, 30000, WITH(.threads = 1 + run),
                                   &results[run]));
        }
        assert_close(moose_cv_mse(results[1]), moose_cv_mse(results[0]), 0);
        assert_close(1e80 * moose_cv_standard_error(results[2]),
                     moose_cv_standard_error(results[0]), 1e-10);
        for (size_t run = 0; run < 3; run++) {
            moose_cv_free(results[run]);
        }
        free(labels);
    }
    problem_free(&p);
}

TEST(a_constant_outcome_has_no_error_and_no_r2)
{
    moose_cv *cv = NULL;
    assert_ok(
        moose_cv_new(&D_X, &(moose_vector){&(double){0.1}, 5, 0}, NULL, EACH_ROW, 5, NULL, &cv));
    assert_close(moose_cv_mse(cv), 0, 0);
    assert_nan(moose_cv_r2(cv));
    assert_int_equal(moose_cv_flags(cv), MOOSE_FLAG_CONSTANT_OUTCOME);
    moose_cv_free(cv);
}

TEST(it_can_be_cancelled_at_every_report)
{
    struct problem p = problem_new(11, 40, 3);
    size_t *labels = shuffled_folds(4, 40);
    p.xs[0] = p.xs[31] = p.xs[62] = 1e9;
    moose_cv *cv = NULL;
    for (size_t reports = 0; cv == NULL; reports++) {
        struct countdown countdown = {reports, 0};
        const moose_status status =
            moose_cv_new(&p.x, &p.y, NULL, labels, 40,
                         WITH(.progress = count_down, .progress_context = &countdown), &cv);
        assert_true(cv ? countdown.last == 1 : status == MOOSE_ERROR_CANCELLED);
    }
    moose_cv_free(cv);
    free(labels);
    problem_free(&p);
}

TEST(a_fold_whose_share_of_the_weight_underflows_is_refused)
{
    moose_cv *cv = NULL;
    const moose_vector weights = {(const double[]){1e6, 1, 1e-320, 1, 1}, 5, 1};
    assert_fails(moose_cv_new(&D_X, &D_Y, &weights, EACH_ROW, 5, NULL, &cv), MOOSE_ERROR_RANGE,
                 "the fold of row 2 has too small a share");
}

TEST(bad_input_is_named)
{
    moose_cv *cv = NULL;
    const moose_vector bad = {(double[]){1, 1, NAN, 1, 1}, 5, 1};
    const moose_vector none = {&(double){0}, 5, 0};
    assert_fails(moose_cv_new(&D_X, &D_Y, NULL, NULL, 5, NULL, &cv), MOOSE_ERROR_ARGUMENT,
                 "labels");
    assert_fails(moose_cv_new(&D_X, &D_Y, NULL, EACH_ROW, 4, NULL, &cv), MOOSE_ERROR_SHAPE,
                 "4 rows");
    assert_fails(moose_cv_new(&D_X, &D_Y, NULL, (size_t[5]){0}, 5, NULL, &cv), MOOSE_ERROR_SHAPE,
                 "two folds");
    assert_fails(moose_cv_new(&D_X, &D_Y, &none, EACH_ROW, 5, NULL, &cv), MOOSE_ERROR_SHAPE,
                 "positive");
    assert_fails(moose_cv_new(&D_X, &bad, NULL, EACH_ROW, 5, NULL, &cv), MOOSE_ERROR_VALUE, "y[2]");
    assert_fails(moose_cv_new(&D_X, &D_Y, &bad, EACH_ROW, 5, NULL, &cv), MOOSE_ERROR_VALUE,
                 "weights[2]");
    const moose_matrix remote = {(double[]){0, 1, 2, 3, 1e170}, 5, 1, 1, 1};
    assert_fails(moose_cv_new(&remote, &D_Y, NULL, EACH_ROW, 5, NULL, &cv), MOOSE_ERROR_RANGE,
                 "double");
    assert_null(cv);
    assert_nan(moose_cv_mse(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_row_folds_give_press_and_a_pooled_r2),
        cmocka_unit_test(folds_are_listed_by_label_without_those_of_no_weight),
        cmocka_unit_test(every_size_of_fold_equals_refitting),
        cmocka_unit_test(large_and_mixed_folds_equal_refitting),
        cmocka_unit_test(dependent_and_nearly_dependent_columns_equal_refitting),
        cmocka_unit_test(rows_of_weight_zero_may_hold_nan),
        cmocka_unit_test(a_wild_outlier_does_not_touch_its_own_fold),
        cmocka_unit_test(a_fold_with_a_categorys_only_rows_is_flagged),
        cmocka_unit_test(too_few_rows_leave_every_fold_inestimable),
        cmocka_unit_test(ridge_equals_refitting_with_scales_from_each_fold),
        cmocka_unit_test(ridge_takes_more_columns_than_rows),
        cmocka_unit_test(designs_wide_enough_for_blas_equal_refitting),
        cmocka_unit_test(leave_one_out_keeps_the_digits_of_press_on_hard_data),
        cmocka_unit_test(units_and_threads_change_nothing),
        cmocka_unit_test(a_constant_outcome_has_no_error_and_no_r2),
        cmocka_unit_test(it_can_be_cancelled_at_every_report),
        cmocka_unit_test(a_fold_whose_share_of_the_weight_underflows_is_refused),
        cmocka_unit_test(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
