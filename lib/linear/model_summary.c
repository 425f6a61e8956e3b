#include "linear/model_summary.h"

#include "linear/coefficients.h"
#include "linear/residual_pass.h"

/* Weights outside this range would take whitened rows, or their squares, beyond a double. */
static const double MAX_MEAN_WEIGHT = 1e100;
/* The basis's slack allows for text with 15 digits. A perfect fit must be closer than that. */
static const double PERFECT_SHARE_OF_SLACK = 0.125;

/* With S = Z'Z, the traces of H, H'H and H'H H'H are those of S, S^2 and S^4. */
static moose_status set_penalised_df(moose_model *model)
{
    const size_t cols = model->basis.layout.cols;
    struct summary *summary = &model->summary;
    struct arena arena = {0};
    const struct panel overlap = take_panel(&arena, cols, cols);
    const struct panel square = take_panel(&arena, cols, cols);
    const moose_status status = moose__arena_status(&arena);
    if (status == MOOSE_OK) {
        moose__expand_quadratic_form(&model->basis.overlap, &overlap);
        moose__add_gram(&overlap, &square);
        summary->trace = summary->variance_df = 0;
        for (size_t j = 0; j < cols; j++) {
            summary->trace += column(&overlap, j)[j];
            summary->variance_df += column(&square, j)[j];
        }
        double shares = 0;
        for (size_t j = 0; j < cols; j++) {
            for (size_t i = 0; i <= j; i++) {
                const double share = column(&square, j)[i] / summary->variance_df;
                shares += (i == j ? 1 : 2) * share * share;
            }
        }
        summary->satterthwaite_df = summary->variance_df > 0 ? 1 / shares : 0;
    }
    moose__arena_free(&arena);
    return status;
}

static moose_status unframe_square(const moose_model *model, double framed, double *square)
{
    *square = framed * outcome_unit(model) * outcome_unit(model);
    return check_squares(*square, model->summary.total_weight,
                         framed > 0 && !(model->flags & MOOSE_FLAG_PERFECT_FIT));
}

moose_status moose__start_summary(moose_model *model, const struct moments *moments,
                                  const struct tally *tally)
{
    const struct basis *basis = &model->basis;
    const size_t outcome = basis->layout.outcome;
    const double rank = (double)basis->rank;
    const double offset = moose__mean_offset(moments, outcome);
    struct summary *summary = &model->summary;
    *summary = (struct summary){
        .count = (double)tally->counted,
        .total_weight = moose__total_weight(moments),
        .mean = moments->frame.centre[outcome] + offset * outcome_unit(model),
        .trace = rank,
        .variance_df = rank,
        .satterthwaite_df = rank,
    };
    const double weight = mean_weight(summary);
    if (!(weight <= MAX_MEAN_WEIGHT && weight >= 1 / MAX_MEAN_WEIGHT)) {
        return FAIL(MOOSE_ERROR_RANGE, "the mean weight is %g, but must be from 1e-100 to 1e100",
                    weight);
    }
    if (is_penalised(basis)) {
        TRY(set_penalised_df(model));
    }
    summary->residual_df = summary->count - summary_df(summary, MOOSE_DF_ERROR);

    const double norm = moose__uncentred_norm(moments, outcome);
    const double about_mean =
        column(&moments->gram, outcome)[outcome] - summary->total_weight * offset * offset;
    const double tss = basis->layout.intercept ? fmax(about_mean, 0) : norm * norm;
    model->flags = (basis->rank < outcome ? MOOSE_FLAG_DEPENDENT_COLUMNS : 0U) |
                   (is_penalised(basis) ? MOOSE_FLAG_PENALISED : 0U) |
                   (tally->counted < tally->rows ? MOOSE_FLAG_ZERO_WEIGHTS : 0U) |
                   (basis->rank <= basis->layout.intercept ? MOOSE_FLAG_NO_PREDICTORS : 0U) |
                   (tss == 0 ? MOOSE_FLAG_CONSTANT_OUTCOME : 0U);
    return unframe_square(model, tss, &summary->tss);
}

