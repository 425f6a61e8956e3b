#include "assessment/summary.h"

/* Errors are added to each other later, and must not overflow then. */
static const double SQUARES_HEADROOM = 4;

moose_status moose__check_squares(double sum, double total_weight, bool matters)
{
    const double mean = sum / total_weight;
    if (isinf(SQUARES_HEADROOM * fmax(sum, mean)) || (matters && fmin(sum, mean) < DBL_MIN)) {
        return FAIL(MOOSE_ERROR_RANGE, "the squares of y are too %s for a double; rescale y",
                    mean > 1 ? "large" : "small");
    }
    return MOOSE_OK;
}

static moose_status unframe(const struct summary *summary, double framed, double *square)
{
    *square = framed * summary->unit * summary->unit;
    return moose__check_squares(*square, summary->total_weight,
                                framed > 0 && !(summary->flags & MOOSE_FLAG_PERFECT_FIT));
}

moose_status moose__start_summary(struct summary *summary, const struct moments *moments,
                                  const struct tally *tally)
{
    const size_t outcome = moments->layout.outcome;
    const double offset = moose__mean_offset(moments, outcome);
    const double weight = moose__total_weight(moments);
    const double unit = 1 / moments->frame.scale[outcome];
    const double off_centre = moments->layout.intercept ? weight * offset * offset : 0;
    const double tss = fmax(column_squares(moments, outcome) - off_centre, 0);
    *summary =
        (struct summary){.flags = (tally->counted < tally->rows ? MOOSE_FLAG_ZERO_WEIGHTS : 0U) |
                                  (tss == 0 ? MOOSE_FLAG_CONSTANT_OUTCOME : 0U),
                         .about_mean = moments->layout.intercept,
                         .unit = unit,
                         .count = (double)tally->counted,
                         .total_weight = weight,
                         .mean = moments->frame.centre[outcome] + offset * unit};
    return unframe(summary, tss, &summary->tss);
}

moose_status moose__summarise_outcome(const struct sample *sample, struct summary *summary,
                                      double *rounding)
{
    const struct layout layout = layout_of(0, true);
    SMALL_SCRATCH(scratch);
    const struct moments moments = take_moments(scratch, &layout);
    TRY(moose__arena_status(scratch));
    moose_matrix none;
    const struct sample outcomes = without_predictors(*sample, &none);
    struct gathered gathered = {.sums = moments.frame.centre};
    TRY(moose__add_moments(moose__job(&(moose_options){.threads = 1}), &layout, &outcomes,
                           &gathered));
    if (gathered.tally.counted == 0) {
        return FAIL_NO_WEIGHT();
    }
    *rounding = ROUNDING * (moose__uncentred_norm(&moments, layout.outcome) +
                            column_norm(&moments, layout.outcome));
    return moose__start_summary(summary, &moments, &gathered.tally);
}

void moose__set_rank(struct summary *summary, size_t rank, size_t size)
{
    summary->regression = true;
    summary->trace = summary->variance_df = summary->satterthwaite_df = (double)rank;
    summary->residual_df = summary->count - (double)rank;
    moose__flag_rank(summary, rank, size);
}

void moose__flag_rank(struct summary *summary, size_t rank, size_t size)
{
    summary->flags &= ~(uint32_t)(MOOSE_FLAG_DEPENDENT_COLUMNS | MOOSE_FLAG_NO_PREDICTORS);
    summary->flags |= (rank < size ? MOOSE_FLAG_DEPENDENT_COLUMNS : 0U) |
                      (rank <= summary->about_mean ? MOOSE_FLAG_NO_PREDICTORS : 0U);
}

moose_status moose__set_rss(struct summary *summary, double rss, double rounding)
{
    const uint32_t no_df =
        MOOSE_FLAG_NO_RESIDUAL_DF | (summary->regression ? MOOSE_FLAG_LEVERAGE_ONE : 0U);
    summary->flags |= (summary->residual_df > 0 ? 0U : no_df) |
                      (is_perfect(rss, rounding) ? MOOSE_FLAG_PERFECT_FIT : 0U);
    TRY(unframe(summary, rss, &summary->rss));
    /* Rounding must not make R2 negative, or other than 0 when nothing is explained. */
    if (summary->regression &&
        (summary->flags & MOOSE_FLAG_NO_PREDICTORS || summary->rss > summary->tss)) {
        summary->tss = summary->rss;
    }
    summary->variance =
        summary->flags & MOOSE_FLAG_NO_RESIDUAL_DF ? NAN : summary->rss / summary->residual_df;
    return MOOSE_OK;
}

