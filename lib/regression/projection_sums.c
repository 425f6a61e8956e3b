/* From per-row errors to mergeable sums. */
#include "regression/projection.h"

#include "numeric/vectorised.h"
#include "regression/model.h"

#include <float.h>
#include <string.h>

/* A training row, seen again as a test row, must not exceed its own leverage by rounding. */
static const double LEVERAGE_MARGIN = 1 + 1e-9;

moose_projection *moose__projection_new(const struct training *training, uint32_t training_flags,
                                        moose_estimator estimator, size_t size, size_t rows)
{
    moose_projection *projection = moose__new_handle(sizeof *projection);
    if (projection == NULL) {
        return NULL;
    }
    struct arena *arena = &projection->arena;
    projection->estimator = estimator;
    projection->training = *training;
    projection->training_flags = training_flags;
    projection->size = size;
    projection->rows = rows;
    projection->totals = moose__take_zeroed(arena, projection_doubles(projection), sizeof(double));
    if (rows > 0) {
        struct projected_rows *a = &projection->arrays;
        double **arrays[] = {&a->predictions, &a->leverage, &a->noise, &a->estimation};
        moose__take_row_arrays(arena, rows, 4, arrays);
    }
    if (arena->failed) {
        moose__arena_free(arena);
        return NULL;
    }
    start_sums(projection->totals);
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
    struct projection_totals *totals;
};

VECTORISED(add_rows, const struct summing *, summing)
{
    const struct training *training = &summing->projection->training;
    const struct projected_rows *arrays = &summing->projection->arrays;
    const size_t first = summing->reader->first;
    const size_t rows = padded(summing->reader->values.rows);
    const double *weight = summing->reader->weight;
    const double *predictions = arrays->predictions + first;
    const double *leverages = arrays->leverage + first;
    const double *noises = arrays->noise + first;
    const double *estimations = arrays->estimation + first;
    const double *totals = summing->total ? summing->total : weight;
    const double mean = training->mean;
    const double limit = training->max_leverage * LEVERAGE_MARGIN;
    const double relative = training->tss > 0 ? training->count / training->tss : 1;

    double count = 0, total_weight = 0, noise = 0, estimation = 0, signal = 0, total = 0;
    double leverage = 0, squares = 0, negative = 0, inestimable = 0, extrapolated = 0;
#pragma omp simd reduction(+ : count, total_weight, noise, estimation, signal, total, leverage,     \
                           squares, negative, inestimable, extrapolated)
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double gap = predictions[i] - mean;
        const bool used = (w > 0) & (fabs(gap) <= DBL_MAX);
        const double row_noise = w * noises[i];
        const double row_estimation = w * estimations[i];
        const double row_total = w * totals[i];
        const double h = leverages[i];
        const double share = (row_noise + row_estimation) * relative;

        count += w > 0 ? 1 : 0;
        total_weight += w;
        noise += used ? row_noise : 0;
        estimation += used ? row_estimation : 0;
        signal += used ? w * gap * gap : 0;
        total += used ? row_total : 0;
        leverage += used ? h : 0;
        squares += used ? share * share : 0;
        negative += (used & (share < 0)) ? 1 : 0;
        inestimable += ((w > 0) & !used) ? 1 : 0;
        extrapolated += (used & (h > limit)) ? 1 : 0;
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
    sums->uncounted += (double)summing->reader->values.rows - count;
}

void moose__add_projected_rows(const moose_projection *projection, const struct reader *reader,
                               const double *total, struct projection_totals *totals)
{
    add_rows(&(struct summing){projection, reader, total, totals});
    moose__kernels()->widen(reader->weight, reader->weight,
                            reader->sample.weights ? reader->values.rows : 1, &totals->weights);
}

bool moose__totals_are_finite(const moose_projection *projection,
                              const struct projection_totals *totals)
{
    const double errors = totals->noise + totals->estimation + totals->total + totals->squares;
    return isfinite(totals->total_weight + totals->signal + totals->leverage) &&
           (isfinite(errors) || isnan(projection->training.variance));
}

static moose_status sum_block(void *context, struct reader *reader, void *sums)
{
    start_sums(sums);
    while (moose__read(reader, NULL)) {
        moose__add_projected_rows(context, reader, NULL, sums);
    }
    return moose__totals_are_finite(context, sums) ? MOOSE_OK : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    merge_sums(sums, sizeof(struct projection_totals) / sizeof(double),
               ((moose_projection *)context)->totals);
}

moose_status moose__sum_projection(struct job job, moose_projection *projection,
                                   const moose_vector *weights)
{
    const struct projected_rows *a = &projection->arrays;
    for (size_t i = projection->rows; i < padded(projection->rows); i++) {
        a->predictions[i] = a->leverage[i] = a->noise[i] = a->estimation[i] = 0;
    }
    const struct layout layout = layout_of(0, true);
    const moose_matrix none = {.rows = projection->rows};
    struct sweep sweep = {
        .sample = &(struct sample){.x = &none, .weights = weights, .count = projection->rows},
        .layout = &layout,
        .sums_bytes = sizeof(struct projection_totals),
        .context = projection,
        .work = sum_block,
        .merge = merge_block};
    TRY(moose__sweep(job, &sweep));
    return sweep.tally.counted > 0 ? MOOSE_OK : FAIL_NO_WEIGHT();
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
    if (memcmp(&first->training, &second->training, sizeof first->training) != 0 ||
        first->size != second->size) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the projections come from different models");
    }
    moose_projection *sum = moose__projection_new(&first->training, first->training_flags,
                                                  first->estimator, first->size, 0);
    if (sum == NULL) {
        return FAIL_MEMORY();
    }
    merge_sums(first->totals, projection_doubles(sum), sum->totals);
    merge_sums(second->totals, projection_doubles(sum), sum->totals);
    if (!moose__totals_are_finite(sum, sum->totals)) {
        moose_projection_free(sum);
        return FAIL(MOOSE_ERROR_RANGE, "the merged sums are beyond a double; rescale y");
    }
    *merged = sum;
    return MOOSE_OK;
}
