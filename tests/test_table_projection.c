/* What a model says of a table's rows, and how that is saved. */
#include "support/draws.h"
#include "support/saved.h"
#include "support/tables.h"

#include <stdio.h>

static double error_of(const moose_projection *projection, size_t row)
{
    return moose_projection_noise(projection)[row] + moose_projection_estimation(projection)[row];
}

static moose_column strided(const char *name, const struct problem *p, size_t j)
{
    return (moose_column){name, MOOSE_KIND_NUMBERS, .numbers = p->xs + j,
                          .stride = p->x.row_stride};
}

TEST(ordinary_rows_project_as_their_dummies_do)
{
    const moose_column y = OUTCOME(3, 1, 4, 1, 5, 9, 2, 6);
    moose_fit *fit =
        table_fit(TABLE(8, LETTERS("c", "abcabcab"), NUMBERS("x", 2, 7, 1, 8, 2, 8, 1, 9), y));
    FOR_ALL_FOUR_ESTIMATORS
    {
        moose_projection *found = table_projection(
            moose_fit_model(fit), TABLE(2, NUMBERS("x", 3, 5), LETTERS("c", "ca"), WEIGHTS(1, 3)),
            estimator);
        moose_projection *plain =
            projection_of(fit, MATRIX(3, 0, 1, 3, 0, 0, 5), VECTOR(1, 3), estimator);
        assert_all_close(moose_projection_predictions(found), moose_projection_predictions(plain),
                         2, 0);
        assert_close(moose_projection_mse(found), moose_projection_mse(plain), 0);
        moose_projection_free(plain);
        moose_projection_free(found);
    }
    moose_fit_free(fit);
}

TEST(a_new_level_is_one_more_draw_of_the_levels_effects)
{
    /* The means are 1, 3 and 8, with a variance of 13, and the noise's is 2. */
    moose_fit *fit = table_fit(TABLE(6, LETTERS("c", "aabbcc"), OUTCOME(0, 2, 2, 4, 7, 9)));
    moose_projection *p = table_projection(moose_fit_model(fit), TABLE(3, LETTERS("c", "az ")),
                                           MOOSE_ESTIMATOR_CLASSICAL);
    assert_values(moose_projection_predictions(p), 1e-14, 1, 4, 4);
    assert_values(moose_projection_estimation(p), 1e-14, 1, 2.0 / 6 + 13.0 * 4 / 3,
                  2.0 / 6 + 26.0 / 3);
    assert_memory_equal(moose_projection_extrapolated(p), ((bool[]){false, true, true}), 3);
    double parts = 0;
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_BIAS; part++) {
        parts += moose_projection_part(p, part);
    }
    assert_close(parts, (error_of(p, 0) + error_of(p, 1) + error_of(p, 2)) / 3, 1e-14);
    moose_projection_free(p);
    moose_fit_free(fit);
}

