/* A test sample's squared error is that of its groups' mean errors, and that about those means. The
 * first has about as many degrees of freedom as there are groups, and a variance that is itself
 * estimated, so it is an F variable Q. The noise's level is a lognormal L. In shares of the MSE,
 *
 *     error = L (within + means Q) + fitting Q.
 *
 * With one group Q is far from normal, so the quantiles come from a quadrature over it. */
#include "assessment/shared_interval.h"

#include "linalg/line_search.h"

enum {
    NODES = 361
};

/* The nodes are deviations of log Q times sinh(v), for v up to this: far enough for any level. */
static const double REACH = 4.5;
static const double MAX_LOG_END = 60;
static const double END_TOLERANCE = 1e-12;

struct error_model {
    double within, means, fitting;
    double centre, deviation;             /* of log L */
    double values[NODES], chances[NODES]; /* of Q */
    double side, log_tail; /* the end that is sought: 1 for the upper, -1 for the lower */
};

static void lay_nodes(struct error_model *model, double df, double estimate_df)
{
    const double deviation = sqrt(2 / df + 2 / estimate_df);
    const double share = df / (df + estimate_df);
    double total = 0;
    for (size_t n = 0; n < NODES; n++) {
        const double v = REACH * (2 * (double)n / (NODES - 1) - 1);
        const double u = deviation * sinh(v);
        model->values[n] = exp(u);
        model->chances[n] = cosh(v) * exp(df / 2 * (u - log1p(share * expm1(u)) / share));
        total += model->chances[n];
    }
    for (size_t n = 0; n < NODES; n++) {
        model->chances[n] /= total;
    }
}

static moose_status excess_tail(void *context, double log_end, double *value)
{
    const struct error_model *m = context;
    const double end = exp(log_end);
    double tail = 0;
    for (size_t n = 0; n < NODES; n++) {
        const double left = end - m->fitting * m->values[n];
        const double noise = m->within + m->means * m->values[n];
        const double z = left > 0 ? (log(left / noise) - m->centre) / m->deviation : -INFINITY;
        tail += m->chances[n] * erfc(m->side * z * M_SQRT1_2) / 2;
    }
    *value = m->side * (log(fmax(tail, DBL_MIN)) - m->log_tail);
    return MOOSE_OK;
}

/* The interval always holds the MSE itself. */
static double find_end(struct error_model *model, double side, double level)
{
    double end = 0;
    model->side = side;
    model->log_tail = log((1 - level) / 2);
    (void)moose__find_root((struct curve){excess_tail, model}, side > 0 ? 0 : -MAX_LOG_END,
                           side > 0 ? MAX_LOG_END : 0, END_TOLERANCE, &end);
    return end;
}

/* The leverage of the mean test row's d. */
static double centre_leverage(const moose_projection *projection)
{
    const double weight = projection->totals->total_weight;
    const double own = projection->shared->all.mean_own / weight / weight;
    return fmax(moose__mean_row_leverage(projection) - own, 0);
}

/* What such groups' d owe to their means. */
static double between_leverage(const moose_projection *projection)
{
    const struct shared_errors *shared = projection->shared;
    return shared->all.exposure / projection->totals->total_weight *
           shared->doubts.between_leverage;
}

double moose__shared_departure(const moose_projection *projection)
{
    const struct projection_totals *totals = projection->totals;
    const double usual = projection->shared->doubts.within_leverage + between_leverage(projection);
    const double ratio =
        (totals->leverage - projection->shared->all.own) / totals->total_weight / usual;
    return ratio > 1 && isfinite(ratio) ? log(ratio) : 0;
}

/* Satterthwaite's, for a normal error in each group, one that all share, and the rest of the
 * coefficients'. */
