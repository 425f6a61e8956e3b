/* Jackknife+ (Barber, Candès, Ramdas and Tibshirani 2021).
 *
 * Without training row i, the prediction for test row j moves by -H_ji r_i, where r_i is row i's
 * leave-one-out residual. The interval's ends are order statistics over i of that prediction plus
 * and minus |r_i|, so a few rows of the hat matrix at a time are all that is needed. */
#include <moose/jackknife.h>

#include "kernels/vectorised.h"
#include "linalg/gsl.h"
#include "linear/new_rows.h"
#include "linear/predict.h"
#include "linear/same_rows.h"

#include <float.h>

enum {
    /* Rows of the hat matrix in hand: as many as fit in this many doubles, within these limits. */
    BATCH_DOUBLES = 1 << 22,
    LEAST_BATCH = 4,
    MOST_BATCH = 256
};

struct bounding {
    const moose_fit *fit;
    const moose_vector *test_weights;
    /* A row of weight 0, or of leverage 1, has no r, and takes no part. */
    double *errors; /* r, or 0 */
    double *sizes;  /* sqrt(w) |r|, or infinity */
    size_t rank;    /* of the wanted order statistic, from 0 */
    double size_at_rank;
    size_t first; /* the batch's first test row */
    double *hat;
    double *lower, *upper; /* upper holds the predictions at first */
};

struct shifting {
    const double *hat, *errors;
    size_t rows;
    double *shifts;
};

VECTORISED(find_shifts, const struct shifting *, shifting)
{
    const struct shifting s = *shifting;
#pragma omp simd
    for (size_t i = 0; i < s.rows; i++) {
        s.shifts[i] = s.hat[i] * s.errors[i];
    }
}

/* Sets the order statistics of size / root + shift, and of size / root - shift. Each lies within
 * `reach` of that of the sizes alone, so a row whose size is twice as far cannot change it.
 * Overwrites the shifts and `band`. */
static void order_statistics(const struct bounding *b, double *shifts, double root, double reach,
                             double *band, double statistics[2])
{
    const double low = b->size_at_rank - 2 * reach * root;
    const double high = b->size_at_rank + 2 * reach * root;
    size_t below = 0;
    size_t inside = 0;
    for (size_t i = 0; i < b->fit->rows; i++) {
        const double size = b->sizes[i];
        below += size < low;
        if ((size >= low) & (size <= high)) {
            band[inside] = size / root - shifts[i];
            shifts[inside++] = size / root + shifts[i];
        }
    }
    statistics[0] = moose__select(shifts, inside, b->rank - below);
    statistics[1] = moose__select(band, inside, b->rank - below);
}

/* `hat` is the test row's, and is overwritten. `shifts` is padded and aligned. */
static moose_status bound_row(const struct bounding *b, size_t j, double *hat, double *shifts)
{
    const size_t rows = b->fit->rows;
    const double prediction = b->upper[j];
    const double root = sqrt(weight_at(b->test_weights, j));
    const bool defined = root > 0 && !isnan(prediction) && !isnan(b->size_at_rank);
    if (!defined || isinf(b->size_at_rank)) {
        b->upper[j] = defined ? INFINITY : NAN;
        b->lower[j] = -b->upper[j];
        return MOOSE_OK;
    }
    struct range range = {0, 0};
    find_shifts(&(struct shifting){hat, b->errors, rows, shifts});
    moose__kernels()->widen(shifts, shifts, rows, &range);
    const double reach = fmax(range.greatest, -range.least);
    if (!moose__all_finite(shifts, rows) ||
        !isfinite(fabs(prediction) + b->size_at_rank / root + 3 * reach * fmax(root, 1))) {
        return FAIL(MOOSE_ERROR_RANGE, "the interval of test row %zu is beyond a double", j);
    }
    double statistics[2];
    order_statistics(b, shifts, root, reach, hat, statistics);
    b->lower[j] = prediction - statistics[0];
    b->upper[j] = prediction + statistics[1];
    return MOOSE_OK;
}

