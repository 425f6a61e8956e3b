/* R is Cholesky's factor of X X' where little cancels in that, which is several times faster, and
 * otherwise Householder's. Only the latter needs a copy of X'. */
#include "linear/wide/rotation.h"

#include "assessment/extent.h"
#include "base/memory.h"
#include "base/watch.h"
#include "kernels/vectorised.h"
#include "linalg/cholesky.h"

#include <float.h>
#include <string.h>

/* What a reflection leaves of a repeated row, relative to the columns that it came from. */
static const double LEAST_PIVOT = 1e-13;

/* Cholesky's factor loses this ratio of the squares that cancel to the square that is left, which
 * still leaves eleven digits. A square below the other limit may have lost some to underflow. */
static const double MAX_AMPLIFICATION = 1e5;
static const double LEAST_SQUARE = 1e-250;

/* With fewer in X X', no pass takes a millisecond, or repays a second thread's fresh memory. */
static const double LEAST_SHARED_PRODUCTS[ISA_COUNT] = {5e6, 1.5e7, 5e7};

size_t moose__count_rows(const struct sample *sample, size_t limit)
{
    size_t count = 0;
    for (size_t i = 0; i < sample->count && count < limit; i++) {
        count += weight_at(sample->weights, i) > 0;
    }
    return count;
}

moose_status moose__check_outcomes(const struct sample *sample, size_t count)
{
    moose_matrix none;
    const struct sample outcomes = without_predictors(*sample, &none);
    TRY(moose__check_values(&outcomes, 0, sample->count));
    return count > 0 ? MOOSE_OK : FAIL_NO_WEIGHT();
}

moose_status moose__check_wide_values(const struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        TRY(moose__check_values(sample, i, 1));
        TRY(CARRY_ON(sample->x->cols));
    }
    return MOOSE_OK;
}

struct job moose__rotating_job(struct job job, size_t count, size_t columns, moose_options *room)
{
    const double products = (double)count * (double)count * (double)columns;
    return products < LEAST_SHARED_PRODUCTS[moose__kernels()->isa] ? on_one_thread(job, room) : job;
}

/* The Gram sweep's spare columns. */
enum {
    LARGEST,
    SPREADS,
    STRIP_COLUMNS
};

struct strip {
    const struct rotation *rotation;
    struct panel rows;
    struct scaling scaling;
    double *largest, *spreads;
};

/* Each column's mean, and its greatest distance from the origin. */
VECTORISED(find_means, const struct strip *, given)
{
    const struct strip s = *given;
    const bool intercept = s.rotation->options->intercept;
    const size_t rows = padded(s.rows.rows);
    double *origins = s.scaling.origins;
    double *means = s.scaling.means;
    for (size_t j = 0; j < rows; j++) {
        origins[j] = intercept ? s.rows.data[j] : 0;
        s.largest[j] = DBL_MIN;
    }
    for (size_t p = 0; p < s.rows.cols; p++) {
        const double share = intercept ? s.rotation->shares[p] : 0;
        const double *row = column(&s.rows, p);
#pragma omp simd
        for (size_t j = 0; j < rows; j++) {
            means[j] += share * (row[j] - origins[j]);
            s.largest[j] = at_least(s.largest[j], fabs(row[j] - origins[j]));
        }
    }
}

/* Its root mean square about that mean. */
VECTORISED(find_spreads, const struct strip *, given)
{
    const struct strip s = *given;
    const size_t rows = padded(s.rows.rows);
    double *units = s.scaling.units;
    for (size_t j = 0; j < rows; j++) {
        units[j] = 1 / s.largest[j];
        s.spreads[j] = 0;
    }
    for (size_t p = 0; p < s.rows.cols; p++) {
        const double share = s.rotation->shares[p];
        const double *row = column(&s.rows, p);
#pragma omp simd
        for (size_t j = 0; j < rows; j++) {
            const double relative = (row[j] - s.scaling.origins[j] - s.scaling.means[j]) * units[j];
            s.spreads[j] += share * relative * relative;
        }
    }
    for (size_t j = 0; j < rows; j++) {
        s.spreads[j] = sqrt(s.spreads[j]) / units[j];
    }
}

