/* Leaving out row i changes the coefficients of z by -w z e / (1 - h), so the jackknife needs only
 * the sum of those changes and of their products. */
#include <moose/jackknife.h>

#include "base/watch.h"
#include "kernels/kernels.h"
#include "linear/coefficients.h"
#include "linear/sandwich.h"

struct moose_jackknife {
    struct arena arena;
    uint32_t flags;
    struct panel sandwich; /* the covariance, without its units */
    double *units, *bias, *standard_errors;
};

static moose_status summarise(struct job job, const moose_fit *fit, const struct sample *sample,
                              struct arena *arena, moose_jackknife *jackknife)
{
    const moose_model *model = &fit->model;
    const size_t size = model->basis.layout.size;
    const double count = model->summary.count;
    jackknife->flags = model->summary.flags;
    jackknife->sandwich = take_panel(&jackknife->arena, size, size);
    jackknife->units = TAKE(&jackknife->arena, double, size);
    jackknife->bias = TAKE(&jackknife->arena, double, padded(size));
    jackknife->standard_errors = TAKE(&jackknife->arena, double, size);
    TRY(moose__arena_status(&jackknife->arena));

    const struct panel loadings = moose__take_loadings(model, arena);
    struct panel sums;
    TRY(moose__sum_scores(job, fit, sample, MOOSE_ROBUST_HC3, arena, &sums));
    const double *total = column(&sums, size);
    const double share = model->summary.flags & MOOSE_FLAG_LEVERAGE_ONE ? NAN : (count - 1) / count;
    for (size_t j = 0; j < size; j++) {
        for (size_t i = 0; i <= j; i++) {
            column(&sums, j)[i] = share * (column(&sums, j)[i] - total[i] * total[j] / count);
        }
    }
    TRY(moose__sandwich(model, &sums, &jackknife->sandwich));
    moose__kernels()->add_combination(&loadings, total, jackknife->bias);

    for (size_t i = 0; i < size; i++) {
        const double unit = jackknife->units[i] = moose__coefficient_unit(model, i);
        const double variance = column(&jackknife->sandwich, i)[i];
        jackknife->bias[i] *= -share * unit;
        jackknife->standard_errors[i] = unit * sqrt(variance < 0 ? 0 : variance);
    }
    return MOOSE_OK;
}

moose_status moose_jackknife_new(const moose_fit *fit, const moose_matrix *x,
                                 const moose_vector *weights, const moose_options *options,
                                 moose_jackknife **jackknife)
{
    CLEAR_OUTPUT(jackknife);
    struct sample sample;
    TRY(moose__revisit_sample(fit, x, weights, &sample));
    SCRATCH(scratch);
    moose_jackknife *made = NEW(scratch, moose_jackknife);
    TRY(moose__arena_status(scratch));
    TRY(WATCHED(moose__job(options), summarise(moose__job(options), fit, &sample, scratch, made)));
    *jackknife = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_jackknife_free(moose_jackknife *jackknife)
{
    free_handle(jackknife);
}

size_t moose_jackknife_size(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->sandwich.cols : 0;
}

uint32_t moose_jackknife_flags(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->flags : 0;
}

const double *moose_jackknife_bias(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->bias : NULL;
}

const double *moose_jackknife_standard_errors(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->standard_errors : NULL;
}

moose_status moose_jackknife_covariance(const moose_jackknife *jackknife, double *covariance,
                                        size_t count)
{
    REQUIRE(jackknife);
    const size_t size = jackknife->sandwich.cols;
    TRY(moose__check_output(covariance, count, size * size, "covariance"));
    return moose__publish_covariance(&jackknife->sandwich, jackknife->units, covariance);
}
