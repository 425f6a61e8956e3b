/* Leaving out row i changes the coefficients of z by -w z e / (1 - h), so the jackknife needs only
 * the sum of those changes and of their products. Leaving out a group is the same, with the changes
 * of deletion.h. */
#include <moose/jackknife.h>

#include "base/watch.h"
#include "kernels/kernels.h"
#include "linear/coefficients.h"
#include "linear/groups/deletion.h"
#include "linear/sandwich.h"

struct moose_jackknife {
    struct arena arena;
    uint32_t flags;
    size_t size;
    struct panel
        sandwich; /* the covariance without its units; or its middle, between the loadings */
    struct panel loadings; /* only of a narrowed model, whose covariance may be vast */
    double *units, *bias, *standard_errors;
    size_t groups;
    uint64_t *labels;
    double *leverage, *coefficients;
};

/* Fills the variances, which are padded. */
static moose_status keep_covariance(const moose_model *model, const struct panel *loadings,
                                    const struct panel *middle, struct arena *arena,
                                    moose_jackknife *jackknife, double *variances)
{
    if (model->narrowing == NULL) {
        TRY(moose__sandwich(loadings, middle, &jackknife->sandwich));
        for (size_t i = 0; i < jackknife->size; i++) {
            variances[i] = column(&jackknife->sandwich, i)[i];
        }
        return MOOSE_OK;
    }
    const struct panel half = take_panel(arena, loadings->rows, loadings->cols);
    TRY(moose__arena_status(arena));
    jackknife->loadings = *loadings;
    moose__copy_triangle(middle, &jackknife->sandwich);
    moose__mirror(&jackknife->sandwich);
    moose__multiply(loadings, &jackknife->sandwich, &half);
    moose__kernels()->row_products(loadings, &half, NULL, variances);
    return MOOSE_OK;
}

/* `sums` are those of `count` changes, as moose__sum_scores leaves them. The flags are set. */
static moose_status summarise(const moose_model *model, struct panel sums, double count,
                              struct arena *arena, moose_jackknife *jackknife)
{
    const size_t size = model->basis.layout.size;
    jackknife->sandwich = take_panel(&jackknife->arena, size, size);
    jackknife->size = model_size(model);
    jackknife->units = TAKE(&jackknife->arena, double, jackknife->size);
    jackknife->bias = TAKE(&jackknife->arena, double, padded(jackknife->size));
    jackknife->standard_errors = TAKE(&jackknife->arena, double, padded(jackknife->size));
    const struct panel loadings =
        moose__take_loadings(model, model->narrowing ? &jackknife->arena : arena);
    TRY(moose__arena_status(&jackknife->arena));
    TRY(moose__arena_status(arena));

    const double *total = column(&sums, size);
    const double share = jackknife->flags & MOOSE_FLAG_LEVERAGE_ONE ? NAN : (count - 1) / count;
    for (size_t j = 0; j < size; j++) {
        for (size_t i = 0; i <= j; i++) {
            column(&sums, j)[i] = share * (column(&sums, j)[i] - total[i] * total[j] / count);
        }
    }
    TRY(keep_covariance(model, &loadings, &sums, arena, jackknife, jackknife->standard_errors));
    moose__kernels()->add_combination(&loadings, total, jackknife->bias);

    for (size_t i = 0; i < jackknife->size; i++) {
        const double unit = jackknife->units[i] = moose__coefficient_unit(model, i);
        const double variance = jackknife->standard_errors[i];
        jackknife->bias[i] *= -share * unit;
        jackknife->standard_errors[i] = unit * sqrt(variance < 0 ? 0 : variance);
    }
    return MOOSE_OK;
}

static moose_status refuse_parts(void)
{
    return FAIL(MOOSE_ERROR_ARGUMENT, "the rows of a pooled group are not independent, so the "
                                      "jackknife must leave out whole groups");
}

moose_status moose_jackknife_new(const moose_fit *fit, const moose_matrix *x,
                                 const moose_vector *weights, const moose_options *options,
                                 moose_jackknife **jackknife)
{
    CLEAR_OUTPUT(jackknife);
    struct sample sample;
    TRY(moose__revisit_sample(fit, x, weights, &sample));
    if (is_pooled(fit->model.grouping)) {
        return refuse_parts();
    }
    SCRATCH(scratch);
    moose_jackknife *made = NEW(scratch, moose_jackknife);
    struct panel sums;
    TRY(moose__arena_status(scratch));
    struct job job = moose__job(options);
    TRY(moose__narrow(&job, fit->model.narrowing, scratch, &sample, NULL));
    TRY(moose__sum_scores(job, fit, &sample, MOOSE_ROBUST_HC3, scratch, &sums));
    made->flags = fit->model.summary.flags;
    TRY(WATCHED(moose__job_part(job, 1, 1),
                summarise(&fit->model, sums, fit->model.summary.count, scratch, made)));
    *jackknife = moose__release(scratch, made);
    return MOOSE_OK;
}