static moose_status set_press(struct summary *summary, const struct row_totals *totals)
{
    const bool none = summary->regression && summary->flags & MOOSE_FLAG_NO_RESIDUAL_DF;
    summary->partial_rows = none ? 0 : summary->count - totals->unpredictable;
    TRY(unframe(summary, none ? NAN : totals->press, &summary->press));
    TRY(moose__check_squares(summary->press, totals->predictable_weight, false));
    summary->partial_loo_mse = summary->press / totals->predictable_weight;
    if (summary->partial_rows < summary->count) {
        summary->flags |= MOOSE_FLAG_LEVERAGE_ONE;
        summary->press = NAN;
    }
    return MOOSE_OK;
}

moose_status moose__finish_summary(struct summary *summary, const struct row_totals *totals,
                                   double rounding)
{
    if (!summary->regression || summary->flags & MOOSE_FLAG_PENALISED) {
        summary->trace = totals->trace;
        summary->variance_df = totals->variance_df;
        summary->residual_df = totals->residual_df;
    }
    summary->total_weight = totals->total_weight; /* the first pass summed rounded roots */
    summary->log_weights = totals->log_weights;
    summary->max_leverage = totals->variances.greatest * mean_weight(summary);
    TRY(moose__set_rss(summary, totals->rss, rounding));
    TRY(set_press(summary, totals));

    const double unit = isnan(summary->variance) ? NAN : summary->unit;
    const double spread = summary->count * totals->noise_squares / totals->noise / totals->noise;
    summary->dispersion = totals->noise > 0 ? spread - 1 : 0;
    summary->seen_noise = totals->seen_noise * unit * unit;
    summary->estimation = totals->estimation * unit * unit;
    return unframe(summary, isnan(unit) ? NAN : totals->noise, &summary->noise);
}

double moose__df(const struct summary *summary, moose_df kind)
{
    switch (summary ? kind : 0) {
    case MOOSE_DF_TRACE:
        return summary->trace;
    case MOOSE_DF_VARIANCE:
        return summary->variance_df;
    case MOOSE_DF_ERROR:
        return 2 * summary->trace - summary->variance_df;
    case MOOSE_DF_SATTERTHWAITE:
        return summary->satterthwaite_df;
    case MOOSE_DF_RESIDUAL:
        return summary->residual_df;
    case MOOSE_DF_RESIDUAL_APPROXIMATE:
        return summary->count - 1.25 * summary->trace + 0.5;
    default:
        return NAN;
    }
}

double moose__log_likelihood(const struct summary *summary)
{
    if (summary == NULL || is_noiseless(summary) || summary->flags & MOOSE_FLAG_PENALISED) {
        return NAN;
    }
    const double per_row = log(2 * M_PI) + 1 + log(summary->rss / summary->count);
    return (summary->log_weights - summary->count * per_row) / 2;
}

double moose__criterion(const struct summary *summary, moose_criterion criterion, double variance)
{
    switch (summary ? criterion : 0) {
    case MOOSE_CRITERION_RSS:
        return summary->rss;
    case MOOSE_CRITERION_CP:
        return variance > 0 ? summary->rss / variance - summary->count + 2 * summary->trace : NAN;
    case MOOSE_CRITERION_R2:
        return summary_r2(summary, summary->rss);
    case MOOSE_CRITERION_ADJUSTED_R2:
        return summary_r2(summary, summary->variance * (summary->count - summary->about_mean));
    case MOOSE_CRITERION_CP_MEAN_ERROR:
        return summary->rss - summary->count * variance + 2 * summary->trace * variance;
    case MOOSE_CRITERION_CP_PREDICTION_ERROR:
        return summary->rss + 2 * summary->trace * variance;
    case MOOSE_CRITERION_AIC:
        return -2 * moose__log_likelihood(summary) + 2 * (summary->trace + 1);
    case MOOSE_CRITERION_BIC:
        return -2 * moose__log_likelihood(summary) + log(summary->count) * (summary->trace + 1);
    case MOOSE_CRITERION_GCV:
        return summary_gcv(summary, summary->count - summary->trace);
    default:
        return NAN;
    }
}

double moose__partial_loo_mse(const struct summary *summary, size_t *rows)
{
    if (rows != NULL) {
        *rows = summary ? (size_t)summary->partial_rows : 0;
    }
    return summary ? summary->partial_loo_mse : NAN;
}
