#include "support/draws.h"
#include "support/saved.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <stdio.h>

enum {
    CAPACITY = 16384,
    ROWS = 40
};

/* The files in tests/data/saved are never rewritten: every release must open them. Those below come
 * from these rows, in which the third column is nearly the first, and the fourth repeats the
 * second. */
static struct problem saved_problem(void)
{
    struct problem p = problem_new(1, ROWS, 4);
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++) {
        double *row = p.xs + 4 * i;
        row[0] = (double)draw_below(&seed, 64) / 8;
        row[1] = row[3] = (double)draw_below(&seed, 8);
        row[2] = row[0] + (double)draw_below(&seed, 16) * 0x1p-20;
        p.ys[i] = row[0] - row[1] + ((double)draw_below(&seed, 17) - 8) * (0.25 + row[0]) / 8;
        p.ws[i] = (double)(1 + i % 3);
    }
    return p;
}

static const double PENALTY[16] = {2, -1, 0, 0, -1, 2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
static const moose_options RIDGE = {
    .ridge = 3, .standardise = true, .penalty_matrix = PENALTY, .penalty_size = 4};

static const char *NAMES[] = {"price", "größe", "", "two whole words."};
static const moose_options NAMED = {.intercept = true, .names = NAMES, .name_count = 4};

static const moose_options LEARNING = {.intercept = true, .adaptive = true};

/* Marks the files whose contents test_forecast.c or test_wide.c checks. */
static const moose_options ELSEWHERE = {0};

/* A stream was saved after the first half of the rows of the pass in its name. Where the options
 * are NAMED, the second row is remote. */
static const struct saved_file {
    const char *name;
    enum saved_kind kind;
    const moose_options *options;
} FILES[] = {
    {"model-1-plain", SAVED_MODEL, NULL},
    {"model-1-ridge", SAVED_MODEL, &RIDGE},
    {"stream-1-pass1", SAVED_STREAM, NULL},
    {"stream-1-pass2", SAVED_STREAM, NULL},
    {"stream-1-pass3", SAVED_STREAM, NULL},
    {"stream-1-pass4", SAVED_STREAM, NULL},
    {"stream-1-ridge", SAVED_STREAM, &RIDGE},
    {"projection-1-shrunk", SAVED_PROJECTION, NULL},
    {"model-2-named", SAVED_MODEL, &NAMED},
    {"model-2-ridge", SAVED_MODEL, &RIDGE},
    {"stream-2-pass1", SAVED_STREAM, &NAMED},
    {"stream-2-pass2", SAVED_STREAM, &NAMED},
    {"stream-2-pass3", SAVED_STREAM, &NAMED},
    {"stream-2-pass4", SAVED_STREAM, &NAMED},
    {"stream-2-pass5", SAVED_STREAM, &NAMED},
    {"stream-2-ridge", SAVED_STREAM, &RIDGE},
    {"projection-2-shrunk", SAVED_PROJECTION, NULL},
    {"fit-2-named", SAVED_FIT, &NAMED},
    {"smoother-2-spline", SAVED_SMOOTHER, NULL},
    {"smoother-2-neighbours", SAVED_SMOOTHER, &NAMED},
    {"smoother-2-matrix", SAVED_SMOOTHER, NULL},
    {"smoother-2-series", SAVED_SMOOTHER, &NAMED},
    {"model-2-adaptive", SAVED_MODEL, &LEARNING},
    {"stream-2-pass4-adaptive", SAVED_STREAM, &LEARNING},
    {"stream-2-pass5-adaptive", SAVED_STREAM, &LEARNING},
    {"stream-2-pass7-adaptive", SAVED_STREAM, &LEARNING},
    {"stream-2-pass8-adaptive", SAVED_STREAM, &LEARNING},
    {"projection-2-adaptive", SAVED_PROJECTION, &LEARNING},
    {"monitor-2-named", SAVED_MONITOR, &NAMED},
    {"smoother-2-estimated", SAVED_SMOOTHER, &ELSEWHERE},
    {"smoother-2-chosen", SAVED_SMOOTHER, &ELSEWHERE},
    {"projection-2-forecast", SAVED_PROJECTION, &ELSEWHERE},
    {"model-2-wide", SAVED_MODEL, &ELSEWHERE},
    {"model-2-wide-ridge", SAVED_MODEL, &ELSEWHERE},
};

static struct problem problem_of(const struct saved_file *file)
{
    struct problem p = saved_problem();
    if (file->options == &NAMED) {
        p.xs[5] = p.xs[7] = 1000;
    }
    return p;
}

/* Cuts the problem down to what the smoother takes. */
static moose_smoother *smoother_of(const struct saved_file *file, struct problem *p)
{
    moose_smoother *smoother = NULL;
    if (strstr(file->name, "spline")) {
        p->x.cols = 1;
        assert_ok(moose_smoother_new_spline(&p->x, &p->y, &p->weights, 9, MOOSE_PENALTY_DF, 4, NULL,
                                            &smoother));
    } else if (strstr(file->name, "matrix")) {
        p->x.rows = p->y.size = 4;
        assert_ok(moose_smoother_new_matrix(&p->x, &p->y, NULL, NULL, &smoother));
    } else if (strstr(file->name, "series")) {
        assert_ok(moose_smoother_new_ar1(&p->x, &p->y, &p->weights, 0.5, file->options, &smoother));
    } else {
        assert_ok(
            moose_smoother_new_neighbours(&p->x, &p->y, &p->weights, 5, file->options, &smoother));
    }
    return smoother;
}

static const char *path_of(const struct saved_file *file)
{
    static char path[1024];
    (void)snprintf(path, sizeof path, TEST_DATA "/saved/%s", file->name);
    return path;
}

static size_t read_bytes(const char *path, uint8_t bytes[CAPACITY])
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, CAPACITY, file);
    (void)fclose(file);
    assert_in_range(size, 32, CAPACITY - 1);
    return size;
}

