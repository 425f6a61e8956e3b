/* From per-row errors to mergeable sums. */
#include "assessment/projection.h"

#include "kernels/vectorised.h"
#include "linear/model.h"

#include <float.h>
#include <string.h>

moose_projection *moose__projection_new(const struct summary *summary, uint32_t summary_flags,
                                        moose_estimator estimator, size_t size, size_t rows)
{
    moose_projection *projection = moose__new_handle(sizeof *projection);
    if (projection == NULL) {
        return NULL;
    }
    struct arena *arena = &projection->arena;
    projection->estimator = estimator;
    projection->summary = *summary;
    projection->summary_flags = summary_flags;
    projection->size = size;
    projection->rows = rows;
    projection->totals = moose__take_zeroed(arena, projection_doubles(projection), sizeof(double));
    if (rows > 0) {
        struct projected_rows *a = &projection->arrays;
        double **arrays[] = {&a->predictions, &a->leverage, &a->noise, &a->estimation};
        moose__take_row_arrays(arena, rows, 4, arrays);
        a->extrapolated = TAKE_UNSET(arena, bool, padded(rows));
    }
    if (arena->failed) {
        moose__arena_free(arena);
        return NULL;
    }
    projection->z_sum = (double *)(projection->totals + 1);
    projection->z_image = projection->z_sum + padded(size);
    return projection;
}

void moose_projection_free(moose_projection *projection)
{
    if (projection != NULL) {
        moose__arena_free(&projection->arena);
    }
}

struct summing {
    const moose_projection *projection;
    const struct reader *reader;
    const double *total;
    double *marks;
    struct projection_totals *totals;
};

VECTORISED(add_rows, const struct summing *, summing)
{
    const struct summary *summary = &summing->projection->summary;
    const struct projected_rows *arrays = &summing->projection->arrays;
    const size_t first = summing->reader->first;
    const size_t rows = padded(summing->reader->values.rows);
    const double *weight = summing->reader->weight;
    const double *predictions = arrays->predictions + first;
    const double *leverages = arrays->leverage + first;
    const double *noises = arrays->noise + first;
    const double *estimations = arrays->estimation + first;
    const double *totals = summing->total ? summing->total : weight;
    const double mean = summary->mean;
    const double limit = extrapolating_leverage(summary);
    double *marks = summing->marks;
    const double relative = summary->tss > 0 ? summary->count / summary->tss : 1;

    double count = 0, total_weight = 0, noise = 0, estimation = 0, signal = 0, total = 0;
    double leverage = 0, squares = 0, negative = 0, inestimable = 0, extrapolated = 0, gaps = 0;
#pragma omp simd reduction(+ : count, total_weight, noise, estimation, signal, total, leverage,     \
                           squares, negative, inestimable, extrapolated, gaps)
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double gap = predictions[i] - mean;
        const bool used = (w > 0) & (fabs(gap) <= DBL_MAX);
        const double row_noise = w * noises[i];
        const double row_estimation = w * estimations[i];
        const double row_total = w * totals[i];
        const double h = leverages[i];
        const double share = (row_noise + row_estimation) * relative;
        const double mark = (used & ((marks[i] > 0) | (h > w * limit))) ? 1 : 0;

        count += used ? 1 : 0;
        total_weight += used ? w : 0;
        gaps += used ? w * gap : 0;
        noise += used ? row_noise : 0;
        estimation += used ? row_estimation : 0;
        signal += used ? w * gap * gap : 0;
        total += used ? row_total : 0;
        leverage += used ? h : 0;
        squares += used ? share * share : 0;
        negative += (used & (share < 0)) ? 1 : 0;
        inestimable += ((w > 0) & !used) ? 1 : 0;
        extrapolated += mark;
        marks[i] = mark;
    }
    memset(arrays->extrapolated + first, 0, rows);
    for (size_t i = 0; extrapolated > 0 && i < rows; i++) {
        arrays->extrapolated[first + i] = marks[i] > 0;
    }
    struct projection_totals *sums = summing->totals;
    sums->count += count;
    sums->total_weight += total_weight;
    sums->noise += noise;
    sums->estimation += estimation;
    sums->signal += signal;
    sums->total += summing->total ? total : 0;
    sums->leverage += leverage;
    sums->squares += squares;
    sums->negative += negative;
    sums->inestimable += inestimable;
    sums->extrapolated += extrapolated;
    sums->uncounted += (double)summing->reader->values.rows - count - inestimable;
    sums->gap += gaps;
}