TEST(a_wide_model_keeps_its_encoding_and_fills_gaps_with_means)
{
    enum {
        ROWS = 6,
        WIDTH = 50
    };
    struct problem p = problem_new(5, ROWS, WIDTH);
    char names[WIDTH][8];
    moose_column columns[WIDTH + 2];
    for (size_t j = 0; j < WIDTH; j++) {
        (void)snprintf(names[j], sizeof names[j], "x%u", (unsigned)j);
        columns[j] = strided(names[j], &p, j);
    }
    columns[WIDTH] = LETTERS("c", "ababab");
    columns[WIDTH + 1] = column_of("y", MOOSE_KIND_OUTCOME, p.ys);
    struct encoded train =
        encoded_new(&(moose_table){columns, WIDTH + 2, 0, ROWS}, MOOSE_MISSING_FILL);
    assert_ok(moose_options_set_ridge(train.options, 3));
    moose_fit *fit = fit_of(&train.x, &train.y, NULL, train.options);
    size_t size = 0;
    static char saved[1 << 17];
    moose_model *model = NULL;
    assert_ok(moose_model_save(moose_fit_model(fit), saved, sizeof saved, &size));
    assert_ok(moose_model_load(saved, size, &model));

    double mean = 0;
    double least = INFINITY;
    double greatest = -INFINITY;
    for (size_t i = 0; i < ROWS; i++) {
        mean += p.xs[i * WIDTH] / ROWS;
        least = fmin(least, p.xs[i * WIDTH]);
        greatest = fmax(greatest, p.xs[i * WIDTH]);
    }
    for (size_t j = 1; j < WIDTH; j++) {
        columns[j].stride = 0;
    }
    columns[0] = NUMBERS("x0", p.xs[0], mean, NAN);
    columns[WIDTH] = LETTERS("c", "aaa");
    moose_projection *found = table_projection(model, &(moose_table){columns, WIDTH + 1, 0, 3},
                                               MOOSE_ESTIMATOR_CLASSICAL);
    const double *predictions = moose_projection_predictions(found);
    const double term = moose_model_coefficients(model)[1] * (greatest - least) / 4;
    assert_close(predictions[0], moose_fit_fitted(fit)[0], 1e-12);
    assert_close(predictions[2], predictions[1], 1e-12);
    assert_close(error_of(found, 2), error_of(found, 1) + term * term, 1e-12);
    moose_projection_free(found);
    moose_model_free(model);
    moose_fit_free(fit);
    encoded_free(&train);
    problem_free(&p);
}

TEST(new_gaps_get_the_prediction_and_the_error_of_a_fit_without_their_columns)
{
    struct problem p = problem_new(3, 50, 3);
    const moose_column weights = column_of("w", MOOSE_KIND_WEIGHTS, p.ws);
    moose_fit *fits[] = {
        table_fit(TABLE(50, strided("x0", &p, 0), strided("x1", &p, 1), strided("x2", &p, 2),
                        weights, column_of("y", MOOSE_KIND_OUTCOME, p.ys))),
        fit_of(&p.x, &p.y, &p.weights, NULL)};
    moose_options *options = NULL;
    assert_ok(moose_options_new(&options));
    assert_ok(moose_options_set_missing(options, MOOSE_MISSING_FILL));
    const moose_table *test = TABLE(3, NUMBERS("x0", 1, 1, NAN), NUMBERS("x1", 2, NAN, NAN),
                                    NUMBERS("x2", NAN, NAN, NAN), WEIGHTS(1, 1, 1));
    for (size_t trial = 0; trial < 6; trial++) {
        const moose_fit *fit = fits[trial % 2];
        const size_t row = trial / 2;
        const size_t known = 2 - row;
        moose_projection *found = NULL;
        assert_ok(moose_model_project_table(moose_fit_model(fit), test, NULL,
                                            MOOSE_ESTIMATOR_CLASSICAL, options, &found));
        moose_fit *less = fit_of(&(moose_matrix){p.xs, 50, known, 3, 1}, &p.y, &p.weights, NULL);
        moose_projection *expected =
            projection_of(less, &(moose_matrix){VALUES(1, 2), 1, known, 2, 1}, VECTOR(1),
                          MOOSE_ESTIMATOR_CLASSICAL);
        const double lost =
            (moose_fit_rss(less) - moose_fit_rss(fit)) / moose_fit_total_weight(fit);
        const double variance = moose_model_variance(moose_fit_model(fit));
        assert_close(moose_projection_predictions(found)[row],
                     *moose_projection_predictions(expected), 1e-12);
        assert_close(error_of(found, row),
                     variance * (1 + *moose_projection_leverage(expected)) + lost, 1e-12);
        moose_projection_free(expected);
        moose_projection_free(found);
        moose_fit_free(less);
    }
    moose_options_free(options);
    moose_fit_free(fits[0]);
    moose_fit_free(fits[1]);
    problem_free(&p);
}

