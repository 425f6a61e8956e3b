/* Tests a smoother against a simpler fit (docs/smoothers.md).
 *
 * Each RSS is y'Ay in coordinates scaled by the weights. If the simpler fit is right, their ratio r
 * is exceeded with the chance that v'(A0 / r - A1)v > 0 for normal v. */
#include "smoothers/comparison.h"

#include "linalg/distributions.h"
#include "linalg/spectrum.h"
#include "smoothers/spline/spline.h"

#include <string.h>

/* Two fits whose residual degrees of freedom are closer than this are as simple as each other. */
static const double LEAST_EXTRA_DF = 1e-3;
/* Of A0 / r. With one residual degree of freedom, say, the form cancels and every y gives r. */
static const double CANCELLED_FORM = 1e-10;

/* The splines that stand in for one whose penalty y chose: this many degrees of freedom beyond the
 * simpler fit's, and then ever more. So far apart, their tests are nearly independent. */
static const double FIRST_RUNG = 2;
static const double RUNG_RATIO = 6;
enum {
    MOST_RUNGS = 6 /* 15,000 degrees of freedom; the next would take longer than all of these */
};

struct comparison {
    const struct simpler *simpler;
    struct hat hat;
    struct panel work; /* of a column for each of enum work */
    double *parts;     /* of a vector, along z */
    double ratio, residual_df;
};

enum work {
    WORK_IN,
    WORK_SIMPLER,
    WORK_FULLER,
    WORK_SMOOTHED,
    WORK_COLUMNS
};

/* vector = (I - H) vector, or the transpose of that. */
static moose_status leave_residuals(struct job job, const struct comparison *c,
                                    const struct hat *hat, bool transposed, double *vector)
{
    const struct panel smoothed = columns(&c->work, WORK_SMOOTHED, 1);
    if (hat->apply != NULL) {
        TRY(hat->apply(hat, job, transposed, vector, smoothed.data));
        moose__kernels()->add_combination(&smoothed, &(double){-1}, vector);
        return MOOSE_OK;
    }
    const struct panel *z = &c->simpler->z;
    memset(c->parts, 0, z->cols * sizeof(double));
    moose__kernels()->add_dots(z, vector, c->parts);
    for (size_t j = 0; j < z->cols; j++) {
        c->parts[j] = -c->parts[j];
    }
    moose__kernels()->add_combination(z, c->parts, vector);
    return MOOSE_OK;
}

/* Against a regression the smoother is given its residuals, so that its coefficients never matter.
 * That changes nothing where the smoother reproduces the regression, as a spline does a line. */
static moose_status apply_form(void *context, struct job job, const double *in, double *out)
{
    const struct comparison *c = context;
    const moose_smoother *smoother = c->hat.smoother;
    const struct hat *simpler_hat = &c->simpler->hat;
    const bool regression = simpler_hat->apply == NULL;
    double *simpler = column(&c->work, WORK_SIMPLER);
    double *fuller = column(&c->work, WORK_FULLER);
    for (size_t i = 0, p = 0; i < smoother->rows; i++) {
        simpler[i] = fuller[i] = smoother->weights[i] > 0 ? in[p++] : 0;
    }
    TRY(leave_residuals(job_share(job, 0, 1, 4), c, simpler_hat, false, simpler));
    if (regression) {
        memcpy(fuller, simpler, smoother->rows * sizeof(double));
    }
    TRY(leave_residuals(job_share(job, 1, 2, 4), c, &c->hat, false, fuller));
    TRY(leave_residuals(job_share(job, 2, 3, 4), c, &c->hat, true, fuller));
    TRY(leave_residuals(job_share(job, 3, 4, 4), c, simpler_hat, true,
                        regression ? fuller : simpler));
    for (size_t i = 0, p = 0; i < smoother->rows; i++) {
        if (smoother->weights[i] > 0) {
            out[p++] = simpler[i] / c->ratio - fuller[i];
        }
    }
    return MOOSE_OK;
}

/* Sets the ratio and the residual df for a smoother that is given a regression's residuals. */
static moose_status smooth_residuals(struct job job, struct comparison *c)
{
    const moose_smoother *smoother = c->hat.smoother;
    const struct simpler *simpler = c->simpler;
    const size_t n = smoother->rows;
    const size_t steps = simpler->z.cols + 1;
    double *vector = column(&c->work, WORK_IN);
    for (size_t j = 0; j < simpler->z.cols; j++) {
        memcpy(vector, column(&simpler->z, j), n * sizeof(double));
        TRY(leave_residuals(job_share(job, j, j + 1, steps), c, &c->hat, false, vector));
        c->residual_df -= dot(vector, vector, n);
    }
    for (size_t i = 0; i < n; i++) {
        const double weight = smoother->weights[i];
        vector[i] = weight > 0 ? sqrt(weight) * (simpler->residuals[i] / simpler->summary.unit) : 0;
    }
    const double rss = dot(vector, vector, n);
    TRY(leave_residuals(job_share(job, steps - 1, steps, steps), c, &c->hat, false, vector));
    c->ratio = rss / dot(vector, vector, n);
    return MOOSE_OK;
}

moose_status moose__open_smoother(struct job job, const moose_smoother *smoother,
                                  struct arena *arena, struct hat *hat, struct summary *summary)
{
    SCRATCH(scratch);
    struct smoother_noise noise;
    TRY(moose__summarise_smoother(moose__job_part(job, 0, 0.5), smoother, false, scratch, &noise));
    *summary = noise.summary;
    *hat = (struct hat){.smoother = smoother};
    return smoother->kind->open_hat(hat, moose__job_part(job, 0.5, 1), arena);
}

