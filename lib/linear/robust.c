/* Covariances that are robust to unequal noise, to clusters and to correlation in time
 * (docs/inference.md). Each kind sums a middle in the coordinates of z. */
#include "base/watch.h"
#include "linear/coefficients.h"
#include "linear/groups/between.h"
#include "linear/groups/deletion.h"
#include "linear/newey_west.h"
#include "linear/sandwich.h"

struct request {
    const moose_fit *fit;
    struct sample sample;
    const size_t *groups, *second_groups;
    moose_robust kind;
    size_t lags;
    double *df; /* or NULL. At first it holds the model's own */
    struct arena *arena;
    /* The results. */
    struct panel middle;
    double factor;
    bool holds_effects; /* whether the scores show the variance between the fit's groups */
};

static bool is_clustered(moose_robust kind)
{
    return kind >= MOOSE_ROBUST_CR0 && kind <= MOOSE_ROBUST_CR3;
}

static moose_status check_request(const struct request *r)
{
    if (r->kind < MOOSE_ROBUST_HC0 || r->kind > MOOSE_ROBUST_NEWEY_WEST) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a kind of robust covariance", (int)r->kind);
    }
    if (r->groups != NULL && r->kind <= MOOSE_ROBUST_HC3) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "HC0 to HC3 take no groups; CR0 to CR3 do");
    }
    if (r->second_groups != NULL && r->kind != MOOSE_ROBUST_CR0 && r->kind != MOOSE_ROBUST_CR1) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "only CR0 and CR1 take a second set of groups");
    }
    if (r->lags > 0 && r->kind != MOOSE_ROBUST_NEWEY_WEST) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "only Newey and West's covariance takes lags");
    }
    return MOOSE_OK;
}

static moose_status sum_rows(struct job job, struct request *r)
{
    const struct summary *summary = &r->fit->model.summary;
    r->factor = r->kind == MOOSE_ROBUST_HC1 ? 1 / (1 - summary->trace / summary->count) : 1;
    return moose__sum_scores(job, r->fit, &r->sample, r->kind, r->arena, &r->middle);
}

static moose_status sum_windows(struct job job, struct request *r)
{
    struct clusters series;
    TRY(r->groups ? moose__find_clusters(moose__job_part(job, 0, 0.1), r->fit, r->groups,
                                         r->sample.weights, r->arena, &series)
                  : MOOSE_OK);
    return moose__add_lagged_scores(moose__job_part(job, 0.1, 1), r->fit, &r->sample,
                                    r->groups ? &series : NULL, r->lags, &r->middle);
}

/* Cameron, Gelbach and Miller (2011): the two ways add up, less the cells that both count. */
static moose_status sum_scores(struct job job, struct request *r, const struct clusters *first,
                               size_t *fewest)
{
    struct clusters ways[3] = {*first};
    const size_t count = r->second_groups ? 3 : 1;
    if (count > 1) {
        TRY(moose__find_clusters(moose__job_part(job, 0, 0.1), r->fit, r->second_groups,
                                 r->sample.weights, r->arena, &ways[1]));
        TRY(moose__cross_clusters(moose__job_part(job, 0.1, 0.3), r->fit, &ways[0], &ways[1],
                                  r->sample.weights, r->arena, &ways[2]));
        job = moose__job_part(job, 0.3, 1);
    }
    const bool corrected = r->kind == MOOSE_ROBUST_CR1;
    for (size_t way = 0; way < count; way++) {
        const double groups = (double)ways[way].count;
        const double factor = corrected && groups > 1 ? groups / (groups - 1) : 1;
        TRY(moose__add_cluster_scores(job_share(job, way, way + 1, count), r->fit, &r->sample,
                                      &ways[way], way < 2 ? factor : -factor, &r->middle));
        r->holds_effects |= ways[way].homes != NULL;
        *fewest = min_size(*fewest, ways[way].count);
    }
    /* Effects that lie within clusters cost no degrees of freedom beyond the clusters' own. */
    const moose_model *model = &r->fit->model;
    const bool absorbed =
        model->grouping && !is_pooled(model->grouping) && !model->basis.layout.intercept;
    const double spent =
        r->holds_effects ? (double)model->basis.rank + absorbed : model->summary.trace;
    r->factor = corrected ? (model->summary.count - 1) / (model->summary.count - spent) : 1;
    return MOOSE_OK;
}

