/* Jackknife+ (Barber, Candès, Ramdas and Tibshirani 2021).
 *
 * Without training row i, the prediction for test row j moves by -H_ji r_i, where r_i is row i's
 * leave-one-out residual. The interval's ends are order statistics over i of that prediction plus
 * and minus |r_i|, so a few rows of the hat matrix at a time are all that is needed. */
#include <moose/jackknife.h>

#include "numeric/gsl.h"
#include "numeric/vectorised.h"
#include "regression/predict.h"
#include "regression/revisit.h"

#include <float.h>

enum {
    /* Rows of the hat matrix in hand: as many as fit in this many doubles, within these limits. */
    BATCH_DOUBLES = 1 << 20,
    LEAST_BATCH = 4,
    MOST_BATCH = 256
};

struct bounding {
    const moose_fit *fit;
    const moose_vector *test_weights;
    size_t count;  /* of training rows with a positive weight */
    size_t *rows;  /* which they are */
    double *sizes; /* sqrt(w) |r| for each */
    size_t rank;   /* of the wanted order statistic, from 0 */
    double size_at_rank;
    size_t first; /* the batch's first test row */
    double *hat;
    double *lower, *upper; /* upper holds the predictions at first */
};

/* The order statistic of size / root + sign * shift. It lies within `reach` of that of the sizes
 * alone, so only the values in that band need to be put in order. */
static double order_statistic(const struct bounding *b, const double *shifts, double sign,
                              double root, double reach, double *band)
{
    const double per_root = 1 / root;
    const double low = b->size_at_rank * per_root - reach;
    const double high = b->size_at_rank * per_root + reach;
    size_t below = 0;
    size_t inside = 0;
    for (size_t i = 0; i < b->count; i++) {
        const double value = b->sizes[i] * per_root + sign * shifts[i];
        band[inside] = value;
        below += value < low;
        inside += (value >= low) & (value <= high);
    }
    return moose__select(band, inside, b->rank - below);
}

static moose_status bound_row(const struct bounding *b, size_t j, double *shifts, double *band)
{
    const double prediction = b->upper[j];
    const double root = sqrt(weight_at(b->test_weights, j));
    const bool defined =
        root > 0 && !isnan(prediction) && !(b->fit->model.flags & MOOSE_FLAG_LEVERAGE_ONE);
    if (!defined || b->rank >= b->count) {
        b->upper[j] = defined ? INFINITY : NAN;
        b->lower[j] = -b->upper[j];
        return MOOSE_OK;
    }
    double reach = 0;
    for (size_t i = 0; i < b->count; i++) {
        shifts[i] = shifts[b->rows[i]] * b->fit->results.loo_residuals[b->rows[i]];
        reach = at_least(reach, fabs(shifts[i]));
    }
    if (!moose__all_finite(shifts, b->count) ||
        !isfinite(fabs(prediction) + b->size_at_rank / root + reach)) {
        return FAIL(MOOSE_ERROR_RANGE, "the interval of test row %zu is beyond a double", j);
    }
    b->lower[j] = prediction - order_statistic(b, shifts, 1, root, reach, band);
    b->upper[j] = prediction + order_statistic(b, shifts, -1, root, reach, band);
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

static void measure_sizes(struct bounding *b, const moose_vector *weights, double level)
{
    for (size_t i = 0; i < b->fit->rows; i++) {
        const double w = weight_at(weights, i);
        if (w > 0) {
            b->rows[b->count] = i;
            b->sizes[b->count] = sqrt(w) * fabs(b->fit->results.loo_residuals[i]);
            b->hat[b->count] = b->sizes[b->count];
            b->count++;
        }
    }
    /* A level such as 0.9 is not exact, and its excess must not raise a whole number. */
    b->rank = (size_t)fmax(ceil(level * (double)(b->count + 1) * (1 - 4 * DBL_EPSILON)), 1) - 1;
    if (b->rank < b->count && !(b->fit->model.flags & MOOSE_FLAG_LEVERAGE_ONE)) {
        b->size_at_rank = moose__select(b->hat, b->count, b->rank);
    }
}

static moose_status bound(struct job job, const struct sample *train, const struct sample *test,
                          double level, struct bounding *b, struct arena *arena)
{
    const moose_model *model = &b->fit->model;
    const struct job start = moose__job_part(job, 0, 0);
    TRY(moose__revisit(start, train, &(struct revisit){.fit = b->fit}));
    TRY(moose__name_error("test", moose__predict(start, model, test, b->upper)));

    const size_t fitting = max_size(BATCH_DOUBLES / train->count, LEAST_BATCH);
    const size_t batch = min_size(min_size(fitting, MOST_BATCH), test->count);
    b->rows = TAKE_UNSET(arena, size_t, train->count);
    b->sizes = TAKE_UNSET(arena, double, train->count);
    b->hat = moose__take_unset(arena, train->count, batch * sizeof(double));
    TRY(moose__arena_status(arena));
    measure_sizes(b, train->weights, level);

    for (b->first = 0; b->first < test->count; b->first += batch) {
        const size_t rows = min_size(batch, test->count - b->first);
        const struct job part = moose__job_part(job, (double)b->first / (double)test->count,
                                                (double)(b->first + rows) / (double)test->count);
        const struct task task = {.count = rows,
                                  .block_size = 1 + 10000 / train->count,
                                  .nanoseconds = 4 * (double)train->count,
                                  .scratch_bytes = (b->count + 1) * sizeof(double),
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
    TRY(moose__name_error("test", moose__test_sample(test, test_weights, x->cols, &rows)));
    TRY(moose__check_level(level));
    TRY(moose__check_output(lower, count, rows.count, "lower"));
    TRY(moose__check_output(upper, count, rows.count, "upper"));

    struct arena arena = {0};
    struct bounding bounding = {
        .fit = fit, .test_weights = test_weights, .lower = lower, .upper = upper};
    const moose_status status = bound(moose__job(options), &train, &rows, level, &bounding, &arena);
    moose__arena_free(&arena);
    return status;
}