static void assert_same_names(const char *const *a, const char *const *b)
{
    assert_true((a == NULL) == (b == NULL));
    for (size_t j = 0; a != NULL && j < COUNT(NAMES); j++) {
        assert_string_equal(a[j], NAMES[j]);
    }
}

static void assert_same_model(const moose_model *a, const moose_model *b, const struct problem *p,
                              double tolerance)
{
    const size_t k = moose_model_size(b);
    assert_int_equal(moose_model_size(a), k);
    assert_same_names(moose_model_names(a), moose_model_names(b));
    assert_int_equal(moose_model_rank(a), moose_model_rank(b));
    assert_int_equal(moose_model_flags(a), moose_model_flags(b));
    assert_memory_equal(moose_model_dependent(a), moose_model_dependent(b), k);
    assert_all_close(moose_model_coefficients(a), moose_model_coefficients(b), k, tolerance);
    assert_all_close(moose_model_standard_errors(a), moose_model_standard_errors(b), k, tolerance);
    for (moose_estimator estimator = MOOSE_ESTIMATOR_ROHLFS; estimator <= moose_model_estimator(b);
         estimator++) {
        moose_projection *pair[2];
        double ends[2][3];
        for (size_t i = 0; i < 2; i++) {
            assert_ok(
                moose_projection_new(i ? b : a, &p->x, &p->weights, estimator, NULL, &pair[i]));
            assert_ok(moose_projection_mse_interval(pair[i], 0.9, &ends[i][0], &ends[i][1]));
            ends[i][2] = moose_projection_r2(pair[i]);
        }
        assert_all_close(ends[0], ends[1], 3, tolerance);
        assert_all_close(moose_projection_predictions(pair[0]),
                         moose_projection_predictions(pair[1]), ROWS, tolerance);
        assert_all_close(moose_projection_noise(pair[0]), moose_projection_noise(pair[1]), ROWS,
                         tolerance);
        assert_all_close(moose_projection_estimation(pair[0]), moose_projection_estimation(pair[1]),
                         ROWS, tolerance);
        if (tolerance == 0) {
            assert_memory_equal(moose_projection_extrapolated(pair[0]),
                                moose_projection_extrapolated(pair[1]), p->x.rows);
        }
        moose_projection_free(pair[0]);
        moose_projection_free(pair[1]);
    }
}