static moose_status describe_groups(struct job job, const moose_fit *fit,
                                    const struct clusters *clusters,
                                    const struct group_table *changes, struct arena *arena,
                                    moose_jackknife *made)
{
    const moose_model *model = &fit->model;
    const size_t size = made->size;
    made->groups = clusters->count;
    made->labels = TAKE(&made->arena, uint64_t, made->groups);
    made->leverage = TAKE(&made->arena, double, made->groups + 1);
    made->coefficients = moose__take_unset(&made->arena, made->groups, size * sizeof(double));
    const struct panel loadings = moose__take_loadings(model, arena);
    double *change = TAKE(arena, double, padded(size));
    TRY(moose__arena_status(&made->arena));
    TRY(moose__arena_status(arena));
    for (size_t i = 0; i < fit->rows; i++) {
        made->leverage[clusters->coding.codes[i]] += fit->results.leverage[i];
        TRY(report_step(moose__job_part(job, 0, 0.5), i, fit->rows));
    }
    for (size_t g = 0; g < made->groups; g++) {
        made->labels[g] = clusters->coding.labels.values[g];
        moose__kernels()->add_combination(&loadings, table_row(changes, g), change);
        for (size_t j = 0; j < size; j++) {
            const double moved = model->coefficients[j] - made->units[j] * change[j];
            made->coefficients[g * size + j] = model->dependent[j] ? 0 : moved;
            change[j] = 0;
        }
        TRY(moose__report(job, 0.5 + 0.5 * (double)g / (double)made->groups));
    }
    return moose__report(job, 1);
}

moose_status moose_jackknife_new_grouped(const moose_fit *fit, const moose_matrix *x,
                                         const moose_vector *weights, const size_t *groups,
                                         size_t count, const moose_options *options,
                                         moose_jackknife **jackknife)
{
    CLEAR_OUTPUT(jackknife);
    struct job job = moose__job(options);
    struct sample sample;
    TRY(moose__revisit_sample(fit, x, weights, &sample));
    TRY(groups ? moose__check_labels(groups, count, fit->rows) : MOOSE_OK);
    SCRATCH(scratch);
    TRY(moose__narrow(&job, fit->model.narrowing, scratch, &sample, NULL));
    struct clusters clusters;
    TRY(moose__find_clusters(moose__job_part(job, 0, 0.1), fit, groups, weights, scratch,
                             &clusters));
    if (is_pooled(fit->model.grouping) && splits_groups(fit, &clusters)) {
        return refuse_parts();
    }
    const size_t size = fit->model.basis.layout.size;
    const struct panel sums = take_panel(scratch, size, size + 1);
    moose_jackknife *made = NEW(scratch, moose_jackknife);
    struct deletion deletion = {0};
    TRY(moose__arena_status(scratch));
    TRY(moose__delete_clusters(moose__job_part(job, 0.1, 0.9), fit, &sample, &clusters, scratch,
                               &deletion));
    TRY(moose__add_table_gram(moose__job_part(job, 0.9, 0.95), &deletion.changes, &sums));
    made->flags = (fit->model.summary.flags & ~(uint32_t)MOOSE_FLAG_LEVERAGE_ONE) |
                  (deletion.singular || clusters.count < 2 ? MOOSE_FLAG_LEVERAGE_ONE : 0U);
    TRY(WATCHED(moose__job_part(job, 0.95, 1),
                summarise(&fit->model, sums, (double)clusters.count, scratch, made)));
    TRY(describe_groups(moose__job_part(job, 0.95, 1), fit, &clusters, &deletion.changes, scratch,
                        made));
    *jackknife = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_jackknife_free(moose_jackknife *jackknife)
{
    free_handle(jackknife);
}

size_t moose_jackknife_size(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->size : 0;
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

size_t moose_jackknife_groups(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->groups : 0;
}

const uint64_t *moose_jackknife_group_labels(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->labels : NULL;
}

const double *moose_jackknife_leverage(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->leverage : NULL;
}

const double *moose_jackknife_coefficients(const moose_jackknife *jackknife)
{
    return jackknife ? jackknife->coefficients : NULL;
}

moose_status moose_jackknife_covariance(const moose_jackknife *jackknife, double *covariance,
                                        size_t count)
{
    REQUIRE(jackknife);
    TRY(moose__check_covariance(covariance, count, jackknife->size));
    SCRATCH(scratch);
    struct panel sandwich = jackknife->sandwich;
    if (jackknife->loadings.data != NULL) {
        sandwich = take_panel(scratch, jackknife->size, jackknife->size);
        TRY(moose__arena_status(scratch));
        TRY(moose__sandwich(&jackknife->loadings, &jackknife->sandwich, &sandwich));
    }
    return moose__publish_covariance(&sandwich, jackknife->units, covariance);
}
