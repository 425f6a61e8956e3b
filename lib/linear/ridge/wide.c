/* A ridge path with far more columns than rows. The coefficients lie in the span of the centred
 * rows, and rotating the columns changes neither the fit nor |b|. So with X' = Q R, the path of X
 * is that of R', which is square, and Q takes its coefficients back. R is Cholesky's factor of
 * X X' where little cancels in that, which is several times faster, and otherwise Householder's.
 * Only the latter needs a copy of X': the other passes sweep over it as a sample of its own. */
#include "linear/ridge/path.h"

#include "base/watch.h"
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

/* With fewer in X X', no pass takes a millisecond, or repays a second thread's fresh memory. */
static const double LEAST_SHARED_PRODUCTS = 5e7;

enum {
    PENALTY_GROUP =
        128 /* widened together, so that a thread's room does not grow with their number */
};

struct narrowing {
    struct arena *arena;
    const struct sample *sample;
    const moose_options *options;
    moose_matrix transposed; /* X', of the rows of positive weight */
    struct layout layout;    /* of a sweep over that */
    double *y, *weights;     /* of those rows */
    double *shares;          /* of their total weight */
    /* Of the columns. A mean is measured from an origin, and a constant column has unit 0. */
    double *origins, *means, *units;
    size_t span;         /* the columns of Q */
    struct panel design; /* R' */
    struct panel map;    /* Q is X' times this; no data if `qr` holds Q */
    struct pivoted_qr qr;
};

/* A sweep's spare columns. */
enum {
    LARGEST,
    SPREADS,
    STRIP_COLUMNS
};

/* A panel of X'. The arrays have an element for each of its rows. */
struct strip {
    const struct narrowing *narrowing;
    struct panel rows;
    double *origins, *means, *units, *largest, *spreads;
};

static struct strip strip_of(const struct narrowing *narrowing, const struct reader *reader)
{
    return (struct strip){narrowing,
                          predictors_of(reader),
                          narrowing->origins + reader->first,
                          narrowing->means + reader->first,
                          narrowing->units + reader->first,
                          column(&reader->spare, LARGEST),
                          column(&reader->spare, SPREADS)};
}

/* Each column's mean, and its root mean square about that. Differences from the origin, one of the
 * rows, are exact where an offset dwarfs the spread. */
VECTORISED(measure_strip, const struct strip *, given)
{
    const struct strip s = *given;
    const bool intercept = s.narrowing->options->intercept;
    for (size_t j = 0; j < s.rows.rows; j++) {
        s.origins[j] = intercept ? s.rows.data[j] : 0;
        s.means[j] = s.spreads[j] = 0;
        s.largest[j] = DBL_MIN;
    }
    for (size_t p = 0; p < s.rows.cols; p++) {
        const double share = intercept ? s.narrowing->shares[p] : 0;
        const double *row = column(&s.rows, p);
#pragma omp simd
        for (size_t j = 0; j < s.rows.rows; j++) {
            s.means[j] += share * (row[j] - s.origins[j]);
            s.largest[j] = at_least(s.largest[j], fabs(row[j] - s.origins[j]));
        }
    }
    for (size_t j = 0; j < s.rows.rows; j++) {
        s.units[j] = 1 / s.largest[j];
    }
    for (size_t p = 0; p < s.rows.cols; p++) {
        const double share = s.narrowing->shares[p];
        const double *row = column(&s.rows, p);
#pragma omp simd
        for (size_t j = 0; j < s.rows.rows; j++) {
            const double relative = (row[j] - s.origins[j] - s.means[j]) * s.units[j];
            s.spreads[j] += share * relative * relative;
        }
    }
    for (size_t j = 0; j < s.rows.rows; j++) {
        s.spreads[j] = sqrt(s.spreads[j]) / s.units[j];
    }
}

VECTORISED(scale_strip, const struct strip *, given)
{
    const struct strip s = *given;
    for (size_t p = 0; p < s.rows.cols; p++) {
        double *row = column(&s.rows, p);
#pragma omp simd
        for (size_t j = 0; j < s.rows.rows; j++) {
            row[j] = (row[j] - s.origins[j] - s.means[j]) * s.units[j];
        }
    }
}

/* Measures the columns, and sums X X'. */
static moose_status add_gram(void *context, struct reader *reader, void *sums)
{
    const struct narrowing *narrowing = context;
    const struct panel gram = panel_over(sums, narrowing->design.rows, narrowing->design.rows);
    while (moose__read(reader, NULL)) {
        const struct strip s = strip_of(narrowing, reader);
        measure_strip(&s);
        for (size_t j = 0; j < s.rows.rows; j++) {
            if (!isfinite(s.spreads[j] * (double)narrowing->transposed.rows)) {
                TRY(moose__check_values(narrowing->sample, 0, narrowing->sample->count));
                return FAIL(MOOSE_ERROR_RANGE, "column %zu's range is beyond a double; rescale it",
                            reader->first + j);
            }
            const bool constant = s.spreads[j] <= ROUNDING * fabs(s.origins[j] + s.means[j]);
            s.units[j] = constant ? 0 : 1 / (narrowing->options->standardise ? s.spreads[j] : 1);
        }
        scale_strip(&s);
        moose__add_gram(&s.rows, &gram);
    }
    return MOOSE_OK;
}