TEST(a_loaded_model_projects_the_same_bits)
{
    const moose_options *settings[] = {NULL, WITHOUT_INTERCEPT, &RIDGE, &NAMED, &LEARNING};
    for (size_t s = 0; s < 2 * COUNT(settings); s++) {
        struct problem p = s % 2 ? fan_problem(s, 1000) : saved_problem();
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, settings[s / 2]);
        uint8_t bytes[CAPACITY];
        size_t size = 0;
        moose_model *loaded = NULL;
        assert_fails(moose_model_save(moose_fit_model(fit), bytes, 10, &size), MOOSE_ERROR_SHAPE,
                     "needs");
        assert_ok(moose_model_save(moose_fit_model(fit), bytes + 1, size, &size));
        assert_ok(moose_model_load(bytes + 1, size, &loaded));
        assert_same_model(loaded, moose_fit_model(fit), &p, 0);
        assert_ok(load_and_use(SAVED_MODEL, bytes + 1, size));
        moose_model_free(loaded);
        moose_fit_free(fit);
        problem_free(&p);
    }
}

static void resume(moose_stream *stream, const struct problem *p)
{
    while (moose_stream_fit(stream) == NULL) {
        const size_t done = (size_t)moose_stream_rows(stream);
        const moose_matrix x = matrix_rows(&p->x, done, ROWS - done);
        const moose_vector y = vector_rows(&p->y, done, ROWS - done);
        const moose_vector weights = vector_rows(&p->weights, done, ROWS - done);
        assert_ok(moose_stream_feed(stream, &x, &y, &weights, NULL));
        assert_ok(moose_stream_end_pass(stream));
    }
}

static void assert_same_smoother(const moose_smoother *a, const moose_smoother *b,
                                 const struct problem *p, double tolerance)
{
    assert_same_names(moose_smoother_names(a), moose_smoother_names(b));
    assert_int_equal(moose_smoother_flags(a), moose_smoother_flags(b));
    assert_int_equal(moose_smoother_knots(a), moose_smoother_knots(b));
    assert_close(moose_smoother_penalty(a), moose_smoother_penalty(b), tolerance);
    assert_close(moose_smoother_gcv(a), moose_smoother_gcv(b), tolerance);
    assert_all_close(moose_smoother_loo_residuals(a), moose_smoother_loo_residuals(b), p->x.rows,
                     tolerance);
    FOR_ALL_FOUR_ESTIMATORS
    {
        if (estimator == MOOSE_ESTIMATOR_ADAPTIVE && moose_smoother_model(b) != NULL) {
            break;
        }
        moose_projection *pair[2];
        assert_ok(moose_smoother_project(a, &p->x, NULL, estimator, NULL, &pair[0]));
        assert_ok(moose_smoother_project(b, &p->x, NULL, estimator, NULL, &pair[1]));
        assert_close(moose_projection_mse(pair[0]), moose_projection_mse(pair[1]), tolerance);
        moose_projection_free(pair[0]);
        moose_projection_free(pair[1]);
    }
}

static void check_smoother_file(const struct saved_file *file, struct problem *p)
{
    moose_smoother *smoother = smoother_of(file, p);
    moose_smoother *loaded = NULL;
    assert_ok(moose_smoother_load_file(path_of(file), &loaded));
    assert_same_smoother(loaded, smoother, p, 1e-9);
    moose_smoother_free(loaded);

    uint8_t bytes[CAPACITY];
    size_t size = 0;
    assert_ok(moose_smoother_save(smoother, bytes, CAPACITY, &size));
    assert_ok(moose_smoother_load(bytes, size, &loaded));
    assert_same_smoother(loaded, smoother, p, 0);
    moose_smoother_free(loaded);
    moose_smoother_free(smoother);
}

static void check_fit_file(const struct saved_file *file, const moose_fit *fit,
                           const struct problem *p)
{
    uint8_t bytes[CAPACITY];
    moose_fit *loaded = NULL;
    double studentised[2][ROWS];
    assert_ok(moose_fit_load(bytes, read_bytes(path_of(file), bytes), &loaded));
    assert_same_model(moose_fit_model(loaded), moose_fit_model(fit), p, 1e-9);
    assert_all_close(moose_fit_fitted(loaded), moose_fit_fitted(fit), ROWS, 1e-9);
    for (size_t i = 0; i < 2; i++) {
        assert_ok(moose_fit_influence(i ? fit : loaded, &p->weights, MOOSE_INFLUENCE_STUDENTISED,
                                      studentised[i], ROWS));
    }
    assert_all_close(studentised[0], studentised[1], ROWS, 1e-9);
    moose_fit_free(loaded);
}

