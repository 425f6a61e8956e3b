#include "support/saved.h"

#include "support/check.h"
#include "support/draws.h"

#include <stdio.h>

enum {
    ROWS = 3,
    MOST_COLUMNS = 256
};

static const double NUMBERS[MOST_COLUMNS + ROWS] = {1, -2, 0.5, 3, 7, 0, 1e3};
static const size_t LABELS[ROWS] = {1, 2, 1000};

void put_word(uint8_t *bytes, size_t index, uint64_t word)
{
    for (size_t i = 0; i < 8; i++) {
        bytes[8 * index + i] = (uint8_t)(word >> (8 * i));
    }
}

/* CRC-32 a bit at a time, as its standard defines it. */
void reseal(uint8_t *bytes, size_t size)
{
    put_word(bytes, 2, size);
    static uint32_t steps[256];
    for (uint32_t byte = 0; steps[255] == 0; byte++) {
        steps[byte] = byte;
        for (int bit = 0; bit < 8; bit++) {
            steps[byte] = (steps[byte] >> 1) ^ (steps[byte] & 1 ? UINT32_C(0xEDB88320) : 0);
        }
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size - 8; i++) {
        crc = (crc >> 8) ^ steps[(crc ^ bytes[i]) & 255];
    }
    put_word(bytes + size - 8, 0, ~crc);
}

static void use_projection(const moose_projection *projection)
{
    double ends[2 * ROWS];
    moose_projection *merged = NULL;
    (void)moose_projection_mse_interval(projection, 0.9, ends, ends + 1);
    (void)moose_projection_intervals(projection, MOOSE_INTERVAL_PREDICTION, 0.9, ends, ends + ROWS,
                                     ROWS);
    (void)moose_projection_merge(projection, projection, &merged);
    (void)moose_projection_flags(merged);
    (void)moose_projection_observations(merged);
    (void)moose_projection_negative_rows(merged);
    (void)moose_projection_test_r2(merged);
    moose_projection_free(merged);
}

/* The model or the monitor is NULL. Each column has a gap, and each category a new level. */
static void use_encoding(const moose_model *model, const moose_monitor *monitor)
{
    static const double numbers[ROWS] = {1, NAN, 3};
    static const int32_t codes[ROWS] = {0, 1, -1};
    static const char *const levels[] = {"a", "new"};
    const moose_encoding *encoding =
        model ? moose_model_encoding(model) : moose_monitor_encoding(monitor);
    moose_column columns[MOST_COLUMNS];
    moose_table table = {columns, 0, 0, ROWS};
    for (; table.cols < moose_encoding_columns(encoding) && table.cols < MOST_COLUMNS;
         table.cols++) {
        const moose_column *known = moose_encoding_column(encoding, table.cols);
        columns[table.cols] =
            (moose_column){known->name, known->kind, numbers, 1, codes, levels, 2};
    }
    moose_projection *projection = NULL;
    (void)(model ? moose_model_project_table(model, &table, NULL, MOOSE_ESTIMATOR_SHRUNK, NULL,
                                             &projection)
                 : moose_monitor_project_table(monitor, &table, NULL, &projection));
    use_projection(projection);
    moose_projection_free(projection);
}