void moose__add_projected_rows(const moose_projection *projection, const struct reader *reader,
                               const double *total, double *marks, struct projection_totals *totals)
{
    add_rows(&(struct summing){projection, reader, total, marks, totals});
}

bool moose__totals_are_finite(const moose_projection *projection,
                              const struct projection_totals *totals)
{
    const double errors = totals->noise + totals->estimation + totals->total + totals->squares;
    return isfinite(totals->total_weight + totals->signal + totals->leverage) &&
           (isfinite(errors) || isnan(projection->summary.variance));
}

struct bounded {
    const moose_projection *projection;
    const struct range *bounds;
};

static moose_status sum_block(void *context, struct reader *reader, void *sums)
{
    const struct bounded *bounded = context;
    while (moose__read(reader, NULL)) {
        const struct panel x = predictors_of(reader);
        moose__mark_outside(&x, bounded->bounds, reader->spare.data);
        moose__add_projected_rows(bounded->projection, reader, NULL, reader->spare.data, sums);
    }
    return moose__totals_are_finite(bounded->projection, sums) ? MOOSE_OK
                                                               : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    moose__add_array(sums, sizeof(struct projection_totals) / sizeof(double),
                     (double *)((struct bounded *)context)->projection->totals);
}

moose_status moose__sum_projection(struct job job, moose_projection *projection,
                                   const struct sample *sample, const struct range *bounds)
{
    const struct projected_rows *a = &projection->arrays;
    for (size_t i = projection->rows; i < padded(projection->rows); i++) {
        a->predictions[i] = a->leverage[i] = a->noise[i] = a->estimation[i] = 0;
    }
    const moose_matrix none = {.rows = projection->rows};
    struct sample rows = *sample;
    rows.x = bounds ? sample->x : &none;
    const struct layout layout = layout_of(rows.x->cols, true);
    struct sweep sweep = {.sample = &rows,
                          .layout = &layout,
                          .spare_columns = 1,
                          .sums_bytes = sizeof(struct projection_totals),
                          .context = &(struct bounded){projection, bounds},
                          .work = sum_block,
                          .merge = merge_block};
    TRY(moose__sweep(job, &sweep));
    return sweep.tally.counted > 0 ? MOOSE_OK : FAIL_NO_WEIGHT();
}

/* The sums of a projection, without its rows; or NULL if memory is short. */
static moose_projection *copy_sums(const moose_projection *projection)
{
    moose_projection *copy = moose__projection_new(&projection->summary, projection->summary_flags,
                                                   projection->estimator, projection->size, 0);
    if (copy != NULL) {
        memcpy(copy->totals, projection->totals, projection_doubles(copy) * sizeof(double));
    }
    return copy;
}

moose_status moose_projection_partial(const moose_projection *projection,
                                      moose_projection **partial)
{
    CLEAR_OUTPUT(partial);
    REQUIRE(projection);
    *partial = copy_sums(projection);
    if (*partial == NULL) {
        return FAIL_MEMORY();
    }
    (*partial)->totals->inestimable = 0;
    return MOOSE_OK;
}

moose_status moose_projection_merge(const moose_projection *first, const moose_projection *second,
                                    moose_projection **merged)
{
    CLEAR_OUTPUT(merged);
    REQUIRE(first);
    REQUIRE(second);
    if (first->estimator != second->estimator) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the projections come from different estimators");
    }
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): one model gives the same bits */
    if (memcmp(&first->summary, &second->summary, sizeof first->summary) != 0 ||
        first->size != second->size) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the projections come from different models");
    }
    moose_projection *sum = copy_sums(first);
    if (sum == NULL) {
        return FAIL_MEMORY();
    }
    moose__add_array((const double *)second->totals, projection_doubles(sum),
                     (double *)sum->totals);
    if (!moose__totals_are_finite(sum, sum->totals)) {
        moose_projection_free(sum);
        return FAIL(MOOSE_ERROR_RANGE, "the merged sums are beyond a double; rescale y");
    }
    *merged = sum;
    return MOOSE_OK;
}