static moose_status measure_strip(const struct rotation *rotation, const struct reader *reader)
{
    const struct strip s = {rotation, predictors_of(reader),
                            scaling_from(&rotation->scaling, reader->first),
                            column(&reader->spare, LARGEST), column(&reader->spare, SPREADS)};
    find_means(&s);
    const bool standardise = rotation->options->standardise;
    const double *spreads = standardise ? s.spreads : s.largest;
    if (standardise) {
        find_spreads(&s);
    }
    for (size_t j = 0; j < s.rows.rows; j++) {
        if (!isfinite(s.scaling.means[j] + spreads[j] * (double)rotation->transposed.rows)) {
            TRY(moose__check_values(rotation->sample, 0, rotation->sample->count));
            return FAIL(MOOSE_ERROR_RANGE, "column %zu's range is beyond a double; rescale it",
                        reader->first + j);
        }
        const bool constant =
            spreads[j] <= DBL_MIN + ROUNDING * fabs(s.scaling.origins[j] + s.scaling.means[j]);
        s.scaling.units[j] = constant ? 0 : 1 / (standardise ? spreads[j] : 1);
    }
    if (rotation->bounds != NULL) {
        moose__bounds_across(&s.rows, rotation->bounds + reader->first);
    }
    return MOOSE_OK;
}

/* Scales the reader's panel into the copy, and adds it to X X' from there. */
static void add_copied_gram(const struct rotation *rotation, const struct reader *reader,
                            const struct panel *gram)
{
    struct panel left = predictors_of(reader);
    for (size_t first = reader->first; left.rows > 0;) {
        struct panel copy = strip_at(&rotation->copy, first);
        copy.rows = min_size(copy.rows, left.rows);
        copy.ahead = left.ahead;
        copy.on_blas = left.on_blas;
        for (size_t p = copy.cols; p % COLUMN_GROUP != 0; p++) {
            memset(column(&copy, p), 0, padded(copy.rows) * sizeof(double));
        }
        moose__scale_strip(&rotation->scaling, first, &left, &copy);
        moose__add_gram(&copy, gram);
        first += copy.rows;
        left.data += copy.rows;
        left.rows -= copy.rows;
    }
}

/* Measures the columns, and sums X X'. */
static moose_status add_gram(void *context, struct reader *reader, void *sums)
{
    const struct rotation *rotation = context;
    const struct panel gram = panel_over(sums, rotation->count, rotation->count);
    while (moose__read(reader, NULL)) {
        TRY(measure_strip(rotation, reader));
        const struct panel strip = predictors_of(reader);
        if (rotation->copy.data != NULL) {
            add_copied_gram(rotation, reader, &gram);
        } else {
            moose__scale_strip(&rotation->scaling, reader->first, &strip, &strip);
            moose__add_gram(&strip, &gram);
        }
    }
    return MOOSE_OK;
}

static moose_status copy_strips(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct rotation *rotation = context;
    while (moose__read(reader, NULL)) {
        const struct panel strip = predictors_of(reader);
        const struct panel *all = &rotation->qr.factors;
        moose__scale_strip(&rotation->scaling, reader->first, &strip,
                           PANEL(all->data + reader->first, strip.rows, strip.cols, all->stride));
    }
    return MOOSE_OK;
}

moose_status moose__sweep_strips(struct job job, const struct rotation *rotation,
                                 struct sweep sweep)
{
    sweep.sample = &(struct sample){.x = &rotation->transposed, .count = rotation->transposed.rows};
    sweep.layout = &rotation->layout;
    return moose__sweep(job, &sweep);
}