static double error_df(const moose_projection *projection, double dispersion)
{
    const struct projection_totals *totals = projection->totals;
    const struct shared_sums *all = &projection->shared->all;
    const struct group_doubts *doubts = &projection->shared->doubts;
    const double centre = doubts->variance * centre_leverage(projection);
    const double common = centre * totals->total_weight;
    const double rest = fmax(doubts->variance * (totals->leverage - all->own) - common, 0);
    const double total = doubts->variance * all->own + all->means + common + rest;
    const double squares = all->error_squares + (dispersion / 2 - 1) * all->mean_squares +
                           common * common + 2 * centre * all->weighted_error +
                           rest * rest / fmax(1, fmin(doubts->rank - 1, totals->count));
    return fmax(total * total / squares, 1);
}

/* The part of the rows' leverage that rests on the variance of a group's mean. It can exceed the
 * whole, where the variance between groups was found to be near 0, and may not be. */
static double exposed_leverage(const struct shared_errors *shared)
{
    const struct group_doubts *doubts = &shared->doubts;
    /* The coefficients that took degrees of freedom from it have errors of that scale too. */
    return doubts->between_df > 0 ? shared->all.exposure * doubts->between_scale *
                                        (doubts->groups / doubts->between_df)
                                  : 0;
}

/* Sets L, given the variance that its logarithm has from doubts about the whole model. */
static void model_level(const moose_projection *projection, double dispersion, double common,
                        struct error_model *model)
{
    const struct shared_sums *all = &projection->shared->all;
    const struct group_doubts *doubts = &projection->shared->doubts;
    const double weight = projection->totals->total_weight;
    const double noise = framed_square(&projection->summary, projection->totals->noise);
    const double unseen = all->exposure / weight;
    const double groups = doubts->noise_spread * fmin(all->noise_squares / noise / noise, 1);
    const double rows = dispersion * fmin(all->within_squares / noise / noise, 1);
    /* Rohlfs's estimator takes a known group's noise from its own few rows. */
    const double own = projection->estimator == MOOSE_ESTIMATOR_ROHLFS
                           ? (1 - unseen) * all->mean_own / weight / weight
                           : 0;
    const double offset = own + fmax(centre_leverage(projection) - between_leverage(projection), 0);
    const double slope = log1p(dispersion * offset * mean_weight(&projection->summary));
    model->centre = -(groups + rows) / 2;
    model->deviation =
        sqrt(common + groups + rows + slope + unseen * doubts->noise_spread / doubts->groups);
}

struct range moose__shared_interval(const moose_projection *projection, double level,
                                    double dispersion, double drift)
{
    const struct summary *summary = &projection->summary;
    const struct projection_totals *totals = projection->totals;
    const struct shared_errors *shared = projection->shared;
    const double sum = framed_square(summary, totals->noise + totals->estimation);
    const double known =
        fmin(fmax(framed_square(summary, totals->noise + totals->adaptive.bias) / sum, 0), 1);
    const double means = fmin(shared->all.means / sum, known);
    struct error_model model = {.within = known - means, .means = means, .fitting = 1 - known};

    /* Q takes the doubt about the variance between groups, up to its own size. L takes any more. */
    const double exposed = shared->doubts.variance * exposed_leverage(shared) / sum;
    const double between_doubt = exposed > 0 ? 2 / shared->doubts.between_df : 0;
    const double share = fmin(exposed / (model.fitting + means), 1);
    const double beyond = fmax(exposed - model.fitting - means, 0);
    const double level_doubt = dispersion / summary->residual_df;
    lay_nodes(&model, error_df(projection, dispersion),
              2 / fmin(fmax(share * share * between_doubt, level_doubt), 2));
    model_level(projection, dispersion,
                level_doubt + drift + log1p(beyond * beyond * between_doubt), &model);
    return (struct range){find_end(&model, -1, level), find_end(&model, 1, level)};
}

double moose__shared_df(const moose_projection *projection)
{
    const double exposed = exposed_leverage(projection->shared);
    const double share = fmin(exposed / projection->totals->leverage, 1);
    const double between = exposed > 0 ? share * share / projection->shared->doubts.between_df : 0;
    return 1 / fmax(between, 1 / projection->summary.residual_df);
}
