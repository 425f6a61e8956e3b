/* With G for the Gram matrix and c for the cross products, the deviance at a prior t needs
 * det (I + t G), its derivative, and c' (I + t G)^-1 c. Once G is tridiagonal and c lies along its
 * last axis, the pivots of one elimination give all three. Only the best prior is solved for. */
#include "linalg/likely_ridge.h"

#include "kernels/elementary.h"
#include "kernels/kernels.h"
#include "kernels/vectorised.h"
#include "linalg/cholesky.h"
#include "linalg/tridiagonal.h"

#include <math.h>
#include <string.h>

/* A coefficient's prior variance, over that of the noise, is tried at four steps a decade. The
 * greatest keeps a few rows from being fitted exactly. */
static const double LEAST_PRIOR = 1e-6;
static const double PRIOR_STEP = 1.7782794100389228;
enum {
    PRIORS = 21,
    LANES = 24 /* the priors, padded */
};

struct trials {
    size_t size;
    const double *diagonal, *beside; /* the last of those beside the diagonal is |c| */
    double prior[LANES];
    /* The results. */
    double explained[LANES], fitted_df[LANES], log_determinant[LANES];
};

/* A pivot p has the share 1 - t p' / p that the penalty keeps, and the rest is fitted. */
VECTORISED(eliminate, struct trials *, trials)
{
    double carried[LANES] = {0}; /* t times the next pivot's loss, over t^2 */
    double kept[LANES] = {0};
    double product[LANES];
    for (size_t k = 0; k < LANES; k++) {
        product[k] = 1;
    }
    for (size_t j = 0; j < trials->size; j++) {
        const double diagonal = trials->diagonal[j];
        const double beside = trials->beside[j];
#pragma omp simd
        for (size_t k = 0; k < LANES; k++) {
            const double prior = trials->prior[k];
            const double loss = prior * carried[k];
            const double least = 1 + loss * kept[k];
            const double pivot = at_least(1 + prior * diagonal - loss, least);
            const double inverse = 1 / pivot;
            kept[k] = least * inverse;
            carried[k] = prior * beside * (beside * inverse);
            trials->fitted_df[k] += 1 - kept[k];
            product[k] *= pivot;
        }
        if (product[LANES - 1] > 1e100 || j + 1 == trials->size) {
#pragma omp simd
            for (size_t k = 0; k < LANES; k++) {
                trials->log_determinant[k] += plain_log(product[k]);
                product[k] = 1;
            }
        }
    }
    memcpy(trials->explained, carried, sizeof carried);
}

/* Sets the variance and the degrees of freedom too. */
static double likeliest_prior(struct likely_ridge *ridge, const double *diagonal,
                              const double *beside)
{
    struct trials trials = {ridge->gram.cols, diagonal, beside, .prior = {LEAST_PRIOR}};
    for (size_t k = 1; k < LANES; k++) {
        trials.prior[k] = trials.prior[k - 1] * PRIOR_STEP;
    }
    eliminate(&trials);
    size_t best = 0;
    double least = 0;
    for (size_t k = 0; k < PRIORS; k++) {
        const double rss = ridge->squares - trials.explained[k];
        const double deviance = trials.log_determinant[k] + ridge->df * log(rss) +
                                ridge->scepticism * trials.fitted_df[k];
        if (k == 0 || (rss > 0 && deviance < least)) {
            best = k;
            least = deviance;
        }
    }
    ridge->variance = (ridge->squares - trials.explained[best]) / ridge->df;
    ridge->fitted_df = trials.fitted_df[best];
    return trials.prior[best];
}

/* Only rounding can leave less than the penalty. */
static bool holds_penalty(void *penalty, const struct remainder *left)
{
    return left->square > *(const double *)penalty / 2;
}

moose_status moose__solve_likely_ridge(struct likely_ridge *ridge)
{
    const size_t size = ridge->gram.cols;
    SMALL_SCRATCH(scratch);
    const struct panel bordered = take_panel(scratch, size + 1, size + 1);
    double *effects = TAKE(scratch, double, padded(size));
    double *diagonal = TAKE_UNSET(scratch, double, size + 1);
    double *beside = TAKE_UNSET(scratch, double, size);
    const struct panel work = take_panel(scratch, size, 2);
    TRY(moose__arena_status(scratch));
    const struct panel copy = panel_of(bordered.data, size, size, bordered.stride);
    for (size_t j = 0; j < size; j++) {
        if (!moose__all_finite(column(&ridge->gram, j), j + 1)) {
            return FAIL(MOOSE_ERROR_RANGE,
                        "the rows' features are beyond a double; rescale x or the weights");
        }
    }
    moose__copy_triangle(&ridge->gram, &copy);
    memcpy(column(&bordered, size), ridge->cross, size * sizeof(double));
    moose__tridiagonalise(&bordered, diagonal, beside, &work);
    double penalty = 1 / likeliest_prior(ridge, diagonal, beside);

    moose__copy_triangle(&ridge->gram, &copy);
    for (size_t j = 0; j < size; j++) {
        column(&copy, j)[j] += penalty;
    }
    TRY(moose__cholesky(moose__job(NULL), &copy, holds_penalty, &penalty, &ridge->gram));
    moose__kernels()->add_dots(&ridge->gram, ridge->cross, effects);
    moose__kernels()->add_combination(&ridge->gram, effects, ridge->coefficients);
    return MOOSE_OK;
}