static void set_degrees_and_flags(moose_model *model, const struct residual_totals *totals)
{
    struct summary *summary = &model->summary;
    const double free_rows = summary->count - totals->saturated;
    if (is_penalised(&model->basis)) {
        summary->trace = totals->trace;
        summary->variance_df = totals->variance_df;
        summary->residual_df = totals->residual_df;
    }
    const double slack = model->basis.slack[model->basis.layout.outcome];
    model->flags |=
        (totals->saturated > 0 ? MOOSE_FLAG_LEVERAGE_ONE : 0U) |
        (summary->residual_df > 0 && free_rows > 0
             ? 0U
             : MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_LEVERAGE_ONE) |
        (sqrt(totals->rss) <= PERFECT_SHARE_OF_SLACK * slack ? MOOSE_FLAG_PERFECT_FIT : 0U);

    const double spread = summary->count * totals->noise_squares / totals->noise / totals->noise;
    summary->total_weight = totals->total_weight; /* the first pass summed rounded roots */
    summary->log_weights = totals->log_weights;
    summary->dispersion = totals->noise > 0 ? spread - 1 : 0;
    summary->partial_rows = model->flags & MOOSE_FLAG_NO_RESIDUAL_DF ? 0 : free_rows;
    summary->max_leverage = totals->variances.greatest * mean_weight(summary);
    model->bounded = is_penalised(&model->basis) || moose__has_long_tail(summary);
}

static moose_status set_errors(moose_model *model, const struct residual_totals *totals)
{
    struct summary *summary = &model->summary;
    const double defined = model->flags & MOOSE_FLAG_NO_RESIDUAL_DF ? NAN : 1;
    TRY(unframe_square(model, totals->rss, &summary->rss));
    TRY(unframe_square(model, defined * totals->press, &summary->press));
    TRY(check_squares(summary->press, totals->free_weight, false));
    summary->partial_loo_mse = summary->press / totals->free_weight;
    summary->press = model->flags & MOOSE_FLAG_LEVERAGE_ONE ? NAN : summary->press;
    TRY(unframe_square(model, defined * totals->noise, &summary->noise));
    const double unit = outcome_unit(model);
    summary->seen_noise = defined * totals->seen_noise * unit * unit;
    summary->estimation = defined * totals->estimation * unit * unit;
    /* Rounding must not make R2 negative, or other than 0 when nothing is explained. */
    if (model->flags & MOOSE_FLAG_NO_PREDICTORS || summary->rss > summary->tss) {
        summary->tss = summary->rss;
    }
    summary->variance = defined * summary->rss / summary->residual_df;
    return MOOSE_OK;
}

static void set_forms(moose_model *model, const struct residual_sums *sums)
{
    const struct basis *basis = &model->basis;
    const struct residual_totals *totals = sums->totals;
    const double trend_scale =
        totals->deviation > 0 ? 2 * model->summary.count / totals->deviation : 0;
    for (enum form form = 0; form < FORM_COUNT; form++) {
        for (size_t j = 0; j < basis->layout.cols; j++) {
            const double sum = basis->role[j] == ROLE_KEPT ? column(&sums->cross, form)[j] : 0;
            column(&model->forms, form)[j] = form == FORM_TREND ? trend_scale * sum : sum;
        }
    }
    model->shrunk.deviation_scale = trend_scale;
    model->shrunk.trend_mean =
        trend_scale * totals->weighted_deviation / model->summary.total_weight;
    moose__copy_panel(&sums->gram, &model->estimation);
    moose__make_quadratic_form(&model->estimation, basis->in_design);
}

moose_status moose__finish_summary(moose_model *model, double *data)
{
    const struct residual_sums sums = moose__residual_sums(&model->basis.layout, data);
    set_degrees_and_flags(model, sums.totals);
    TRY(set_errors(model, sums.totals));
    set_forms(model, &sums);
    return moose__set_coefficients(model, column(&sums.cross, CROSS_GRADIENT));
}
