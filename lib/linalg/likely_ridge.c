#include "linalg/likely_ridge.h"

#include "kernels/kernels.h"
#include "kernels/lapack.h"

#include <math.h>

/* A coefficient's prior variance, over that of the noise, is tried at four steps a decade. The
 * greatest keeps a few rows from being fitted exactly. */
static const double LEAST_PRIOR = 1e-6;
static const double PRIOR_STEP = 1.7782794100389228;
enum {
    PRIORS = 21
};

struct trial {
    double prior, rss, fitted_df, deviance;
};

static struct trial try_prior(const struct likely_ridge *ridge, const double *values,
                              const double *effects, double prior)
{
    struct trial trial = {prior, ridge->squares, 0, 0};
    double product = 1;
    for (size_t j = 0; j < ridge->gram.cols; j++) {
        const double signal = prior * values[j];
        const double left = 1 / (1 + signal);
        trial.rss -= effects[j] * effects[j] * prior * left;
        trial.fitted_df += signal * left;
        product *= 1 + signal;
        if (product > 1e200) {
            trial.deviance += log(product);
            product = 1;
        }
    }
    trial.deviance +=
        log(product) + ridge->df * log(trial.rss) + ridge->scepticism * trial.fitted_df;
    return trial;
}

moose_status moose__solve_likely_ridge(struct likely_ridge *ridge)
{
    const size_t size = ridge->gram.cols;
    SMALL_SCRATCH(scratch);
    double *values = TAKE(scratch, double, padded(size));
    double *effects = TAKE(scratch, double, padded(size));
    double *work = TAKE_UNSET(scratch, double, 3 * size);
    TRY(moose__arena_status(scratch));
    bool finite = true;
    for (size_t j = 0; j < size; j++) {
        finite &= moose__all_finite(column(&ridge->gram, j), j + 1);
    }
    if (!finite || !moose__diagonalise(&ridge->gram, values, work)) {
        return FAIL(MOOSE_ERROR_RANGE,
                    "the rows' features are beyond a double; rescale x or the weights");
    }
    moose__kernels()->add_dots(&ridge->gram, ridge->cross, effects);
    for (size_t j = 0; j < size; j++) {
        values[j] = fmax(values[j], 0);
    }
    struct trial best = try_prior(ridge, values, effects, LEAST_PRIOR);
    double prior = LEAST_PRIOR;
    for (size_t step = 1; step < PRIORS; step++) {
        const struct trial trial = try_prior(ridge, values, effects, prior *= PRIOR_STEP);
        best = trial.rss > 0 && trial.deviance < best.deviance ? trial : best;
    }
    for (size_t j = 0; j < size; j++) {
        const double scale = sqrt(best.prior / (1 + best.prior * values[j]));
        effects[j] *= scale;
        for (size_t i = 0; i < size; i++) {
            column(&ridge->gram, j)[i] *= scale;
        }
    }
    moose__kernels()->add_combination(&ridge->gram, effects, ridge->coefficients);
    ridge->variance = best.rss / ridge->df;
    ridge->fitted_df = best.fitted_df;
    return MOOSE_OK;
}
