/* Streams and single rows, beside the fit in memory and GSL. */
#include "harness.h"

#include <gsl/gsl_multifit.h>
#include <gsl/gsl_multilarge.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK = 10000,
    SCORED_ROWS = 1000
};

static void feed_pass(moose_stream *stream, const struct data *data)
{
    for (size_t first = 0; first < data->x.rows; first += CHUNK) {
        moose_matrix x = data->x;
        x.data += (ptrdiff_t)first * x.row_stride;
        x.rows = CHUNK;
        must(
            moose_stream_feed(stream, &x, &(moose_vector){data->ys + first, CHUNK, 1}, NULL, NULL));
    }
    must(moose_stream_end_pass(stream));
}

static void run_passes(const struct data *data, size_t most)
{
    moose_stream *stream = NULL;
    must(moose_stream_new(data->x.cols, NULL, &stream));
    while (moose_stream_fit(stream) == NULL && moose_stream_passes(stream) < most) {
        feed_pass(stream, data);
    }
    moose_stream_free(stream);
}

static void run_stream(void *data)
{
    run_passes(data, SIZE_MAX);
}

static void run_first_pass(void *data)
{
    run_passes(data, 1);
}

static void run_in_memory(void *context)
{
    const struct data *data = context;
    moose_fit *fit = NULL;
    must(moose_fit_new(&data->x, &data->y, NULL, NULL, &fit));
    moose_fit_free(fit);
}

/* GSL overwrites each chunk, so it needs a copy, which also takes the column of ones. */
static void run_tsqr(void *context)
{
    const struct data *data = context;
    const size_t cols = data->x.cols;
    gsl_multilarge_linear_workspace *work =
        gsl_multilarge_linear_alloc(gsl_multilarge_linear_tsqr, cols + 1);
    gsl_matrix *x = gsl_matrix_alloc(CHUNK, cols + 1);
    gsl_vector *y = gsl_vector_alloc(CHUNK);
    for (size_t first = 0; first < data->x.rows; first += CHUNK) {
        for (size_t i = 0; i < CHUNK; i++) {
            x->data[i * x->tda] = 1;
            memcpy(x->data + i * x->tda + 1, data->xs + (first + i) * cols, cols * sizeof(double));
        }
        memcpy(y->data, data->ys + first, CHUNK * sizeof(double));
        gsl_multilarge_linear_accumulate(x, y, work);
    }
    gsl_vector_free(y);
    gsl_matrix_free(x);
    gsl_multilarge_linear_free(work);
}

static void time_stream(size_t rows, size_t cols)
{
    struct data data = data_new((struct design){.rows = rows, .cols = cols}, 1);
    const double stream = best_seconds(run_stream, &data);
    const double memory = best_seconds(run_in_memory, &data);
    const double first = best_seconds(run_first_pass, &data);
    const double tsqr = best_seconds(run_tsqr, &data);
    printf("stream of %zu x %zu: %.1f ms, %.2f of the time in memory; first pass %.1f ms, "
           "%.1fx GSL's TSQR\n",
           rows, cols, 1e3 * stream, stream / memory, 1e3 * first, tsqr / first);
    data_free(&data);
}

struct scoring {
    const moose_model *model;
    moose_scorer *scorer;
    size_t size;
    double *rows; /* each with a leading 1, which GSL needs */
    double *covariance;
    double total;
    int failures;
};

static void run_score(void *context)
{
    struct scoring *s = context;
    for (size_t i = 0; i < SCORED_ROWS; i++) {
        double prediction = 0;
        double error = 0;
        const moose_vector row = {s->rows + i * s->size + 1, s->size - 1, 1};
        s->failures += moose_scorer_score(s->scorer, &row, 1, &prediction, &error) != MOOSE_OK;
        s->total += prediction + error;
    }
}

static void run_gsl_estimate(void *context)
{
    struct scoring *s = context;
    const gsl_matrix_view covariance = gsl_matrix_view_array(s->covariance, s->size, s->size);
    const gsl_vector coefficients = {s->size, 1, (double *)moose_model_coefficients(s->model), 0,
                                     0};
    for (size_t i = 0; i < SCORED_ROWS; i++) {
        double prediction = 0;
        double error = 0;
        s->failures +=
            gsl_multifit_linear_est(&(gsl_vector){s->size, 1, s->rows + i * s->size, NULL, 0},
                                    &coefficients, &covariance.matrix, &prediction, &error) != 0;
        s->total += prediction + error;
    }
}

static void time_scoring(size_t cols)
{
    static const char *const names[] = {"", "Rohlfs's", "classical", "shrunk"};
    struct data data = data_new((struct design){.rows = SCORED_ROWS, .cols = cols}, 1);
    moose_fit *fit = NULL;
    must(moose_fit_new(&data.x, &data.y, NULL, NULL, &fit));
    struct scoring s = {.model = moose_fit_model(fit),
                        .size = cols + 1,
                        .rows = allocate(SCORED_ROWS * (cols + 1)),
                        .covariance = allocate((cols + 1) * (cols + 1))};
    must(moose_model_covariance(s.model, s.covariance, s.size * s.size));
    for (size_t i = 0; i < SCORED_ROWS; i++) {
        s.rows[i * s.size] = 1;
        memcpy(s.rows + i * s.size + 1, data.xs + i * cols, cols * sizeof(double));
    }
    const double gsl = best_seconds(run_gsl_estimate, &s);
    for (moose_estimator e = MOOSE_ESTIMATOR_ROHLFS; e <= MOOSE_ESTIMATOR_SHRUNK; e++) {
        must(moose_scorer_new(s.model, e, &s.scorer));
        const double own = best_seconds(run_score, &s);
        must(s.failures ? MOOSE_ERROR_VALUE : MOOSE_OK);
        printf("one row of %zu, %s: %.1f ns, %.2fx gsl_multifit_linear_est\n", cols, names[e],
               1e9 * own / SCORED_ROWS, gsl / own);
        moose_scorer_free(s.scorer);
    }
    free(s.covariance);
    free(s.rows);
    moose_fit_free(fit);
    data_free(&data);
}

int main(void)
{
    time_stream(1000000, 8);
    time_stream(10000000, 8);
    time_stream(300000, 32);
    time_scoring(3);
    time_scoring(10);
    time_scoring(50);
    return 0;
}