/* Copies x only if some of its rows have weight 0. */
static moose_status gather_rows(struct rotation *rotation)
{
    const struct sample *sample = rotation->sample;
    const moose_matrix *x = sample->x;
    const size_t count = rotation->count;
    struct arena *arena = rotation->arena;
    double *copy = count < sample->count ? TAKE_UNSET(arena, double, count * x->cols) : NULL;
    rotation->y = TAKE(arena, double, count);
    rotation->weights = TAKE(arena, double, count);
    rotation->shares = TAKE(arena, double, count);
    TRY(moose__arena_status(arena));
    double total = 0;
    for (size_t i = 0, p = 0; i < sample->count; i++) {
        const double weight = weight_at(sample->weights, i);
        if (weight > 0) {
            for (size_t j = 0; copy != NULL && j < x->cols; j++) {
                copy[p * x->cols + j] = matrix_at(x, i, j);
            }
            rotation->y[p] = vector_at(sample->y, i);
            rotation->weights[p++] = weight;
            total += weight;
            TRY(CARRY_ON(copy ? x->cols : 0));
        }
    }
    for (size_t p = 0; p < count; p++) {
        rotation->shares[p] = rotation->weights[p] / total;
    }
    rotation->layout = layout_of(count, false);
    rotation->transposed =
        copy ? (moose_matrix){copy, x->cols, count, 1, (ptrdiff_t)x->cols} : transposed(x);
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
static moose_status factor_gram(struct job job, struct rotation *rotation)
{
    const size_t count = rotation->count;
    const struct panel gram = take_panel(rotation->arena, count, count);
    const struct panel map = take_panel(rotation->arena, count, count);
    double *wanted = TAKE(rotation->arena, double, count);
    TRY(moose__arena_status(rotation->arena));
    TRY(moose__sweep_strips(
        moose__job_part(job, 0, 0.9), rotation,
        (struct sweep){.products = 1,
                       .spare_columns = STRIP_COLUMNS,
                       .sums_bytes = panel_doubles(count, count) * sizeof(double),
                       .context = rotation,
                       .work = add_gram,
                       .total = gram.data}));
    for (size_t j = 0; j < rotation->design.cols; j++) {
        wanted[j] = 1;
    }
    size_t failed = 0;
    TRY(moose__sound_cholesky(moose__job_part(job, 0.9, 1), &gram,
                              &(struct pivot_rule){wanted, LEAST_SQUARE, 1 / MAX_AMPLIFICATION},
                              &map, &failed));
    if (failed == SIZE_MAX) {
        rotation->map = columns(&map, 0, rotation->design.cols);
        moose__mirror(&gram);
        moose__multiply(&gram, &rotation->map, &rotation->design);
    }
    return MOOSE_OK;
}

static moose_status reflect(struct job job, struct rotation *rotation)
{
    const struct pivoted_qr *qr = &rotation->qr;
    const size_t count = rotation->count;
    const size_t cols = rotation->transposed.rows;
    TRY(moose__check_memory((rotation->copy.data ? 3 : 1) * (double)count * (double)cols));
    const struct panel rows = rotation->qr.factors =
        panel_over(TAKE_UNSET(rotation->arena, double, panel_doubles(cols, count)), cols, count);
    TRY(moose__arena_status(rotation->arena));
    TRY(moose__sweep_strips(moose__job_part(job, 0, 0.1), rotation,
                            (struct sweep){.context = rotation, .work = copy_strips}));
    TRY(moose__pivoted_qr(&rows, rotation->most_columns, moose__job_part(job, 0.1, 1),
                          rotation->arena, &rotation->qr));
    rotation->design.cols = min_size(span_of(qr), rotation->design.cols);
    for (size_t c = 0; c < count; c++) {
        for (size_t d = 0; d <= c && d < rotation->design.cols; d++) {
            column(&rotation->design, d)[qr->column[c]] = column(&qr->factors, c)[d];
        }
    }
    return MOOSE_OK;
}

moose_status moose__rotate(struct job job, struct rotation *rotation)
{
    rotation->options = job.options;
    TRY(gather_rows(rotation));
    rotation->design =
        take_panel(rotation->arena, rotation->count, rotation->count - job.options->intercept);
    TRY(factor_gram(moose__job_part(job, 0, 0.6), rotation));
    return rotation->map.data ? MOOSE_OK : reflect(moose__job_part(job, 0.6, 1), rotation);
}