/* Any status will do, since the numbers may be nonsense; the sanitizers are the judge. */
static void use_model(const moose_model *model)
{
    const size_t k = moose_model_size(model);
    const moose_matrix x = {NUMBERS, ROWS, moose_model_predictors(model), 1, 1};
    double *out =
        k <= MOST_COLUMNS ? malloc((k * k + 2 * k + (size_t)ROWS * ROWS) * sizeof *out) : NULL;
    if (out == NULL) {
        return;
    }
    use_encoding(model, NULL);
    (void)moose_model_observations(model);
    (void)moose_model_covariance(model, out, k * k);
    (void)moose_model_t_tests(model, out, out + k, k);
    (void)moose_model_intervals(model, 0.95, out, out + k, k);
    (void)moose_model_predict(model, &x, NULL, out, ROWS);
    (void)moose_model_hat(model, &x, &x, NULL, NULL, out, (size_t)ROWS * ROWS);
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_ADAPTIVE; e++) {
        moose_projection *projection = NULL;
        moose_scorer *scorer = NULL;
        (void)moose_projection_new(model, &x, NULL, e, NULL, &projection);
        use_projection(projection);
        (void)moose_scorer_new(model, e, &scorer);
        (void)moose_scorer_score(scorer, &(moose_vector){NUMBERS, x.cols, 1}, 1, out, out + 1);
        (void)moose_scorer_values(scorer, &(moose_vector){NUMBERS, x.cols, 1}, NULL, out,
                                  MOOSE_ROW_EXTRAPOLATED + 1);
        (void)moose_scorer_values_grouped(scorer, &(moose_vector){NUMBERS, x.cols, 1}, NULL, LABELS,
                                          out, 2);
        moose_scorer_free(scorer);
        moose_projection_free(projection);
        (void)moose_projection_new_grouped(model, &x, NULL, LABELS, ROWS, e, NULL, &projection);
        use_projection(projection);
        moose_projection_free(projection);
    }
    (void)moose_model_predict_grouped(model, &x, LABELS, NULL, out, ROWS);
    free(out);
}

static void use_fit(const moose_fit *fit)
{
    const size_t rows = moose_fit_rows(fit);
    double *out = calloc(rows + 1, sizeof *out);
    (void)moose_fit_f_p_value(fit);
    (void)moose_fit_partial_loo_mse(fit, &(size_t){0});
    (void)moose_fit_influence(fit, NULL, MOOSE_INFLUENCE_STUDENTISED, out, rows);
    free(out);
    use_model(moose_fit_model(fit));
}

static void use_smoother(const moose_smoother *smoother)
{
    for (size_t cols = 1; smoother != NULL && cols <= 12; cols++) {
        const moose_matrix x = {NUMBERS, ROWS, cols, 1, 1};
        moose_projection *forecast = NULL;
        (void)moose_smoother_forecast(smoother, &x, NULL, NULL, NULL, &forecast);
        use_projection(forecast);
        moose_projection_free(forecast);
        for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_ADAPTIVE; e++) {
            moose_projection *projection = NULL;
            (void)moose_smoother_project(smoother, &x, NULL, e, NULL, &projection);
            use_projection(projection);
            moose_projection_free(projection);
        }
    }
    (void)moose_smoother_df(smoother, MOOSE_DF_SATTERTHWAITE, NULL, &(double){0});
}

static void use_monitor(const moose_monitor *monitor)
{
    use_encoding(NULL, monitor);
    for (size_t cols = 0; monitor != NULL && cols <= 12; cols++) {
        moose_projection *projection = NULL;
        moose_scorer *scorer = NULL;
        (void)moose_monitor_project(monitor, &(moose_matrix){NUMBERS, ROWS, cols, 1, 1},
                                    &(moose_vector){NUMBERS, ROWS, 1}, NULL, NULL, &projection);
        use_projection(projection);
        (void)moose_monitor_scorer(monitor, &scorer);
        (void)moose_scorer_score(scorer, &(moose_vector){NUMBERS, cols + 1, 1}, 1, &(double){0},
                                 &(double){0});
        moose_scorer_free(scorer);
        moose_projection_free(projection);
    }
}

/* Ending a pass comes first, since the fuzzer cannot guess the rows that a later pass must be fed.
 */
static void use_stream(moose_stream *stream)
{
    const size_t predictors = moose_stream_predictors(stream);
    const moose_matrix x = {NUMBERS, predictors <= MOST_COLUMNS ? ROWS : 0, predictors, 1, 1};
    const moose_vector y = {NUMBERS + 2, x.rows, 1};
    double out[2 * ROWS];
    for (int pass = 0; pass < 9; pass++) {
        (void)moose_stream_end_pass(stream);
        (void)moose_stream_feed(stream, &x, &y, NULL, NULL);
        (void)moose_stream_residuals(stream, &x, &y, NULL, NULL, out, out + ROWS, x.rows);
    }
    use_fit(moose_stream_fit(stream));
}

struct loaded {
    moose_model *model;
    moose_stream *stream;
    moose_projection *projection;
    moose_fit *fit;
    moose_smoother *smoother;
    moose_monitor *monitor;
};