static moose_status sum_changes(struct job job, struct request *r, const struct clusters *clusters)
{
    const bool halved = r->kind == MOOSE_ROBUST_CR2;
    struct deletion deletion = {.halved = halved, .df = halved ? r->df : NULL};
    if (halved && splits_groups(r->fit, clusters)) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "CR2 needs each of the fit's groups to lie in one "
                                          "cluster; CR1 and CR3 do not");
    }
    r->holds_effects = clusters->homes != NULL;
    TRY(moose__delete_clusters(moose__job_part(job, 0, 0.95), r->fit, &r->sample, clusters,
                               r->arena, &deletion));
    return moose__add_table_gram(moose__job_part(job, 0.95, 1), &deletion.changes, &r->middle);
}

static moose_status sum_clusters(struct job job, struct request *r)
{
    const moose_model *model = &r->fit->model;
    struct clusters clusters;
    TRY(moose__find_clusters(moose__job_part(job, 0, 0.2), r->fit, r->groups, r->sample.weights,
                             r->arena, &clusters));
    size_t fewest = clusters.count;
    job = moose__job_part(job, 0.2, 1);
    TRY(r->kind <= MOOSE_ROBUST_CR1 ? sum_scores(job, r, &clusters, &fewest)
                                    : sum_changes(job, r, &clusters));
    r->factor = fewest > 1 ? r->factor : NAN;
    for (size_t j = 0; r->df != NULL && j < model_size(model); j++) {
        const bool limited =
            r->kind == MOOSE_ROBUST_CR2 || (is_pooled(model->grouping) && !r->holds_effects);
        const double df = limited ? at_most(r->df[j], (double)fewest - 1) : (double)fewest - 1;
        r->df[j] = fewest > 1 && !isnan(coefficient_df(model, j)) ? df : NAN;
    }
    return MOOSE_OK;
}

/* Two ways of clustering can leave a variance negative, which comes back as 0. */
static moose_status publish(const struct request *r, double *covariance)
{
    const moose_model *model = &r->fit->model;
    const size_t size = model_size(model);
    const double factor = model->summary.flags & MOOSE_FLAG_NO_RESIDUAL_DF ? NAN : r->factor;
    TRY(moose__covariance(model, &r->middle, factor, covariance));
    for (size_t j = 0; r->second_groups != NULL && j < size; j++) {
        const bool negative = covariance[j * size + j] == 0 && !is_noiseless(&model->summary);
        for (size_t i = 0; negative && i < size; i++) {
            covariance[i * size + j] = covariance[j * size + i] = NAN;
        }
    }
    return MOOSE_OK;
}

moose_status moose_fit_sandwich(const moose_fit *fit, const moose_matrix *x,
                                const moose_vector *weights, const size_t *groups,
                                const size_t *second_groups, size_t rows, moose_robust kind,
                                size_t lags, const moose_options *options, double *df,
                                double *covariance, size_t count)
{
    SCRATCH(scratch);
    struct request r = {.fit = fit,
                        .groups = groups,
                        .second_groups = second_groups,
                        .kind = kind,
                        .lags = lags,
                        .df = df,
                        .arena = scratch,
                        .factor = 1};
    TRY(moose__revisit_sample(fit, x, weights, &r.sample));
    TRY(check_request(&r));
    if (groups != NULL || second_groups != NULL) {
        TRY(moose__check_labels(groups ? groups : second_groups, rows, fit->rows));
    }
    const moose_model *model = &fit->model;
    const size_t size = model->basis.layout.size;
    TRY(moose__check_covariance(covariance, count, model_size(model)));
    r.middle = take_panel(scratch, size, size + 1);
    r.middle.cols = size;
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; df != NULL && j < model_size(model); j++) {
        df[j] = coefficient_df(model, j);
    }

    struct job job = moose__job(options);
    TRY(moose__narrow(&job, model->narrowing, scratch, &r.sample, NULL));
    const struct job summing = moose__job_part(job, 0, 0.99);
    TRY(is_clustered(kind)                ? sum_clusters(summing, &r)
        : kind == MOOSE_ROBUST_NEWEY_WEST ? sum_windows(summing, &r)
                                          : sum_rows(summing, &r));
    TRY(r.holds_effects
            ? MOOSE_OK
            : moose__add_effects_variance(moose__job_part(job, 0.99, 1), model, &r.middle));
    TRY(WATCHED(moose__job_part(job, 1, 1), publish(&r, covariance)));
    return moose__report(job, 1);
}

moose_status moose_fit_robust_covariance(const moose_fit *fit, const moose_matrix *x,
                                         const moose_vector *weights, moose_robust kind,
                                         const moose_options *options, double *covariance,
                                         size_t count)
{
    if (kind == MOOSE_ROBUST_NEWEY_WEST) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "Newey and West's covariance needs its lags; call "
                                          "moose_fit_sandwich");
    }
    return moose_fit_sandwich(fit, x, weights, NULL, NULL, 0, kind, 0, options, NULL, covariance,
                              count);
}
