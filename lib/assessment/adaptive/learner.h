/* Learning the adaptive estimator, in passes whose sums merge, as a fitter's do:
 *
 *     while (learner->step != STEP_DONE) { gather every row; advance; }
 */
#ifndef MOOSE_ASSESSMENT_ADAPTIVE_LEARNER_H
#define MOOSE_ASSESSMENT_ADAPTIVE_LEARNER_H

#include "assessment/adaptive/adaptive.h"

/* A stream saves these values. */
enum step {
    STEP_SURVEY = 0, /* which predictors, and their centres and scales */
    STEP_BIAS = 1,
    STEP_TRENDS = 2,
    STEP_LOG_TREND = 3, /* a second step towards it */
    STEP_LEVEL = 4,
    STEP_DONE = 5
};

/* Training rows whose predictions owe nothing to their own residuals. The arrays are padded,
 * aligned and in y's own units. */
struct honest_rows {
    struct sample sample; /* x and the weights, without an index */
    double *predictions, *residuals;
    double *taken; /* the share of a residual's variance that the fit has taken; NULL for none */
    double *left;  /* room to keep each standardised residual between passes, or NULL */
};

/* Takes the first three arrays. The caller checks the arena. */
struct honest_rows moose__take_honest_rows(struct sample sample, struct arena *arena);

/* Fills a panel of them. A fitted value's covariance with its residual is taken out of it, so least
 * squares' are unchanged. */
void moose__set_honest_rows(const struct assessed_rows *from, const struct honest_rows *to);

/* What is known of the model whose errors are to be learned. */
struct learned_model {
    const struct summary *summary;
    size_t predictors;
    const uint8_t *unusable; /* not 0 for each predictor to pass over; or NULL */
    bool linear;             /* it has taken what is linear in x */
    /* The prior size of a bias that is constant, or linear in x: 0 if the fit leaves none, 1 if
     * nothing is known. */
    double constant_prior, linear_prior;
    double design_effect; /* how many of its rows tell as much as one with an independent error */
};

static inline struct learned_model unknown_model(const struct summary *summary, size_t predictors)
{
    return (struct learned_model){summary, predictors, NULL, false, 1, 1, 1};
}

struct learner {
    struct arena arena;
    size_t predictors;
    enum step step;
    struct adaptive *adaptive; /* as far as it is known */
    double *sums;              /* of the current pass */
    struct panel grams[2];     /* of the linear features and of the curves, unweighted */
    double inflation;          /* of a squared residual, for the bias that was fitted */
};

moose_status moose__learner_new(size_t predictors, struct arena *owner, struct learner **learner);

/* Room for the sums of any step. */
double *moose__take_learning_sums(const struct learner *learner, struct arena *arena);
void moose__clear_learning_sums(const struct learner *learner, double *sums);
void moose__merge_learning_sums(const struct learner *learner, const double *part, double *total);

moose_status moose__gather_learning(struct job job, const struct learner *learner,
                                    const struct learned_model *model,
                                    const struct honest_rows *rows, double *sums);

/* Ends the pass whose sums are learner->sums. After an error, the learner can only be freed. */
moose_status moose__advance_learner(struct learner *learner, const struct learned_model *model);

/* Makes every pass over rows in memory. The result belongs to `owner`. */
moose_status moose__learn(struct job job, const struct learned_model *model,
                          struct honest_rows rows, struct arena *owner, struct adaptive **adaptive);

/* Two optional sections. What is read belongs to `owner`. */
moose_status moose__transfer_learner(struct archive *archive, size_t predictors,
                                     struct arena *owner, struct learner **learner);

#endif