TEST(a_broken_relation_or_a_changed_constant_costs_a_typical_column_and_no_nan)
{
    moose_fit *fit =
        table_fit(TABLE(6, NUMBERS("a", 1, 2, 3, 4, 5, 7), NUMBERS("b", 2, 1, 5, 3, 3, 1),
                        NUMBERS("sum", 3, 3, 8, 7, 8, 8), NUMBERS("year", 9, 9, 9, 9, 9, 9),
                        LETTERS("shop", "aaaaaa"), OUTCOME(3, 1, 4, 1, 5, 9)));
    const moose_table *test =
        TABLE(6, NUMBERS("a", 3, 3, 3, 3, NAN, 3), NUMBERS("b", 2, 2, 2, 2, 2, 2),
              NUMBERS("sum", 5, 6, 5, 5, 5, NAN), NUMBERS("year", 9, 9, 10, 9, 9, 9),
              LETTERS("shop", "aaabaa"));
    const double typical = moose_fit_tss(fit) / 6 / 4;
    double predictions[6];
    assert_ok(moose_model_predict_table(moose_fit_model(fit), test, NULL, NULL, predictions, 6));
    FOR_ALL_FOUR_ESTIMATORS
    {
        moose_projection *p = table_projection(moose_fit_model(fit), test, estimator);
        assert_int_equal(moose_projection_flags(p), 0);
        assert_all_close(moose_projection_predictions(p), predictions, 6, 1e-13);
        for (size_t i = 1; i < 6; i++) {
            /* The last two gaps follow from the relation. */
            assert_close(predictions[i], predictions[0], 1e-4);
            assert_close(error_of(p, i), error_of(p, 0) + (i < 4 ? typical : 0),
                         estimator == MOOSE_ESTIMATOR_ADAPTIVE ? 0.05 : 1e-4);
        }
        moose_projection_free(p);
    }
    moose_fit_free(fit);
}

TEST(a_dropped_row_keeps_its_place_and_does_not_count)
{
    struct encoded e = encoded_new(TABLE(5, NUMBERS("x", 0, 1, 2, 3, 4), OUTCOME(1, 3, 2, 5, 4)),
                                   MOOSE_MISSING_DROP);
    moose_fit *fit = fit_of(&e.x, &e.y, NULL, e.options);
    const moose_table *test = TABLE(2, NUMBERS("x", NAN, 5), OUTCOME(1, NAN));
    moose_projection *p = table_projection(moose_fit_model(fit), test, MOOSE_ESTIMATOR_CLASSICAL);
    assert_values(moose_projection_predictions(p), 1e-14, NAN, 5.4);
    assert_close(moose_projection_mse(p), 1.2 * 2.1, 1e-14);
    double predictions[2];
    assert_ok(moose_model_predict_table(moose_fit_model(fit), test, NULL, NULL, predictions, 2));
    assert_values(predictions, 1e-14, NAN, 5.4);
    moose_projection_free(p);
    moose_fit_free(fit);
    encoded_free(&e);
}

TEST(a_pooled_column_projects_as_its_groups_do_also_in_runs)
{
    moose_column shops = LETTERS("shop", "aabbccdd");
    shops.kind = MOOSE_KIND_GROUPS;
    moose_fit *fit = table_fit(
        TABLE(8, shops, NUMBERS("x", 2, 7, 1, 8, 2, 8, 1, 9), OUTCOME(3, 1, 9, 8, 5, 6, 2, 0)));
    const moose_model *model = moose_fit_model(fit);
    assert_string_equal(moose_model_group_names(model)[2], "c");
    moose_table test = *TABLE(4, LETTERS("shop", "zbzy"), NUMBERS("x", 1, 2, 3, 4));
    moose_projection *p[4] = {NULL};
    assert_ok(moose_projection_new_grouped(model, MATRIX(1, 1, 2, 3, 4), NULL,
                                           (size_t[]){9, 1, 9, 8}, 4, MOOSE_ESTIMATOR_SHRUNK, NULL,
                                           &p[0]));
    for (test.rows = 2; test.first < 4; test.first += 2) {
        p[1 + test.first / 2] = table_projection(model, &test, MOOSE_ESTIMATOR_SHRUNK);
    }
    assert_ok(moose_projection_merge(p[1], p[2], &p[3]));
    double ends[2][2];
    assert_ok(moose_projection_mse_interval(p[0], 0.9, ends[0], ends[0] + 1));
    assert_ok(moose_projection_mse_interval(p[3], 0.9, ends[1], ends[1] + 1));
    assert_all_close(ends[1], ends[0], 2, 1e-9);
    for (size_t i = 0; i < COUNT(p); i++) {
        moose_projection_free(p[i]);
    }
    moose_fit_free(fit);
}