/* Its model predicts the first column. */
static void check_monitor_file(const struct saved_file *file, const struct problem *p)
{
    const moose_vector predictions = {p->xs, ROWS, 4};
    moose_monitor *pair[2];
    double mse[2];
    assert_ok(moose_monitor_load_file(path_of(file), &pair[0]));
    assert_ok(moose_monitor_new(&p->x, &p->y, &predictions, &p->weights, file->options, &pair[1]));
    assert_same_names(moose_monitor_names(pair[0]), moose_monitor_names(pair[1]));
    for (size_t i = 0; i < 2; i++) {
        moose_projection *projection = NULL;
        assert_ok(moose_monitor_project(pair[i], &p->x, &predictions, NULL, NULL, &projection));
        mse[i] = moose_projection_mse(projection);
        moose_projection_free(projection);
        moose_monitor_free(pair[i]);
    }
    assert_close(mse[0], mse[1], 1e-9);
}

/* A projection keeps the figures that its release gave it. */
static void check_projection_file(const struct saved_file *file)
{
    uint8_t bytes[CAPACITY];
    moose_projection *loaded = NULL;
    assert_ok(moose_projection_load(bytes, read_bytes(path_of(file), bytes), &loaded));
    const double *figures = VALUES(moose_projection_mse(loaded), moose_projection_r2(loaded),
                                   moose_projection_test_r2(loaded));
    if (strstr(file->name, "-1-")) {
        assert_values(figures, 1e-13, 8.944265057534171, 0.40407836746080217, NAN);
    } else if (file->options == &LEARNING) {
        assert_values(figures, 1e-13, 8.993149436426242, 0.4019921327323456, 0.4019916238463026);
    } else {
        assert_values(figures, 1e-13, 8.958296106138722, 0.4037009739602547, 0.403629110877842);
    }
    moose_projection_free(loaded);
}

TEST(every_saved_file_opens_whole)
{
    for (const struct saved_file *file = FILES; file < FILES + COUNT(FILES); file++) {
        if (file->options == &ELSEWHERE) {
            continue;
        }
        struct problem p = problem_of(file);
        moose_fit *fit = fit_of(&p.x, &p.y, &p.weights, file->options);
        if (file->kind == SAVED_MODEL) {
            moose_model *model = NULL;
            assert_ok(moose_model_load_file(path_of(file), &model));
            assert_same_model(model, moose_fit_model(fit), &p, 1e-9);
            moose_model_free(model);
        } else if (file->kind == SAVED_STREAM) {
            moose_stream *stream = NULL;
            assert_ok(moose_stream_load_file(path_of(file), &stream));
            assert_int_equal(moose_stream_rows(stream), ROWS / 2);
            resume(stream, &p);
            assert_same_model(moose_fit_model(moose_stream_fit(stream)), moose_fit_model(fit), &p,
                              1e-9);
            moose_stream_free(stream);
        } else if (file->kind == SAVED_MONITOR) {
            check_monitor_file(file, &p);
        } else if (file->kind == SAVED_FIT) {
            check_fit_file(file, fit, &p);
        } else if (file->kind == SAVED_SMOOTHER) {
            check_smoother_file(file, &p);
        } else {
            check_projection_file(file);
        }
        moose_fit_free(fit);
        problem_free(&p);
    }
}

TEST(every_truncation_and_flipped_bit_is_refused)
{
    for (const struct saved_file *file = FILES; file < FILES + COUNT(FILES); file++) {
        uint8_t bytes[CAPACITY];
        const size_t size = read_bytes(path_of(file), bytes);
        assert_ok(load_and_use(file->kind, bytes, size));
        for (size_t cut = 0; cut < size; cut++) {
            uint8_t *exact = memcpy(malloc(cut + !cut), bytes, cut);
            assert_fails(load_and_use(file->kind, exact, cut), MOOSE_ERROR_FORMAT,
                         cut < 32 ? "too few" : "cut short");
            free(exact);
        }
        for (size_t bit = 0; bit < 8 * size; bit += 1 + 2 * (size / 1024)) {
            bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
            assert_fails(load_and_use(file->kind, bytes, size), MOOSE_ERROR_FORMAT, NULL);
            bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        }
    }
}

