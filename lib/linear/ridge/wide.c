/* A ridge path with far more columns than rows. The coefficients lie in the span of the centred
 * rows, and rotating the columns changes neither the fit nor |b|. So with X' = Q R, the path of X
 * is that of R', which is square, and Q takes its coefficients back. R is Cholesky's factor of
 * X X' where little cancels in that, which is several times faster, and otherwise Householder's. */
#include "linear/ridge/path.h"

#include "kernels/lapack.h"
#include "kernels/vectorised.h"
#include "linalg/cholesky.h"
#include "linalg/qr.h"

#include <float.h>
#include <string.h>

/* What a reflection leaves of a repeated row, relative to the columns that it came from. */
static const double LEAST_PIVOT = 1e-13;

/* Cholesky's factor loses this ratio of the squares that cancel to the square that is left, which
 * still leaves eleven digits. A square below the other limit may have lost some to underflow. */
static const double MAX_AMPLIFICATION = 1e5;
static const double LEAST_SQUARE = 1e-250;

/* Columns that are centred and scaled together, while they are in the cache. */
enum {
    STRIP = 256
};

struct narrowing {
    struct arena *arena;
    const struct sample *sample;
    const moose_options *options;
    double total_weight;
    size_t *index;         /* of the rows of positive weight */
    double *y, *weights;   /* theirs */
    double *means, *units; /* of the columns; a constant column has unit 0 */
    struct panel rows;     /* X', centred and scaled */
    size_t span;           /* the columns of Q */
    struct panel design;   /* R' */
    struct panel map;      /* Q is X' times this; no data if `qr` holds Q */
    struct pivoted_qr qr;
};

/* Each array has an element for each of a block's columns. */
struct strip {
    const struct narrowing *narrowing;
    size_t first, count;
    double origin[STRIP], means[STRIP], largest[STRIP], spreads[STRIP], units[STRIP];
};

/* Differences from the origin, one of the rows, are exact where an offset dwarfs the spread. */
VECTORISED(copy_rows, struct strip *, strip)
{
    const struct narrowing *narrowing = strip->narrowing;
    const moose_matrix x = *narrowing->sample->x;
    const bool intercept = narrowing->options->intercept;
    for (size_t j = 0; j < strip->count && intercept; j++) {
        strip->origin[j] = matrix_at(&x, narrowing->index[0], strip->first + j);
    }
    for (size_t p = 0; p < narrowing->rows.cols; p++) {
        const double share = intercept ? narrowing->weights[p] / narrowing->total_weight : 0;
        double *row = column(&narrowing->rows, p) + strip->first;
        for (size_t j = 0; j < strip->count; j++) {
            row[j] = matrix_at(&x, narrowing->index[p], strip->first + j) - strip->origin[j];
        }
#pragma omp simd
        for (size_t j = 0; j < strip->count; j++) {
            strip->means[j] += share * row[j];
            strip->largest[j] = at_least(strip->largest[j], fabs(row[j]));
        }
    }
}

/* Each column's root mean square about its mean. */
VECTORISED(measure_spreads, struct strip *, strip)
{
    const struct narrowing *narrowing = strip->narrowing;
    double inverse[STRIP];
    for (size_t j = 0; j < strip->count; j++) {
        inverse[j] = 1 / at_least(strip->largest[j], DBL_MIN);
    }
    for (size_t p = 0; p < narrowing->rows.cols; p++) {
        const double share = narrowing->weights[p] / narrowing->total_weight;
        const double *row = column(&narrowing->rows, p) + strip->first;
#pragma omp simd
        for (size_t j = 0; j < strip->count; j++) {
            const double relative = (row[j] - strip->means[j]) * inverse[j];
            strip->spreads[j] += share * relative * relative;
        }
    }
    for (size_t j = 0; j < strip->count; j++) {
        strip->spreads[j] = sqrt(strip->spreads[j]) / inverse[j];
    }
}

VECTORISED(scale_rows, const struct strip *, strip)
{
    for (size_t p = 0; p < strip->narrowing->rows.cols; p++) {
        double *row = column(&strip->narrowing->rows, p) + strip->first;
#pragma omp simd
        for (size_t j = 0; j < strip->count; j++) {
            row[j] = (row[j] - strip->means[j]) * strip->units[j];
        }
    }
}

static moose_status fill_strip(void *context, const struct block *block)
{
    const struct narrowing *narrowing = context;
    struct strip strip = {.narrowing = narrowing, .first = block->first, .count = block->count};
    copy_rows(&strip);
    measure_spreads(&strip);
    for (size_t j = 0; j < strip.count; j++) {
        const size_t c = strip.first + j;
        if (!isfinite(strip.spreads[j] * (double)narrowing->rows.rows)) {
            TRY(moose__check_values(narrowing->sample, 0, narrowing->sample->count));
            return FAIL(MOOSE_ERROR_RANGE, "column %zu's range is beyond a double; rescale it", c);
        }
        narrowing->means[c] = strip.origin[j] + strip.means[j];
        const bool constant = strip.spreads[j] <= ROUNDING * fabs(narrowing->means[c]);
        narrowing->units[c] = strip.units[j] =
            constant ? 0 : 1 / (narrowing->options->standardise ? strip.spreads[j] : 1);
    }
    scale_rows(&strip);
    return MOOSE_OK;
}

