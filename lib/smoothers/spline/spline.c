/* Fits a cubic smoothing spline. */
#include "smoothers/spline/spline.h"

#include "linear/penalty_rule.h"

/* With four knots to a degree of freedom, more of them barely change the fit. */
enum {
    DEFAULT_KNOTS = 2000,
    KNOTS_PER_DF = 4
};

/* Rounding adds about 1e-32 of the widest piece's cube, over the penalty, to a leverage. */
static const double VISIBLE_PENALTY = 1e-18;
static const double TRACE_SLACK = 1e-8;

/* penalty * (total weight * range^3)^power for a power of 1 or -1, with no overflow on the way. */
static double convert_penalty(const moose_smoother *smoother, double penalty, int power)
{
    const struct spline *spline = smoother->state;
    int exponents[3];
    const double unit = frexp(smoother->summary.total_weight, &exponents[0]) *
                        pow(frexp(spline->range, &exponents[1]), 3);
    const double fraction = frexp(penalty, &exponents[2]);
    return ldexp(fraction * pow(unit, power),
                 exponents[2] + power * (exponents[0] + 3 * exponents[1]));
}

/* Whether the penalty is so small that rounding can show in the leverage. */
static bool is_unpenalised(const struct spline *spline)
{
    return spline->penalty < VISIBLE_PENALTY * pow(spline->widest, 3);
}

/* A given penalty is in the spline's own units here. */
static moose_status solve_in(struct spline *spline, struct spline_settings settings, struct job job)
{
    SCRATCH(scratch);
    struct real_system system;
    TRY(moose__real_reduce(spline, spline->y, NULL, 0, moose__job_part(job, 0, 0.2), scratch,
                           &system));
    TRY(moose__spline_solve(spline, &system, settings.rule, settings.value,
                            moose__job_part(job, 0.2, 1)));
    if (spline->uneven && spline->penalty < 2 * spline->least_penalty) {
        return FAIL(MOOSE_ERROR_RANGE, "the weights, or the gaps in x, span a factor above 1e22, "
                                       "which is too uneven for so small a penalty");
    }
    const size_t size = spline->knots + 2;
    if (size < spline->distinct && !(spline->trace <= (double)size * (1 + TRACE_SLACK))) {
        return FAIL(MOOSE_ERROR_RANGE, "x is too uneven for so small a penalty on so few knots");
    }
    return MOOSE_OK;
}

static bool is_scored(moose_penalty_rule rule)
{
    return rule == MOOSE_PENALTY_GCV || rule == MOOSE_PENALTY_PRESS;
}

static moose_status fit_on_enough_knots(struct spline *spline, struct spline_settings settings,
                                        struct job job, struct arena *arena)
{
    const bool automatic = settings.knots == 0;
    const double trace = settings.rule == MOOSE_PENALTY_DF ? settings.value : spline->trace;
    const double wanted = fmax(ceil(KNOTS_PER_DF * trace) + 1, DEFAULT_KNOTS);
    size_t knots = automatic ? (size_t)fmin(wanted, (double)spline->distinct) : settings.knots;
    for (;; job = moose__job_part(job, 0.7, 1)) {
        TRY(moose__spline_knots(spline, knots, automatic, arena));
        TRY(solve_in(spline, settings, moose__job_part(job, 0, 0.65)));
        if (!spline->provisional) {
            return MOOSE_OK;
        }
        if (KNOTS_PER_DF * spline->trace > (double)knots) {
            knots *= KNOTS_PER_DF;
            continue;
        }
        bool misses = false;
        if (is_scored(settings.rule)) {
            TRY(moose__spline_misses_signal(spline, moose__job_part(job, 0.65, 0.7), &misses));
        }
        if (!misses) {
            return MOOSE_OK;
        }
        knots = spline->distinct;
    }
}

/* If there are copied rows, chooses the penalty without them and makes it the given one. */
static moose_status choose_without_copies(struct spline *spline, struct spline_settings *settings,
                                          struct job job)
{
    SCRATCH(scratch);
    struct spline originals;
    TRY(moose__spline_without_copies(spline, scratch, &originals));
    spline->has_copies = originals.points < spline->points;
    if (spline->has_copies) {
        TRY(fit_on_enough_knots(&originals, *settings, job, scratch));
        spline->trace = originals.trace;
        settings->rule = MOOSE_PENALTY_GIVEN;
        settings->value = originals.penalty;
    }
    return MOOSE_OK;
}