static moose_status bound_block(void *context, const struct block *block)
{
    const struct bounding *b = context;
    for (size_t j = block->first; j < block->first + block->count; j++) {
        TRY(bound_row(b, b->first + j, b->hat + j * b->fit->rows, block->scratch));
    }
    return MOOSE_OK;
}

/* The size at the rank is infinite if there are too few rows, and NaN if none can be left out. */
static void measure_sizes(struct bounding *b, const moose_vector *weights, double level)
{
    const double count = b->fit->model.summary.partial_rows;
    for (size_t i = 0; i < b->fit->rows; i++) {
        const double w = weight_at(weights, i);
        const bool used = w > 0 && !isnan(b->fit->results.loo_residuals[i]);
        b->errors[i] = used ? b->fit->results.loo_residuals[i] : 0;
        b->hat[i] = b->sizes[i] = used ? sqrt(w) * fabs(b->errors[i]) : INFINITY;
    }
    /* A level such as 0.9 is not exact, and its excess must not raise a whole number. */
    const double place = ceil(level * (count + 1) * (1 - 4 * DBL_EPSILON));
    b->rank = (size_t)fmax(place, 1) - 1;
    b->size_at_rank = count > 0 ? INFINITY : NAN;
    if (place <= count) {
        b->size_at_rank = moose__select(b->hat, b->fit->rows, b->rank);
    }
}

static moose_status bound(struct job job, struct sample *train, struct sample *test, double level,
                          struct bounding *b)
{
    SCRATCH(arena);
    const moose_model *model = &b->fit->model;
    struct job start = moose__job_part(job, 0, 0);
    TRY(moose__narrow(&start, model->narrowing, arena, train, NULL));
    TRY(moose__revisit(start, train, &(struct revisit){.fit = b->fit}));
    TRY(moose__name_error("test", moose__predict(start, model, test, b->upper)));
    TRY(moose__name_error("test", moose__narrow(&start, model->narrowing, arena, test, NULL)));

    const size_t fitting = max_size(BATCH_DOUBLES / train->count, LEAST_BATCH);
    const size_t batch = min_size(min_size(fitting, MOST_BATCH), test->count);
    b->errors = TAKE_UNSET(arena, double, train->count);
    b->sizes = TAKE_UNSET(arena, double, train->count);
    b->hat = moose__take_unset(arena, train->count, batch * sizeof(double));
    TRY(moose__arena_status(arena));
    measure_sizes(b, train->weights, level);

    for (b->first = 0; b->first < test->count; b->first += batch) {
        const size_t rows = min_size(batch, test->count - b->first);
        const struct job part = job_share(job, b->first, b->first + rows, test->count);
        const struct task task = {.count = rows,
                                  .block_size = 1 + 10000 / train->count,
                                  .nanoseconds = 2 * (double)train->count,
                                  .scratch_bytes = padded(train->count) * sizeof(double),
                                  .context = b,
                                  .work = bound_block};
        TRY(moose__hat(moose__job_part(part, 0, 0.5), model, test->x, b->first, rows, train,
                       b->hat));
        TRY(moose__run(moose__job_part(part, 0.5, 1), &task));
    }
    return MOOSE_OK;
}

moose_status moose_fit_jackknife_plus(const moose_fit *fit, const moose_matrix *x,
                                      const moose_vector *weights, const moose_matrix *test,
                                      const moose_vector *test_weights, double level,
                                      const moose_options *options, double *lower, double *upper,
                                      size_t count)
{
    struct sample train;
    struct sample rows;
    TRY(moose__revisit_sample(fit, x, weights, &train));
    REQUIRE(test);
    TRY(moose__refuse_groups(&fit->model, "jackknife+ intervals; use those of its projection"));
    TRY(moose__name_error("test", moose__test_sample(test, test_weights, x->cols, &rows)));
    TRY(moose__check_level(level));
    TRY(moose__check_output(lower, count, rows.count, "lower"));
    TRY(moose__check_output(upper, count, rows.count, "upper"));
    struct default_weights room;
    weigh_by_default(&fit->model.summary, &rows, &room);

    struct bounding bounding = {
        .fit = fit, .test_weights = rows.weights, .lower = lower, .upper = upper};
    return bound(moose__job(options), &train, &rows, level, &bounding);
}
