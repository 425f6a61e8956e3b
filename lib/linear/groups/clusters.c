#include "linear/groups/clusters.h"

#include "linear/sandwich.h"

static moose_status find_homes(struct job job, const moose_fit *fit, const moose_vector *weights,
                               struct arena *arena, struct clusters *clusters)
{
    clusters->count = clusters->coding.labels.count;
    clusters->homes = NULL;
    if (clusters->count == 0) {
        return FAIL_NO_WEIGHT();
    }
    if (fit->model.grouping == NULL) {
        return MOOSE_OK;
    }
    const size_t groups = fit->model.grouping->labels.count;
    const uint32_t none = (uint32_t)clusters->count;
    const uint32_t *codes = clusters->coding.codes;
    const bool same = codes == fit->codes;
    uint32_t *homes = TAKE_UNSET(arena, uint32_t, groups + 1);
    TRY(moose__arena_status(arena));
    for (size_t g = 0; g <= groups; g++) {
        homes[g] = same ? (uint32_t)g : none;
    }
    for (size_t i = 0; !same && i < fit->rows; i++) {
        uint32_t *home = &homes[fit->codes[i]];
        if (*home != codes[i] && weight_at(weights, i) != 0) {
            if (*home != none) {
                return MOOSE_OK;
            }
            *home = codes[i];
        }
        TRY(report_step(job, i, fit->rows));
    }
    clusters->homes = homes;
    return MOOSE_OK;
}

/* That is the usual request, and is quicker to check than to code. */
static bool are_own_groups(const moose_fit *fit, const size_t *labels)
{
    const struct labels own = fit->model.grouping->labels;
    for (size_t i = 0; i < fit->rows; i++) {
        if (fit->codes[i] == own.count || own.values[fit->codes[i]] != labels[i]) {
            return false;
        }
    }
    return true;
}

moose_status moose__find_clusters(struct job job, const moose_fit *fit, const size_t *labels,
                                  const moose_vector *weights, struct arena *arena,
                                  struct clusters *clusters)
{
    if (labels != NULL && (fit->model.grouping == NULL || !are_own_groups(fit, labels))) {
        TRY(moose__code_labels(moose__job_part(job, 0, 0.8), labels, weights, fit->rows, arena,
                               &clusters->coding));
    } else if (fit->model.grouping != NULL) {
        clusters->coding = (struct coding){fit->model.grouping->labels, fit->codes, fit->rows};
    } else {
        return FAIL(MOOSE_ERROR_ARGUMENT, "no groups were given, and the fit has none of its own");
    }
    return find_homes(moose__job_part(job, 0.8, 1), fit, weights, arena, clusters);
}

moose_status moose__cross_clusters(struct job job, const moose_fit *fit,
                                   const struct clusters *first, const struct clusters *second,
                                   const moose_vector *weights, struct arena *arena,
                                   struct clusters *cells)
{
    TRY(moose__code_pairs(moose__job_part(job, 0, 0.8), &first->coding, &second->coding, weights,
                          arena, &cells->coding));
    return find_homes(moose__job_part(job, 0.8, 1), fit, weights, arena, cells);
}

void moose__place_residuals(const moose_fit *fit, const struct reader *reader)
{
    const struct sample sample = reader->sample;
    const double scale = 1 / fit->model.outcome.unit;
    const double *residuals = fit->results.residuals;
    const double *root = reader->root;
    const size_t first = reader->first;
    double *out = column(&reader->values, fit->model.basis.layout.outcome);
    for (size_t i = 0; i < reader->values.rows; i++) {
        const double e = root[i] * (residuals[sample_row(&sample, first + i)] * scale);
        out[i] = root[i] > 0 ? e : 0;
    }
}

struct scoring {
    const moose_fit *fit;
    const uint32_t *codes;
    const struct group_table *scores;
};

static void add_scores(const void *context, const struct reader *reader, const struct panel *spare,
                       double *sums)
{
    const struct scoring *scoring = context;
    const struct basis *basis = &scoring->fit->model.basis;
    const struct group_table scores = block_table(scoring->scores, sums);
    const struct panel design = design_of(basis, reader);
    moose__index_rows(&scores, scoring->codes, reader, (size_t *)spare->data);
    moose__place_residuals(scoring->fit, reader);
    moose__kernels()->scale_rows(&design, column(&reader->values, basis->layout.outcome));
    scatter_rows(&design, (size_t *)spare->data, &scores);
}

/* A cluster of whole groups also has their effects' scores: those of the rows under their dummies
 * or, in the limit of fixed effects, their parts in the intercept. */
static void add_effect_scores(const moose_model *model, const uint32_t *homes,
                              const struct group_table *scores)
{
    const struct grouping *grouping = model->grouping;
    for (size_t g = 0; g < grouping->labels.count; g++) {
        const double *means = table_row(&grouping->means, g);
        const double residual = means[model->basis.layout.outcome];
        const double pull = pooling_weight(grouping, g) * residual;
        double *sums = table_row(scores, homes[g]);
        for (size_t j = 0; j < scores->cols; j++) {
            sums[j] += pull * means[j];
        }
        if (has_mean_effect(model)) {
            sums[0] += residual / (grouping->doubts.groups * means[0]);
        }
    }
}

static moose_status sum_clusters(struct job job, const moose_fit *fit, const struct sample *sample,
                                 const struct clusters *clusters, struct arena *arena,
                                 struct panel *sums)
{
    const size_t size = fit->model.basis.layout.size;
    const struct group_table scores = moose__take_table(arena, clusters->count, size, fit->rows);
    *sums = take_panel(arena, size, size + 1);
    TRY(moose__arena_status(arena));
    const struct scoring scoring = {fit, clusters->coding.codes, &scores};
    const struct revisit revisit = {
        .fit = fit, .visit = add_scores, .context = &scoring, .spare_columns = 1, .table = &scores};
    TRY(moose__revisit(moose__job_part(job, 0, 0.9), sample, &revisit));
    if (clusters->homes != NULL) {
        add_effect_scores(&fit->model, clusters->homes, &scores);
    }
    return moose__add_table_gram(moose__job_part(job, 0.9, 1), &scores, sums);
}

moose_status moose__add_cluster_scores(struct job job, const moose_fit *fit,
                                       const struct sample *sample, const struct clusters *clusters,
                                       double factor, const struct panel *middle)
{
    SCRATCH(scratch);
    struct panel sums;
    if ((double)clusters->count == fit->model.summary.count && clusters->homes == NULL) {
        TRY(moose__sum_scores(job, fit, sample, MOOSE_ROBUST_HC0, scratch, &sums));
    } else {
        TRY(sum_clusters(job, fit, sample, clusters, scratch, &sums));
    }
    for (size_t j = 0; j < middle->cols; j++) {
        moose__kernels()->add_combination(PANEL(column(&sums, j), sums.rows, 1, 0), &factor,
                                          column(middle, j));
    }
    return MOOSE_OK;
}