static moose_status load(enum saved_kind kind, const uint8_t *bytes, size_t size, struct loaded *to)
{
    return kind == SAVED_MODEL      ? moose_model_load(bytes, size, &to->model)
           : kind == SAVED_STREAM   ? moose_stream_load(bytes, size, &to->stream)
           : kind == SAVED_MONITOR  ? moose_monitor_load(bytes, size, &to->monitor)
           : kind == SAVED_FIT      ? moose_fit_load(bytes, size, &to->fit)
           : kind == SAVED_SMOOTHER ? moose_smoother_load(bytes, size, &to->smoother)
                                    : moose_projection_load(bytes, size, &to->projection);
}

static moose_status save(const struct loaded *from, uint8_t *bytes, size_t *size)
{
    return from->model      ? moose_model_save(from->model, bytes, *size, size)
           : from->stream   ? moose_stream_save(from->stream, bytes, *size, size)
           : from->monitor  ? moose_monitor_save(from->monitor, bytes, *size, size)
           : from->fit      ? moose_fit_save(from->fit, bytes, *size, size)
           : from->smoother ? moose_smoother_save(from->smoother, bytes, *size, size)
                            : moose_projection_save(from->projection, bytes, *size, size);
}

static void unload(const struct loaded *loaded)
{
    moose_model_free(loaded->model);
    moose_stream_free(loaded->stream);
    moose_projection_free(loaded->projection);
    moose_fit_free(loaded->fit);
    moose_monitor_free(loaded->monitor);
    moose_smoother_free(loaded->smoother);
}

static bool saves_stably(enum saved_kind kind, const struct loaded *loaded, const uint8_t *bytes,
                         size_t size)
{
    size_t sizes[2] = {0};
    (void)save(loaded, NULL, &sizes[0]);
    sizes[1] = sizes[0];
    uint8_t *first = malloc(2 * sizes[0] + 1);
    struct loaded again = {0};
    const size_t version = 8; /* its lowest byte */
    const bool stable = first != NULL && save(loaded, first, &sizes[0]) == MOOSE_OK &&
                        load(kind, first, sizes[0], &again) == MOOSE_OK &&
                        save(&again, first + sizes[0], &sizes[1]) == MOOSE_OK &&
                        sizes[1] == sizes[0] && memcmp(first, first + sizes[0], sizes[0]) == 0 &&
                        (first[version] != bytes[version] || kind == SAVED_SMOOTHER ||
                         (sizes[0] == size && memcmp(first, bytes, size) == 0));
    unload(&again);
    free(first);
    return stable;
}

moose_status load_and_use(enum saved_kind kind, const uint8_t *bytes, size_t size)
{
    struct loaded loaded = {0};
    const moose_status status = load(kind, bytes, size, &loaded);
    if (status != MOOSE_OK) {
        return status;
    }
    if (!saves_stably(kind, &loaded, bytes, size)) {
        abort();
    }
    use_model(loaded.model);
    use_stream(loaded.stream);
    use_fit(loaded.fit);
    use_monitor(loaded.monitor);
    use_smoother(loaded.smoother);
    use_projection(loaded.projection);
    unload(&loaded);
    return MOOSE_OK;
}

size_t read_saved(const char *name, enum saved_kind kind, uint8_t *bytes, size_t capacity)
{
    char path[1024];
    (void)snprintf(path, sizeof path, TEST_DATA "/saved/%s", name);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, capacity, file);
    (void)fclose(file);

    /* Any field may be nonsense under a valid checksum. */
    const uint64_t words[] = {0, 2, 19999, UINT64_MAX, UINT64_C(0x7FF) << 52};
    uint8_t *changed = (uint8_t *)doubles(capacity / 8);
    assert_ok(load_and_use(kind, bytes, size));
    for (size_t change = 3 * COUNT(words); change < (size / 8 - 1) * COUNT(words); change++) {
        put_word(memcpy(changed, bytes, size), change / COUNT(words), words[change % COUNT(words)]);
        reseal(changed, size);
        const moose_status status = load_and_use(kind, changed, size);
        assert_true(status == MOOSE_OK || status == MOOSE_ERROR_FORMAT);
    }
    free(changed);
    return size;
}