static moose_status copy_strips(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct narrowing *narrowing = context;
    while (moose__read(reader, NULL)) {
        const struct strip s = strip_of(narrowing, reader);
        scale_strip(&s);
        for (size_t p = 0; p < s.rows.cols; p++) {
            memcpy(column(&narrowing->qr.factors, p) + reader->first, column(&s.rows, p),
                   padded(s.rows.rows) * sizeof(double));
        }
    }
    return MOOSE_OK;
}

static moose_status sweep_columns(struct job job, const struct narrowing *narrowing,
                                  struct sweep sweep)
{
    sweep.sample =
        &(struct sample){.x = &narrowing->transposed, .count = narrowing->transposed.rows};
    sweep.layout = &narrowing->layout;
    sweep.spare_columns += STRIP_COLUMNS;
    return moose__sweep(job, &sweep);
}

/* Copies x only if some of its rows have weight 0. */
static moose_status gather_rows(struct narrowing *narrowing, size_t count)
{
    const struct sample *sample = narrowing->sample;
    const moose_matrix *x = sample->x;
    struct arena *arena = narrowing->arena;
    double *copy = count < sample->count ? TAKE_UNSET(arena, double, count * x->cols) : NULL;
    narrowing->y = TAKE(arena, double, count);
    narrowing->weights = TAKE(arena, double, count);
    narrowing->shares = TAKE(arena, double, count);
    narrowing->origins = TAKE_UNSET(arena, double, x->cols);
    narrowing->means = TAKE_UNSET(arena, double, x->cols);
    narrowing->units = TAKE_UNSET(arena, double, x->cols);
    TRY(moose__arena_status(arena));
    double total = 0;
    for (size_t i = 0, p = 0; i < sample->count; i++) {
        const double weight = weight_at(sample->weights, i);
        if (weight > 0) {
            for (size_t j = 0; copy != NULL && j < x->cols; j++) {
                copy[p * x->cols + j] = matrix_at(x, i, j);
            }
            narrowing->y[p] = vector_at(sample->y, i);
            narrowing->weights[p++] = weight;
            total += weight;
            (void)moose__carry_on(copy ? FLOPS_PER_STEP * (double)x->cols : 0);
        }
    }
    for (size_t p = 0; p < count; p++) {
        narrowing->shares[p] = narrowing->weights[p] / total;
    }
    narrowing->layout = layout_of(count, false);
    narrowing->transposed =
        copy ? (moose_matrix){copy, x->cols, count, 1, (ptrdiff_t)x->cols}
             : (moose_matrix){x->data, x->cols, count, x->col_stride, x->row_stride};
    return MOOSE_OK;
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
    const size_t count = narrowing->design.rows;
    const struct panel gram = take_panel(narrowing->arena, count, count);
    const struct panel map = take_panel(narrowing->arena, count, count);
    double *wanted = TAKE(narrowing->arena, double, count);
    TRY(moose__arena_status(narrowing->arena));
    TRY(sweep_columns(moose__job_part(job, 0, 0.9), narrowing,
                      (struct sweep){.products = 1,
                                     .sums_bytes = panel_doubles(count, count) * sizeof(double),
                                     .context = narrowing,
                                     .work = add_gram,
                                     .total = gram.data}));
    for (size_t j = 0; j < narrowing->span; j++) {
        wanted[j] = 1;
    }
    size_t failed = 0;
    TRY(moose__sound_cholesky(moose__job_part(job, 0.9, 1), &gram,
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
    const size_t count = narrowing->design.rows;
    const struct panel rows = narrowing->qr.factors = panel_over(
        TAKE_UNSET(narrowing->arena, double, panel_doubles(narrowing->transposed.rows, count)),
        narrowing->transposed.rows, count);
    TRY(moose__arena_status(narrowing->arena));
    TRY(sweep_columns(moose__job_part(job, 0, 0.1), narrowing,
                      (struct sweep){.context = narrowing, .work = copy_strips}));
    TRY(moose__pivoted_qr(&rows, penalties, moose__job_part(job, 0.1, 1), narrowing->arena,
                          &narrowing->qr));
    narrowing->span = min_size(span_of(qr), narrowing->span);
    for (size_t c = 0; c < count; c++) {
        for (size_t d = 0; d <= c && d < narrowing->span; d++) {
            column(&narrowing->design, d)[qr->column[c]] = column(&qr->factors, c)[d];
        }
    }
    return MOOSE_OK;
}

struct widening {
    const struct narrowing *narrowing;
    moose_ridge_path *path;
    struct panel by_row; /* the slopes are X' times this */
};

/* Stores the slopes of the columns from `first` on, in their own units, and adds their part of each
 * prediction at the means. */
static void store_slopes(const struct widening *widening, const struct panel *slopes, size_t first,
                         size_t first_penalty, double *at_means)
{
    const struct narrowing *narrowing = widening->narrowing;
    const moose_ridge_path *path = widening->path;
    const double *units = narrowing->units + first;
    const double *origins = narrowing->origins + first;
    const double *means = narrowing->means + first;
    for (size_t l = 0; l < slopes->cols; l++) {
        const double *from = column(slopes, l);
        double *to = path->coefficients + (first_penalty + l) * path->size +
                     narrowing->options->intercept + first;
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < slopes->rows; j++) {
            to[j] = from[j] * units[j];
            sum += to[j] * (origins[j] + means[j]);
        }
        at_means[first_penalty + l] += sum;
    }
}

static moose_status widen_strips(void *context, struct reader *reader, void *sums)
{
    const struct widening *widening = context;
    while (moose__read(reader, NULL)) {
        const struct strip s = strip_of(widening->narrowing, reader);
        scale_strip(&s);
        for (size_t l = 0; l < widening->by_row.cols; l += PENALTY_GROUP) {
            const size_t width = min_size(PENALTY_GROUP, widening->by_row.cols - l);
            const struct panel by_row = columns(&widening->by_row, l, width);
            const struct panel slopes = columns(&reader->spare, 0, width);
            moose__multiply(&s.rows, &by_row, &slopes);
            store_slopes(widening, &slopes, reader->first, l, sums);
        }
    }
    return MOOSE_OK;
}

static moose_status widen_coefficients(struct job job, const struct narrowing *narrowing,
                                       moose_ridge_path *path, const double *narrow)
{
    const bool intercept = narrowing->options->intercept;
    const bool mapped = narrowing->map.data != NULL;
    const size_t span = narrowing->span;
    const size_t count = narrowing->design.rows;
    const struct panel slopes =
        take_panel(narrowing->arena, mapped ? span : narrowing->transposed.rows, path->count);
    struct widening widening = {narrowing, path, take_panel(narrowing->arena, count, path->count)};
    double *at_means = TAKE(narrowing->arena, double, padded(path->count));
    TRY(moose__arena_status(narrowing->arena));
    for (size_t l = 0; l < path->count; l++) {
        memcpy(column(&slopes, l), narrow + l * (span + intercept) + intercept,
               span * sizeof *narrow);
    }
    if (mapped) {
        moose__multiply(&narrowing->map, &slopes, &widening.by_row);
        TRY(sweep_columns(job, narrowing,
                          (struct sweep){.spare_columns = min_size(PENALTY_GROUP, path->count),
                                         .products = 2 * (double)path->count / (double)count,
                                         .sums_bytes = padded(path->count) * sizeof(double),
                                         .context = &widening,
                                         .work = widen_strips,
                                         .total = at_means}));
    } else {
        TRY(moose__apply_q(job, &narrowing->qr, false, &slopes));
        store_slopes(&widening, &slopes, 0, 0, at_means);
    }
    for (size_t l = 0; l < path->count && intercept; l++) {
        path->coefficients[l * path->size] = narrow[l * (span + 1)] - at_means[l];
    }
    return moose__report(job, 1);
}

static moose_status fill_narrowed(struct narrowing *narrowing, moose_ridge_path *path, size_t count,
                                  bool automatic, struct job job)
{
    moose_options options = *job.options;
    const double products = (double)count * (double)count * (double)narrowing->sample->x->cols;
    options.threads = products < LEAST_SHARED_PRODUCTS ? 1 : options.threads;
    job.options = &options;
    TRY(gather_rows(narrowing, count));
    narrowing->span = count - options.intercept;
    narrowing->design = take_panel(narrowing->arena, count, narrowing->span);
    double *narrow = TAKE(narrowing->arena, double, (path->count * count));
    TRY(factor_gram(narrowing, moose__job_part(job, 0, 0.3)));
    if (narrowing->map.data == NULL) {
        TRY(reflect(narrowing, path->count, moose__job_part(job, 0.3, 0.5)));
    }
    const struct panel *design = &narrowing->design;
    const struct sample sample = {
        &(moose_matrix){design->data, count, narrowing->span, 1, (ptrdiff_t)design->stride},
        &(moose_vector){narrowing->y, count, 1}, &(moose_vector){narrowing->weights, count, 1},
        NULL, count};
    options.standardise = false;
    TRY(moose__fill_ridge_path(path, &sample, automatic, moose__job_part(job, 0.5, 0.8), narrow));
    for (size_t l = 0; l < path->count; l++) {
        path->flags |= path->penalties[l] == 0 ? MOOSE_FLAG_DEPENDENT_COLUMNS : 0U;
    }
    return widen_coefficients(moose__job_part(job, 0.8, 1), narrowing, path, narrow);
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