static moose_status gather_rows(struct narrowing *narrowing, size_t count, struct job job)
{
    const struct sample *sample = narrowing->sample;
    struct arena *arena = narrowing->arena;
    narrowing->index = TAKE(arena, size_t, count);
    narrowing->y = TAKE(arena, double, count);
    narrowing->weights = TAKE(arena, double, count);
    narrowing->means = TAKE(arena, double, sample->x->cols);
    narrowing->units = TAKE(arena, double, sample->x->cols);
    narrowing->rows = panel_over(TAKE_UNSET(arena, double, panel_doubles(sample->x->cols, count)),
                                 sample->x->cols, count);
    TRY(moose__arena_status(arena));
    for (size_t i = 0, p = 0; i < sample->count; i++) {
        const double weight = weight_at(sample->weights, i);
        if (weight > 0) {
            narrowing->index[p] = i;
            narrowing->y[p] = vector_at(sample->y, i);
            narrowing->weights[p++] = weight;
            narrowing->total_weight += weight;
        }
    }
    const struct panel *rows = &narrowing->rows;
    for (size_t p = 0; p < count; p++) {
        memset(column(rows, p) + rows->rows, 0, (rows->stride - rows->rows) * sizeof(double));
    }
    return moose__run(job, &(struct task){.count = rows->rows,
                                          .block_size = STRIP,
                                          .nanoseconds = (double)count,
                                          .context = narrowing,
                                          .work = fill_strip});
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

/* Leaves the map without data if too much cancels. */
static moose_status factor_gram(struct narrowing *narrowing, struct job job)
{
    const size_t count = narrowing->rows.cols;
    const struct panel gram = take_panel(narrowing->arena, count, count);
    const struct panel map = take_panel(narrowing->arena, count, count);
    double *wanted = TAKE(narrowing->arena, double, count);
    TRY(moose__arena_status(narrowing->arena));
    moose__blas_add_gram(&narrowing->rows, &gram);
    for (size_t j = 0; j < narrowing->span; j++) {
        wanted[j] = 1;
    }
    size_t failed = 0;
    TRY(moose__sound_cholesky(job, &gram,
                              &(struct pivot_rule){wanted, LEAST_SQUARE, 1 / MAX_AMPLIFICATION},
                              &map, &failed));
    if (failed == SIZE_MAX) {
        narrowing->map = columns(&map, 0, narrowing->span);
        moose__mirror(&gram);
        moose__multiply(&gram, &narrowing->map, &narrowing->design);
    }
    return MOOSE_OK;
}

static moose_status reflect(struct narrowing *narrowing, size_t penalties, struct job job)
{
    const struct pivoted_qr *qr = &narrowing->qr;
    TRY(moose__pivoted_qr(&narrowing->rows, penalties, job, narrowing->arena, &narrowing->qr));
    narrowing->span = min_size(span_of(qr), narrowing->span);
    for (size_t c = 0; c < narrowing->rows.cols; c++) {
        for (size_t d = 0; d <= c && d < narrowing->span; d++) {
            column(&narrowing->design, d)[qr->column[c]] = column(&qr->factors, c)[d];
        }
    }
    return MOOSE_OK;
}

static moose_status widen_coefficients(struct narrowing *narrowing, moose_ridge_path *path,
                                       const double *narrow, bool intercept)
{
    const size_t span = narrowing->span;
    const struct panel slopes = take_panel(narrowing->arena, narrowing->rows.rows, path->count);
    const struct panel by_row = take_panel(narrowing->arena, narrowing->rows.cols, path->count);
    TRY(moose__arena_status(narrowing->arena));
    for (size_t l = 0; l < path->count; l++) {
        memcpy(column(&slopes, l), narrow + l * (span + intercept) + intercept,
               span * sizeof *narrow);
    }
    if (narrowing->map.data != NULL) {
        moose__multiply(&narrowing->map, &slopes, &by_row);
        moose__blas_multiply(&narrowing->rows, &by_row, &slopes);
    } else {
        moose__apply_q(&narrowing->qr, false, &slopes);
    }
    for (size_t l = 0; l < path->count; l++) {
        double *coefficients = path->coefficients + l * path->size;
        double at_means = 0;
#pragma omp simd reduction(+ : at_means)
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
    TRY(gather_rows(narrowing, count, moose__job_part(job, 0, 0.2)));
    narrowing->span = count - options.intercept;
    narrowing->design = take_panel(narrowing->arena, count, narrowing->span);
    double *narrow = TAKE(narrowing->arena, double, (path->count * count));
    TRY(factor_gram(narrowing, moose__job_part(job, 0.2, 0.3)));
    if (narrowing->map.data == NULL) {
        TRY(reflect(narrowing, path->count, moose__job_part(job, 0.3, 0.7)));
    }
    const struct panel *design = &narrowing->design;
    const struct sample sample = {
        &(moose_matrix){design->data, count, narrowing->span, 1, (ptrdiff_t)design->stride},
        &(moose_vector){narrowing->y, count, 1}, &(moose_vector){narrowing->weights, count, 1},
        NULL, count};
    options.standardise = false;
    job = moose__job_part(job, 0.7, 1);
    job.options = &options;
    TRY(moose__fill_ridge_path(path, &sample, automatic, job, narrow));
    for (size_t l = 0; l < path->count; l++) {
        path->flags |= path->penalties[l] == 0 ? MOOSE_FLAG_DEPENDENT_COLUMNS : 0U;
    }
    return widen_coefficients(narrowing, path, narrow, options.intercept);
}

moose_status moose__fill_wide_ridge_path(moose_ridge_path *path, const struct sample *sample,
                                         size_t observations, bool automatic, struct job job)
{
    moose_matrix none; /* x is checked only if its sums are not finite */
    const struct sample outcomes = without_predictors(*sample, &none);
    TRY(moose__check_values(&outcomes, 0, sample->count));
    path->flags |= observations < sample->count ? MOOSE_FLAG_ZERO_WEIGHTS : 0U;
    SCRATCH(scratch);
    struct narrowing narrowing = {.arena = scratch, .sample = sample, .options = job.options};
    return fill_narrowed(&narrowing, path, observations, automatic, job);
}
