/* Deletion diagnostics (Belsley, Kuh and Welsch 1980), from each row's leverage and residual. */
#include <moose/influence.h>

#include "linear/coefficients.h"
#include "linear/same_rows.h"

static const uint32_t NO_SCALE = MOOSE_FLAG_PENALISED | MOOSE_FLAG_PERFECT_FIT;

/* e sqrt(w / (1 - h)), whose square is what RSS loses without the row. */
static double scaled_residual(const moose_fit *fit, size_t i, double weight)
{
    if (weight == 0 || fit->model.summary.flags & NO_SCALE) {
        return NAN;
    }
    const double e = fit->results.residuals[i];
    return copysign(sqrt(weight * e * fit->results.loo_residuals[i]), e);
}

static double deviation_without(const moose_fit *fit, size_t i, double scaled)
{
    const struct summary *summary = &fit->model.summary;
    /* Pooled, the variance also counts the rows under the groups' dummies. */
    const bool pooled = is_pooled(fit->model.grouping);
    const double df =
        pooled ? summary->count - (double)fit->model.basis.rank : summary->residual_df;
    if (isnan(scaled) || df < 2) {
        return NAN;
    }
    double rss = (pooled ? summary->variance * df : summary->rss) - scaled * scaled;
    for (size_t r = 0; rss < summary->rss / 2 && r < fit->remote.count; r++) {
        rss = fit->remote.rows[r].position == i ? fit->remote.rows[r].rss_without : rss;
    }
    return sqrt(fmax(rss, 0) / (df - 1));
}

static double influence(const moose_fit *fit, size_t i, double weight, moose_influence measure)
{
    const struct summary *summary = &fit->model.summary;
    const double scaled = scaled_residual(fit, i, weight);
    const double e = fit->results.residuals[i];
    /* h / (1 - h), with the digits that the leave-one-out residual has. */
    const double odds = e != 0 ? fit->results.leverage[i] * (fit->results.loo_residuals[i] / e) : 0;
    switch (measure) {
    case MOOSE_INFLUENCE_STANDARDISED:
        return scaled / sqrt(summary->variance);
    case MOOSE_INFLUENCE_STUDENTISED:
        return scaled / deviation_without(fit, i, scaled);
    case MOOSE_INFLUENCE_COOKS_DISTANCE:
        return scaled * scaled / summary->variance * odds / fmax(summary->trace, 1);
    default:
        return scaled / deviation_without(fit, i, scaled) * sqrt(odds);
    }
}

moose_status moose_fit_influence(const moose_fit *fit, const moose_vector *weights,
                                 moose_influence measure, double *values, size_t count)
{
    if (measure < MOOSE_INFLUENCE_STANDARDISED || measure > MOOSE_INFLUENCE_DFFITS) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a measure of influence", (int)measure);
    }
    TRY(moose__check_same_weights(fit, weights));
    TRY(moose__check_output(values, count, fit->rows, "values"));
    for (size_t i = 0; i < count; i++) {
        values[i] = influence(fit, i, weight_at(weights, i), measure);
    }
    return MOOSE_OK;
}

/* Each row's output is base + factor * (b - b_(i)), over s_(i) if it is studentised. */
struct changing {
    const moose_fit *fit;
    struct panel loadings; /* transposed */
    double *base, *factor;
    bool studentised;
    double *out;
};

static void write_changes(const void *context, const struct reader *reader,
                          const struct panel *changes, double *sums)
{
    (void)sums;
    const struct changing *c = context;
    const moose_model *model = &c->fit->model;
    const struct panel design = design_of(&model->basis, reader);
    moose__multiply(&design, &c->loadings, changes);
    for (size_t i = 0; i < design.rows; i++) {
        const size_t row = reader->first + i;
        const double w = reader->weight[i];
        double error = w > 0 ? reader->root[i] * c->fit->results.loo_residuals[row] : 0;
        error /= c->studentised ? deviation_without(c->fit, row, scaled_residual(c->fit, row, w))
                                : model->outcome.unit;
        for (size_t j = 0; j < c->loadings.cols; j++) {
            c->out[row * c->loadings.cols + j] =
                c->base[j] + c->factor[j] * (column(changes, j)[i] * error);
        }
    }
}

static moose_status changes(const moose_matrix *x, const moose_vector *weights,
                            const moose_options *options, struct changing *c, size_t count)
{
    struct sample sample;
    TRY(moose__revisit_sample(c->fit, x, weights, &sample));
    SCRATCH(arena);
    const moose_model *model = &c->fit->model;
    const size_t size = model_size(model);
    TRY(moose__check_output(c->out, count, saturating_product(sample.count, size),
                            c->studentised ? "dfbetas" : "coefficients"));
    struct job job = moose__job(options);
    TRY(moose__narrow(&job, model->narrowing, arena, &sample, NULL));
    const struct panel loadings = moose__take_loadings(model, arena);
    c->loadings = take_panel(arena, model->basis.layout.size, size);
    c->base = TAKE(arena, double, size);
    c->factor = TAKE(arena, double, padded(size));
    TRY(moose__arena_status(arena));

    moose__transpose(&loadings, &c->loadings);
    moose__whitened_squares(&model->basis, &loadings, c->factor);
    for (size_t j = 0; j < size; j++) {
        if (c->studentised) {
            c->factor[j] = model->dependent[j] ? NAN : 1 / sqrt(c->factor[j]);
        } else {
            c->base[j] = model->coefficients[j];
            c->factor[j] = model->dependent[j] ? 0 : -moose__coefficient_unit(model, j);
        }
    }
    return moose__revisit(
        job, &sample,
        &(struct revisit){
            .fit = c->fit, .visit = write_changes, .context = c, .spare_columns = size});
}

moose_status moose_fit_dfbetas(const moose_fit *fit, const moose_matrix *x,
                               const moose_vector *weights, const moose_options *options,
                               double *dfbetas, size_t count)
{
    return changes(x, weights, options,
                   &(struct changing){.fit = fit, .studentised = true, .out = dfbetas}, count);
}

moose_status moose_fit_loo_coefficients(const moose_fit *fit, const moose_matrix *x,
                                        const moose_vector *weights, const moose_options *options,
                                        double *coefficients, size_t count)
{
    return changes(x, weights, options, &(struct changing){.fit = fit, .out = coefficients}, count);
}