TEST(a_new_group_is_predicted_though_a_category_tells_the_groups_apart)
{
    moose_column shops = LETTERS("shop", "aabbcc");
    shops.kind = MOOSE_KIND_GROUPS;
    moose_fit *fit =
        table_fit(TABLE(6, shops, LETTERS("code", "xxyyzz"), OUTCOME(0, 2, 2, 4, 7, 9)));
    const moose_table *test = TABLE(2, LETTERS("shop", "ad"), LETTERS("code", "xx"));
    moose_projection *p = table_projection(moose_fit_model(fit), test, MOOSE_ESTIMATOR_CLASSICAL);
    double predictions[2];
    assert_ok(moose_model_predict_table(moose_fit_model(fit), test, NULL, NULL, predictions, 2));
    assert_values(predictions, 1e-9, 1, 1);
    assert_close(error_of(p, 1), error_of(p, 0) + moose_fit_tss(fit) / 6 / 3, 1e-9);
    moose_projection_free(p);
    moose_fit_free(fit);
}

enum {
    CAPACITY = 1 << 14
};

/* The files in tests/data/saved whose names end in "table" come from these. */
#define GUESSES column_of("f", MOOSE_KIND_PREDICTIONS, VALUES(3, 2, 3, 2, 4, 7, 3, 5, 5, 4))
#define SAVED_TRAINING                                                                             \
    TABLE(10, LETTERS("town", "abababc  a"), LETTERS("id", "abcdefghxy"),                          \
          NUMBERS("age", 2, 7, NAN, 8, 2, 8, 1, NAN, 2, 8),                                        \
          column_of("day", MOOSE_KIND_DATES, VALUES(1, 4, 1, 4, 2, 1, 3, 5, 6, 2)), GUESSES,       \
          OUTCOME(3, 1, 4, 1, 5, 9, 2, 6, 5, 3))
#define SAVED_TEST                                                                                 \
    TABLE(3, LETTERS("town", "z c"), NUMBERS("age", 1, NAN, 3),                                    \
          column_of("day", MOOSE_KIND_DATES, VALUES(NAN, 2, 3)), GUESSES)

/* Frees the first. */
static void assert_same_interval(moose_projection *found, const moose_projection *expected)
{
    double ends[2][2];
    assert_ok(moose_projection_mse_interval(found, 0.9, ends[0], ends[0] + 1));
    assert_ok(moose_projection_mse_interval(expected, 0.9, ends[1], ends[1] + 1));
    assert_true(ends[1][0] > 0);
    assert_all_close(ends[0], ends[1], 2, 1e-8);
    moose_projection_free(found);
}

