#include "regression/summary.h"

#include "regression/coefficients.h"
#include "regression/residual_pass.h"

/* Weights outside this range would take whitened rows, or their squares, beyond a double. */
static const double MAX_MEAN_WEIGHT = 1e100;
/* The basis's slack allows for text with 15 digits. A perfect fit must be closer than that. */
static const double PERFECT_SHARE_OF_SLACK = 0.125;

/* With S = Z'Z, the traces of H, H'H and H'H H'H are those of S, S^2 and S^4. */
static moose_status set_penalised_df(moose_model *model)
{
    const size_t cols = model->basis.layout.cols;
    struct training *training = &model->training;
    struct arena arena = {0};
    const struct panel overlap = take_panel(&arena, cols, cols);
    const struct panel square = take_panel(&arena, cols, cols);
    const moose_status status = moose__arena_status(&arena);
    if (status == MOOSE_OK) {
        moose__expand_quadratic_form(&model->basis.overlap, &overlap);
        moose__add_gram(&overlap, &square);
        training->trace = training->variance_df = 0;
        for (size_t j = 0; j < cols; j++) {
            training->trace += column(&overlap, j)[j];
            training->variance_df += column(&square, j)[j];
        }
        double shares = 0;
        for (size_t j = 0; j < cols; j++) {
            for (size_t i = 0; i <= j; i++) {
                const double share = column(&square, j)[i] / training->variance_df;
                shares += (i == j ? 1 : 2) * share * share;
            }
        }
        training->satterthwaite_df = training->variance_df > 0 ? 1 / shares : 0;
    }
    moose__arena_free(&arena);
    return status;
}

static moose_status unframe_square(const moose_model *model, double framed, double *square)
{
    *square = framed * outcome_unit(model) * outcome_unit(model);
    return check_squares(*square, model->training.total_weight,
                         framed > 0 && !(model->flags & MOOSE_FLAG_PERFECT_FIT));
}

moose_status moose__start_summary(moose_model *model, const struct moments *moments,
                                  const struct tally *tally)
{
    const struct basis *basis = &model->basis;
    const size_t outcome = basis->layout.outcome;
    const double rank = (double)basis->rank;
    const double offset = moose__mean_offset(moments, outcome);
    struct training *training = &model->training;
    *training = (struct training){
        .count = (double)tally->counted,
        .total_weight = moose__total_weight(moments),
        .mean = moments->frame.centre[outcome] + offset * outcome_unit(model),
        .trace = rank,
        .variance_df = rank,
        .satterthwaite_df = rank,
    };
    const double weight = mean_weight(training);
    if (!(weight <= MAX_MEAN_WEIGHT && weight >= 1 / MAX_MEAN_WEIGHT)) {
        return FAIL(MOOSE_ERROR_RANGE, "the mean weight is %g, but must be from 1e-100 to 1e100",
                    weight);
    }
    if (is_penalised(basis)) {
        TRY(set_penalised_df(model));
    }
    training->residual_df = training->count - training_df(training, MOOSE_DF_ERROR);

    const double norm = moose__uncentred_norm(moments, outcome);
    const double about_mean =
        column(&moments->gram, outcome)[outcome] - training->total_weight * offset * offset;
    const double tss = basis->layout.intercept ? fmax(about_mean, 0) : norm * norm;
    model->flags = (basis->rank < outcome ? MOOSE_FLAG_DEPENDENT_COLUMNS : 0U) |
                   (is_penalised(basis) ? MOOSE_FLAG_PENALISED : 0U) |
                   (tally->counted < tally->rows ? MOOSE_FLAG_ZERO_WEIGHTS : 0U) |
                   (basis->rank <= basis->layout.intercept ? MOOSE_FLAG_NO_PREDICTORS : 0U) |
                   (tss == 0 ? MOOSE_FLAG_CONSTANT_OUTCOME : 0U);
    return unframe_square(model, tss, &training->tss);
}

static void set_degrees_and_flags(moose_model *model, const struct residual_totals *totals)
{
    struct training *training = &model->training;
    const double free_rows = training->count - totals->saturated;
    if (is_penalised(&model->basis)) {
        training->trace = totals->trace;
        training->variance_df = totals->variance_df;
        training->residual_df = totals->residual_df;
    }
    const double slack = model->basis.slack[model->basis.layout.outcome];
    model->flags |=
        (totals->saturated > 0 ? MOOSE_FLAG_LEVERAGE_ONE : 0U) |
        (training->residual_df > 0 && free_rows > 0
             ? 0U
             : MOOSE_FLAG_NO_RESIDUAL_DF | MOOSE_FLAG_LEVERAGE_ONE) |
        (sqrt(totals->rss) <= PERFECT_SHARE_OF_SLACK * slack ? MOOSE_FLAG_PERFECT_FIT : 0U);

    const double spread = training->count * totals->noise_squares / totals->noise / totals->noise;
    training->total_weight = totals->total_weight; /* the first pass summed rounded roots */
    training->log_weights = totals->log_weights;
    training->dispersion = totals->noise > 0 ? spread - 1 : 0;
    training->partial_rows = model->flags & MOOSE_FLAG_NO_RESIDUAL_DF ? 0 : free_rows;
    training->max_leverage = totals->variances.greatest * mean_weight(training);
    model->bounded = is_penalised(&model->basis) || moose__has_long_tail(training);
}

static moose_status set_errors(moose_model *model, const struct residual_totals *totals)
{
    struct training *training = &model->training;
    const double defined = model->flags & MOOSE_FLAG_NO_RESIDUAL_DF ? NAN : 1;
    TRY(unframe_square(model, totals->rss, &training->rss));
    TRY(unframe_square(model, defined * totals->press, &training->press));
    TRY(check_squares(training->press, totals->free_weight, false));
    training->partial_loo_mse = training->press / totals->free_weight;
    training->press = model->flags & MOOSE_FLAG_LEVERAGE_ONE ? NAN : training->press;
    TRY(unframe_square(model, defined * totals->noise, &training->noise));
    const double unit = outcome_unit(model);
    training->seen_noise = defined * totals->seen_noise * unit * unit;
    training->estimation = defined * totals->estimation * unit * unit;
    /* Rounding must not make R2 negative, or other than 0 when nothing is explained. */
    if (model->flags & MOOSE_FLAG_NO_PREDICTORS || training->rss > training->tss) {
        training->tss = training->rss;
    }
    training->variance = defined * training->rss / training->residual_df;
    return MOOSE_OK;
}

static void set_forms(moose_model *model, const struct residual_sums *sums)
{
    const struct basis *basis = &model->basis;
    const struct residual_totals *totals = sums->totals;
    const double trend_scale =
        totals->deviation > 0 ? 2 * model->training.count / totals->deviation : 0;
    for (enum form form = 0; form < FORM_COUNT; form++) {
        for (size_t j = 0; j < basis->layout.cols; j++) {
            const double sum = basis->role[j] == ROLE_KEPT ? column(&sums->cross, form)[j] : 0;
            column(&model->forms, form)[j] = form == FORM_TREND ? trend_scale * sum : sum;
        }
    }
    model->shrunk.deviation_scale = trend_scale;
    model->shrunk.trend_mean =
        trend_scale * totals->weighted_deviation / model->training.total_weight;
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
