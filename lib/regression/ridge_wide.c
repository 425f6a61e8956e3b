/* A ridge path with far more columns than rows. The coefficients lie in the span of the centred
 * rows, and rotating the columns changes neither the fit nor |b|. So with X' = Q R, the path of X
 * is that of R', which is square, and Q takes its coefficients back. */
#include "regression/ridge_path.h"

#include "numeric/orthogonal.h"

/* What a reflection leaves of a repeated row, relative to the columns that it came from. */
static const double LEAST_PIVOT = 1e-13;

struct narrowing {
    struct arena arena;
    const struct sample *sample;
    size_t *index;         /* of the rows of positive weight */
    double *y, *weights;   /* theirs */
    double *means, *units; /* of the columns; a constant column has unit 0 */
    struct panel rows;     /* X', centred and scaled */
    struct pivoted_qr qr;
};

static void copy_rows(const struct narrowing *narrowing, bool intercept, double total_weight)
{
    const struct panel *rows = &narrowing->rows;
    const moose_matrix *x = narrowing->sample->x;
    for (size_t p = 0; p < rows->cols; p++) {
        const double share = narrowing->weights[p] / total_weight;
        for (size_t j = 0; j < rows->rows; j++) {
            /* Differences from one row are exact where an offset dwarfs the spread. */
            const double origin = intercept ? matrix_at(x, narrowing->index[0], j) : 0;
            const double value = column(rows, p)[j] = matrix_at(x, narrowing->index[p], j) - origin;
            narrowing->means[j] += intercept ? share * value : 0;
            narrowing->units[j] =
                fabs(value) > narrowing->units[j] ? fabs(value) : narrowing->units[j];
        }
    }
}

/* Until this is done, `units` holds each column's largest magnitude. */
static moose_status scale_rows(struct narrowing *narrowing, const moose_options *options,
                               double total_weight)
{
    const struct panel *rows = &narrowing->rows;
    double *squares = TAKE(&narrowing->arena, double, rows->rows);
    TRY(moose__arena_status(&narrowing->arena));
    for (size_t p = 0; p < rows->cols; p++) {
        const double share = narrowing->weights[p] / total_weight;
        for (size_t j = 0; j < rows->rows; j++) {
            const double relative =
                (column(rows, p)[j] -= narrowing->means[j]) / narrowing->units[j];
            squares[j] += share * relative * relative;
        }
    }
    for (size_t j = 0; j < rows->rows; j++) {
        const double spread = narrowing->units[j] > 0 ? narrowing->units[j] * sqrt(squares[j]) : 0;
        if (!isfinite(spread * (double)rows->rows)) {
            return FAIL(MOOSE_ERROR_RANGE, "column %zu's range is beyond a double; rescale it", j);
        }
        narrowing->means[j] +=
            options->intercept ? matrix_at(narrowing->sample->x, narrowing->index[0], j) : 0;
        const bool constant = spread <= CONSTANT_TO_ROUNDING * fabs(narrowing->means[j]);
        narrowing->units[j] = constant ? 0 : 1 / (options->standardise ? spread : 1);
    }
    for (size_t p = 0; p < rows->cols; p++) {
        for (size_t j = 0; j < rows->rows; j++) {
            column(rows, p)[j] *= narrowing->units[j];
        }
    }
    return MOOSE_OK;
}

static moose_status gather_rows(struct narrowing *narrowing, size_t count,
                                const moose_options *options)
{
    const struct sample *sample = narrowing->sample;
    struct arena *arena = &narrowing->arena;
    narrowing->index = TAKE(arena, size_t, count);
    narrowing->y = TAKE(arena, double, count);
    narrowing->weights = TAKE(arena, double, count);
    narrowing->means = TAKE(arena, double, sample->x->cols);
    narrowing->units = TAKE(arena, double, sample->x->cols);
    narrowing->rows = take_panel(arena, sample->x->cols, count);
    TRY(moose__arena_status(arena));
    double total_weight = 0;
    for (size_t i = 0, p = 0; i < sample->count; i++) {
        const double weight = weight_at(sample->weights, i);
        if (weight > 0) {
            narrowing->index[p] = i;
            narrowing->y[p] = vector_at(sample->y, i);
            narrowing->weights[p++] = weight;
            total_weight += weight;
        }
    }
    copy_rows(narrowing, options->intercept, total_weight);
    return scale_rows(narrowing, options, total_weight);
}