TEST(saved_models_streams_and_projections_keep_what_they_know_of_tables)
{
    const moose_estimator estimator = MOOSE_ESTIMATOR_CLASSICAL;
    static uint8_t bytes[CAPACITY];
    size_t size = 0;
    struct encoded e = encoded_new(SAVED_TRAINING, MOOSE_MISSING_FILL);
    assert_ok(moose_options_set_adaptive(e.options, false));
    moose_fit *fit = fit_of(&e.x, &e.y, NULL, e.options);
    moose_projection *expected = table_projection(moose_fit_model(fit), SAVED_TEST, estimator);

    moose_model *model = NULL;
    assert_ok(
        moose_model_load(bytes, read_saved("model-2-table", SAVED_MODEL, bytes, CAPACITY), &model));
    assert_same_interval(table_projection(model, SAVED_TEST, estimator), expected);
    assert_int_equal(moose_encoding_role(moose_model_encoding(model), 1), MOOSE_ROLE_ID);
    moose_projection *projection = NULL;
    assert_ok(moose_projection_load(
        bytes, read_saved("projection-2-table", SAVED_PROJECTION, bytes, CAPACITY), &projection));
    assert_same_interval(projection, expected);

    moose_stream *stream = NULL;
    assert_ok(moose_stream_new(e.x.cols, e.options, &stream));
    while (moose_stream_fit(stream) == NULL) {
        assert_ok(moose_stream_feed(stream, &e.x, &e.y, NULL, NULL));
        assert_ok(moose_stream_end_pass(stream));
        assert_ok(moose_stream_save(stream, bytes, CAPACITY, &size));
        moose_stream_free(stream);
        assert_ok(moose_stream_load(bytes, size, &stream));
    }
    assert_same_interval(
        table_projection(moose_fit_model(moose_stream_fit(stream)), SAVED_TEST, estimator),
        expected);
    moose_stream_free(stream);
    moose_model_free(model);
    moose_projection_free(expected);
    moose_fit_free(fit);
    encoded_free(&e);
}

TEST(a_saved_monitor_takes_tables_and_doubts_what_it_has_not_seen)
{
    static uint8_t bytes[CAPACITY];
    struct encoded e = encoded_new(SAVED_TRAINING, MOOSE_MISSING_FILL);
    moose_monitor *monitors[2] = {NULL};
    const moose_vector guesses = {GUESSES.numbers, 10, 1};
    assert_ok(moose_monitor_new(&e.x, &e.y, &guesses, NULL, e.options, &monitors[0]));

    assert_ok(moose_monitor_load(
        bytes, read_saved("monitor-2-table", SAVED_MONITOR, bytes, CAPACITY), &monitors[1]));
    double x[15];
    assert_ok(moose_encoding_apply(moose_monitor_encoding(monitors[1]), SAVED_TEST, NULL, NULL,
                                   NULL, x, 15));
    for (size_t m = 0; m < 2; m++) {
        moose_projection *found = NULL;
        moose_projection *plain = NULL;
        assert_ok(moose_monitor_project_table(monitors[m], SAVED_TEST, NULL, &found));
        assert_ok(moose_monitor_project(monitors[m], &(moose_matrix){x, 3, 5, 1, 3},
                                        VECTOR(3, 2, 3), NULL, NULL, &plain));
        /* A new town and a new gap, each a quarter of y's variance. */
        assert_close(error_of(found, 0), error_of(plain, 0) + 2 * 5.49 / 4, 1e-12);
        assert_close(error_of(found, 1), error_of(plain, 1), 1e-12);
        moose_projection_free(plain);
        moose_projection_free(found);
        assert_fails(moose_monitor_project_table(
                         monitors[m], &(moose_table){SAVED_TEST->columns, 3, 0, 3}, NULL, &found),
                     MOOSE_ERROR_MISMATCH, "no column of predictions");
        moose_monitor_free(monitors[m]);
    }
    encoded_free(&e);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_rows_project_as_their_dummies_do),
        cmocka_unit_test(a_new_level_is_one_more_draw_of_the_levels_effects),
        cmocka_unit_test(a_wide_model_keeps_its_encoding_and_fills_gaps_with_means),
        cmocka_unit_test(new_gaps_get_the_prediction_and_the_error_of_a_fit_without_their_columns),
        cmocka_unit_test(a_broken_relation_or_a_changed_constant_costs_a_typical_column_and_no_nan),
        cmocka_unit_test(a_dropped_row_keeps_its_place_and_does_not_count),
        cmocka_unit_test(a_pooled_column_projects_as_its_groups_do_also_in_runs),
        cmocka_unit_test(a_new_group_is_predicted_though_a_category_tells_the_groups_apart),
        cmocka_unit_test(saved_models_streams_and_projections_keep_what_they_know_of_tables),
        cmocka_unit_test(a_saved_monitor_takes_tables_and_doubts_what_it_has_not_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