/* Finds all but the p-value. The ratio is NaN where there is no noise to test against. */
static moose_status compare(struct job job, const moose_smoother *smoother,
                            const struct simpler *simpler, struct arena *arena,
                            struct comparison *c)
{
    struct summary summary;
    *c = (struct comparison){.simpler = simpler,
                             .work = take_panel(arena, smoother->rows, WORK_COLUMNS),
                             .parts = TAKE(arena, double, padded(simpler->z.cols))};
    TRY(moose__arena_status(arena));
    TRY(moose__open_smoother(moose__job_part(job, 0, 0.5), smoother, arena, &c->hat, &summary));
    c->ratio = simpler->summary.rss / summary.rss;
    c->residual_df = summary.residual_df;
    TRY(simpler->hat.apply ? MOOSE_OK : smooth_residuals(moose__job_part(job, 0.5, 1), c));
    if (is_noiseless(&summary) || is_noiseless(&simpler->summary)) {
        c->ratio = NAN;
    } else if (!isnormal(c->ratio)) {
        return FAIL_SCALE("the ratio of the residual sums of squares");
    }
    return MOOSE_OK;
}

static double extra_df(const struct comparison *c)
{
    return c->simpler->summary.residual_df - c->residual_df;
}

static double statistic_of(const struct comparison *c)
{
    return (c->ratio - 1) / extra_df(c) * c->residual_df;
}

/* Rungs stop at half the distinct x. The last may be cut down to that, by up to half. */
static size_t count_rungs(double base, double distinct)
{
    size_t count = 1;
    while (count < MOST_RUNGS &&
           base + FIRST_RUNG * pow(RUNG_RATIO, (double)count) / 2 <= distinct / 2) {
        count++;
    }
    return count;
}

/* A penalty that y chose follows the noise, and would reject a true line twice too often. So
 * splines of fixed degrees of freedom are tested instead, and Bonferroni's inequality shares the
 * level among them, rung r getting a share in proportion to 1 / r. An F approximation picks the one
 * to test exactly; whichever it picks, the bound holds. */
static moose_status climb_ladder(struct job job, const moose_smoother *chosen,
                                 const struct simpler *simpler, struct arena *arena,
                                 struct comparison *best, double *multiplier)
{
    const double distinct = (double)((const struct spline *)chosen->state)->distinct;
    const double base = simpler->hat.apply ? fmax(simpler->summary.trace, 2) : 2;
    const size_t n = chosen->rows;
    const struct sample sample = {&chosen->x, &(moose_vector){chosen->y, n, 1},
                                  &(moose_vector){chosen->weights, n, 1}, NULL, n};
    const size_t rungs = count_rungs(base, distinct);
    double total = 0, least = INFINITY;
    moose_smoother *kept = NULL;
    for (size_t r = 0; r < rungs; r++) {
        const struct job part = job_share(job, r, r + 1, rungs);
        const double df =
            fmin(base + FIRST_RUNG * pow(RUNG_RATIO, (double)r), (base + distinct) / 2);
        SCRATCH(scratch);
        moose_smoother *rung = NULL;
        struct comparison c;
        TRY(moose__start_smoother(&moose__spline_kind, &sample, moose__job(NULL).options, scratch,
                                  &rung));
        TRY(moose__fit_smoother(
            moose__job_part(part, 0, 0.6), rung, &sample,
            &(struct spline_settings){.rule = MOOSE_PENALTY_DF, .value = fmin(df, distinct)}));
        TRY(compare(moose__job_part(part, 0.6, 1), rung, simpler, &rung->arena, &c));
        const double share = 1 / (double)(r + 1);
        const double rough =
            moose__f_p_value(fmax(statistic_of(&c), 0), extra_df(&c), c.residual_df);
        total += share;
        if (kept == NULL || (!isnan(c.ratio) && rough / share < least)) {
            least = isnan(rough) || isnan(c.ratio) ? INFINITY : rough / share;
            kept = moose__replace(arena, kept, scratch, rung);
            *best = c;
            *multiplier = 1 / share;
        }
    }
    *multiplier *= total;
    return MOOSE_OK;
}

moose_status moose__test_smoother(struct job job, const moose_smoother *smoother,
                                  const struct simpler *simpler, double *statistic, double *df,
                                  double *p_value)
{
    SCRATCH(scratch);
    struct comparison c = {.simpler = simpler};
    double multiplier = 1;
    const double split = smoother->chosen ? 0.5 : 0.1;
    const struct job start = moose__job_part(job, 0, split);
    TRY(smoother->chosen ? climb_ladder(start, smoother, simpler, scratch, &c, &multiplier)
                         : compare(start, smoother, simpler, scratch, &c));
    if (!isnan(c.ratio) && !(extra_df(&c) >= LEAST_EXTRA_DF)) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "the simpler fit leaves %g residual degrees of freedom, but must leave more "
                    "than the smoother's %g",
                    simpler->summary.residual_df, c.residual_df);
    }
    double chance = NAN;
    const struct quadratic_form form = {smoother->observations,
                                        simpler->summary.residual_df / c.ratio - c.residual_df,
                                        CANCELLED_FORM / c.ratio, apply_form, &c};
    job = moose__job_part(job, split, 1);
    TRY(isnan(c.ratio) ? moose__report(job, 1) : moose__positive_chance(job, &form, &chance));
    *statistic = statistic_of(&c);
    *df = extra_df(&c);
    *p_value = at_most(multiplier * chance, 1);
    return MOOSE_OK;
}