/* How many rows of R are more than rounding error. */
static size_t span_of(const struct pivoted_qr *qr)
{
    size_t span = 0;
    for (; span < qr->reflections; span++) {
        const double noise = LEAST_PIVOT * qr->row_size[span] * sqrt((double)qr->factors.rows);
        if (!(fabs(column(&qr->factors, span)[span]) > noise)) {
            break;
        }
    }
    return span;
}

static moose_status widen_coefficients(struct narrowing *narrowing, moose_ridge_path *path,
                                       const double *narrow, size_t span, bool intercept)
{
    const struct panel slopes = take_panel(&narrowing->arena, narrowing->rows.rows, path->count);
    TRY(moose__arena_status(&narrowing->arena));
    for (size_t l = 0; l < path->count; l++) {
        for (size_t d = 0; d < span; d++) {
            column(&slopes, l)[d] = narrow[l * (span + intercept) + intercept + d];
        }
    }
    moose__apply_q(&narrowing->qr, false, &slopes);
    for (size_t l = 0; l < path->count; l++) {
        double *coefficients = path->coefficients + l * path->size;
        double at_means = 0;
        for (size_t j = 0; j < slopes.rows; j++) {
            coefficients[intercept + j] = column(&slopes, l)[j] * narrowing->units[j];
            at_means += coefficients[intercept + j] * narrowing->means[j];
        }
        if (intercept) {
            coefficients[0] = narrow[l * (span + 1)] - at_means;
        }
    }
    return MOOSE_OK;
}

static moose_status fill_narrowed(struct narrowing *narrowing, moose_ridge_path *path, size_t count,
                                  bool automatic, struct job job)
{
    moose_options options = *job.options;
    const struct pivoted_qr *qr = &narrowing->qr;
    TRY(gather_rows(narrowing, count, &options));
    TRY(moose__pivoted_qr(&narrowing->rows, path->count, moose__job_part(job, 0, 0.7),
                          &narrowing->arena, &narrowing->qr));
    const size_t span = min_size(span_of(qr), count - options.intercept);
    double *design = TAKE(&narrowing->arena, double, (count * span));
    double *narrow = TAKE(&narrowing->arena, double, (path->count * (span + 1)));
    TRY(moose__arena_status(&narrowing->arena));
    for (size_t c = 0; c < count; c++) {
        for (size_t d = 0; d <= c && d < span; d++) {
            design[(size_t)qr->column[c] * span + d] = column(&qr->factors, c)[d];
        }
    }
    const struct sample sample = {&(moose_matrix){design, count, span, (ptrdiff_t)span, 1},
                                  &(moose_vector){narrowing->y, count, 1},
                                  &(moose_vector){narrowing->weights, count, 1}, NULL, count};
    options.standardise = false;
    job = moose__job_part(job, 0.7, 1);
    job.options = &options;
    TRY(moose__fill_ridge_path(path, &sample, automatic, job, narrow));
    return widen_coefficients(narrowing, path, narrow, span, options.intercept);
}

moose_status moose__fill_wide_ridge_path(moose_ridge_path *path, const struct sample *sample,
                                         size_t observations, bool automatic, struct job job)
{
    TRY(moose__check_values(sample, 0, sample->count));
    path->flags |= observations < sample->count ? MOOSE_FLAG_ZERO_WEIGHTS : 0U;
    struct narrowing narrowing = {.sample = sample};
    const moose_status status = fill_narrowed(&narrowing, path, observations, automatic, job);
    moose__arena_free(&narrowing.arena);
    return status;
}
