/* Rows in groups, and the dense fits that stand for a fit with groups. */
#ifndef MOOSE_TESTS_GROUPED_H
#define MOOSE_TESTS_GROUPED_H

#include "support/cases.h"
#include "support/draws.h"
#include "support/shorthand.h"

struct grouped {
    struct problem p;
    size_t groups, *labels; /* from 0, and all used */
};

#define FOR_EACH_EFFECTS                                                                           \
    for (moose_effects effects = MOOSE_EFFECTS_POOLED; effects <= MOOSE_EFFECTS_FIXED; effects++)

/* As problem_new, in groups of uneven sizes and in no order. Each group shifts every predictor, and
 * has an effect of this deviation. */
struct grouped grouped_new(uint64_t seed, size_t rows, size_t cols, size_t groups,
                           double deviation);
void grouped_free(struct grouped *g);

static inline moose_fit *grouped_fit(const struct grouped *g, moose_effects effects,
                                     const moose_options *options)
{
    moose_fit *fit = NULL;
    assert_ok(moose_fit_new_grouped(&g->p.x, &g->p.y, &g->p.weights, g->labels, g->p.x.rows,
                                    effects, options, &fit));
    return fit;
}

/* The rows with a dummy for each of the first `dummies` labels after their predictors. */
struct problem with_dummies(const struct grouped *g, size_t dummies);

/* The ridge on those of every group, with the penalty lambda on the dummies alone. */
moose_fit *dense_ridge(const struct grouped *g, double lambda, bool intercept);

static inline double penalty_of(const moose_fit *fit)
{
    const moose_model *model = moose_fit_model(fit);
    return moose_model_variance(model) / moose_model_between_variance(model);
}

enum {
    PANEL_SIZE = 80
};

/* The panel of tests/data/groups.R, by firm. Its third predictor is constant within firms. */
struct stored_panel {
    struct stored stored;
    const char *name;
    struct grouped firms;
    size_t years[PANEL_SIZE], regions[PANEL_SIZE];
};

void panel_read(bool weighted, struct stored_panel *panel);
void panel_free(struct stored_panel *panel);
/* Fails the test unless each element has so many digits of R's. */
void assert_like_panel(const struct stored_panel *panel, const char *quantity, const double *actual,
                       double digits);

#endif