TEST(any_field_may_be_nonsense_under_a_valid_checksum)
{
    /* Small and huge integers, then NaN, infinity and the most negative double. */
    const uint64_t words[] = {
        0, 2, 19999, UINT64_MAX, UINT64_C(0x7FF) << 52, UINT64_C(0xFFEFFFFFFFFFFFFF)};
    for (const struct saved_file *file = FILES; file < FILES + COUNT(FILES); file++) {
        uint8_t original[CAPACITY];
        uint8_t bytes[CAPACITY];
        const size_t size = read_bytes(path_of(file), original);
        for (size_t change = 3 * COUNT(words); change < (size / 8 - 1) * COUNT(words); change++) {
            put_word(memcpy(bytes, original, size), change / COUNT(words),
                     words[change % COUNT(words)]);
            reseal(bytes, size);
            const moose_status status = load_and_use(file->kind, bytes, size);
            assert_true(status == MOOSE_OK || status == MOOSE_ERROR_FORMAT);
        }
    }
}

TEST(newer_and_other_files_get_a_clear_error)
{
    uint8_t bytes[CAPACITY];
    const size_t size = read_bytes(path_of(FILES), bytes);
    moose_model *model = NULL;
    assert_fails(load_and_use(SAVED_STREAM, bytes, size), MOOSE_ERROR_FORMAT,
                 "a saved model, not a stream");
    put_word(bytes, 1, 3);
    reseal(bytes, size);
    assert_fails(load_and_use(SAVED_MODEL, bytes, size), MOOSE_ERROR_FORMAT, "version 3");
    assert_fails(moose_model_load_file(TEST_DATA "/inference.csv", &model), MOOSE_ERROR_FORMAT,
                 "not a saved libmoose model");
    assert_fails(moose_model_load_file(TEST_DATA "/absent", &model), MOOSE_ERROR_FILE,
                 "No such file");
    assert_fails(moose_model_load_file(TEST_DATA, &model), MOOSE_ERROR_FILE, "not a regular file");
}

TEST(a_section_from_a_later_release_is_named)
{
    uint8_t bytes[CAPACITY] = {0};
    const size_t size = read_bytes(TEST_DATA "/saved/model-2-ridge", bytes);
    memcpy(bytes + size - 8, "FUTURE\0", 8);
    reseal(bytes, size + 16);
    assert_fails(load_and_use(SAVED_MODEL, bytes, size + 16), MOOSE_ERROR_FORMAT, "section FUTURE");
}

TEST(names_must_number_the_columns)
{
    moose_options *options = NULL;
    moose_fit *fit = NULL;
    char name[] = "x";
    assert_ok(moose_options_new(&options));
    assert_fails(moose_options_set_names(options, (const char *[]){name, NULL}, 2),
                 MOOSE_ERROR_ARGUMENT, "names[1] is NULL");
    assert_ok(moose_options_set_names(options, NAMES, 2));
    assert_fails(moose_fit_new(LINE_X, LINE_Y, NULL, options, &fit), MOOSE_ERROR_SHAPE,
                 "2 names but x has 1");
    assert_ok(moose_options_set_names(options, (const char *[]){name}, 1));
    name[0] = 'z';
    fit = fit_of(LINE_X, LINE_Y, NULL, options);
    moose_options_free(options);
    assert_string_equal(moose_model_names(moose_fit_model(fit))[0], "x");
    moose_fit_free(fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_model_projects_the_same_bits),
        cmocka_unit_test(every_saved_file_opens_whole),
        cmocka_unit_test(a_section_from_a_later_release_is_named),
        cmocka_unit_test(names_must_number_the_columns),
        cmocka_unit_test(every_truncation_and_flipped_bit_is_refused),
        cmocka_unit_test(any_field_may_be_nonsense_under_a_valid_checksum),
        cmocka_unit_test(newer_and_other_files_get_a_clear_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