static moose_status fit_pieces(moose_smoother *smoother, struct spline_settings settings,
                               struct job job)
{
    struct spline *spline = smoother->state;
    const bool given = settings.rule == MOOSE_PENALTY_GIVEN;
    smoother->penalty = settings.value;
    smoother->chosen = settings.chosen || is_scored(settings.rule);
    if (settings.knot_x != NULL) {
        smoother->knots = settings.knots;
        settings.value = settings.own_penalty;
        TRY(moose__spline_given_knots(spline, settings.knot_x, settings.knots, &smoother->arena));
        return solve_in(spline, settings, job);
    }
    if (given) {
        settings.value = convert_penalty(smoother, settings.value, -1);
    } else if (is_scored(settings.rule)) {
        TRY(choose_without_copies(spline, &settings, moose__job_part(job, 0, 0.8)));
    }
    TRY(fit_on_enough_knots(spline, settings, moose__job_part(job, spline->has_copies ? 0.8 : 0, 1),
                            &smoother->arena));
    smoother->knots = spline->knots;
    smoother->penalty = given ? smoother->penalty : convert_penalty(smoother, spline->penalty, 1);
    return given || isnormal(smoother->penalty) ? MOOSE_OK : FAIL_SCALE("the chosen penalty");
}

/* The total weight of the points tied with point p, the first of them. Sets *end past the last. */
static double tied_weight(const struct spline *spline, size_t p, size_t *end)
{
    double total = 0;
    for (*end = p; *end < spline->points && spline->x[*end] == spline->x[p]; ++*end) {
        total += spline->weights[*end];
    }
    return total;
}

static moose_status fill_rows(void *context, const struct block *block)
{
    moose_smoother *smoother = context;
    const struct spline *spline = smoother->state;
    size_t j = spline_piece_of(spline, spline->x[block->first]);
    const bool unpenalised = is_unpenalised(spline);
    size_t tie_end = 0;
    double tie_weight = 0;
    for (size_t p = block->first; p < block->first + block->count; p++) {
        j += p == spline->first_point[j + 1];
        double basis[PIECE];
        spline_multipliers(spline, j, spline->x[p], basis);
        const double value = real_value(&spline->pieces[j], basis);
        const double residual = (spline->y[p] - value) * spline->y_scale;
        double leverage = spline->weights[p] * real_variance_at(&spline->pieces[j], basis);
        if (unpenalised) {
            /* Tied rows' leverages add up to at most 1. Near interpolation rounding only adds. */
            tie_weight = p < tie_end ? tie_weight : tied_weight(spline, p, &tie_end);
            leverage = fmin(leverage, spline->weights[p] / tie_weight);
        }
        const size_t i = spline->row[p];
        smoother->results.fitted[i] = spline->y_centre + value * spline->y_scale;
        smoother->results.residuals[i] = residual;
        smoother->results.leverage[i] = leverage > 1 ? 1 : leverage;
        smoother->results.loo_residuals[i] = smoother_loo_residual(residual, leverage);
    }
    return MOOSE_OK;
}

static moose_status fit_spline(moose_smoother *smoother, const struct sample *sample,
                               const void *settings, struct job job)
{
    struct spline *spline = smoother->state = TAKE(&smoother->arena, struct spline, 1);
    TRY(moose__arena_status(&smoother->arena));
    TRY(moose__spline_points(spline, smoother, sample->x, moose__job_part(job, 0, 0.2)));
    TRY(fit_pieces(smoother, *(const struct spline_settings *)settings,
                   moose__job_part(job, 0.2, 0.9)));
    /* Without a penalty, tied points are read together and so share one block. */
    const struct task task = {.count = spline->points,
                              .block_size =
                                  is_unpenalised(spline) ? spline->points : POINTS_PER_BLOCK,
                              .nanoseconds = 10,
                              .context = smoother,
                              .work = fill_rows};
    return moose__run(moose__job_part(job, 0.9, 1), &task);
}

const struct smoother_kind moose__spline_kind = {.id = SMOOTHER_SPLINE,
                                                 .fit = fit_spline,
                                                 .fourth_trace = moose__spline_fourth_trace,
                                                 .answer = moose__spline_answer,
                                                 .borrowing = moose__spline_borrowing,
                                                 .open_hat = moose__spline_open_hat};

moose_status moose_smoother_new_spline(const moose_matrix *x, const moose_vector *y,
                                       const moose_vector *weights, size_t knots,
                                       moose_penalty_rule rule, double value,
                                       const moose_options *options, moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    struct sample sample;
    TRY(moose__training_sample(x, y, weights, &sample));
    if (x->cols != 1) {
        return FAIL(MOOSE_ERROR_SHAPE, "x has %zu columns, but a spline takes one", x->cols);
    }
    if (knots == 1) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "a spline needs at least two knots");
    }
    TRY(moose__check_penalty_rule(rule, value));
    return moose__smoother_new(
        &moose__spline_kind, &sample,
        &(struct spline_settings){.knots = knots, .rule = rule, .value = value}, options, smoother);
}
