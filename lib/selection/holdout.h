/* The errors of a chain's models on rows that they were not fitted to. */
#ifndef MOOSE_SELECTION_HOLDOUT_H
#define MOOSE_SELECTION_HOLDOUT_H

#include "selection/chain.h"

/* A weighted mean of errors, each of a row or of a fold, and the squares about it. */
struct mean_error {
    double count, weight, mean, squares;
};

/* Chan, Golub and LeVeque (1979). The mean is a sum of positive terms, so no order loses digits. */
static inline void merge_mean_error(struct mean_error *total, const struct mean_error *part)
{
    if (part->count == 0) {
        return;
    }
    const double weight = total->weight + part->weight;
    const double share = part->weight / weight;
    const double rest = total->weight / weight;
    const double gap = part->mean - total->mean;
    total->count += part->count;
    total->squares += part->squares + gap * share * total->weight * gap;
    total->mean = rest * total->mean + share * part->mean;
    total->weight = weight;
}

static inline void merge_mean_errors(struct mean_error *totals, const struct mean_error *parts,
                                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        merge_mean_error(&totals[i], &parts[i]);
    }
}

/* What errors are reckoned in, so that their squares stay in range: y and the roots of the weights
 * are multiplied by these powers of two. */
struct units {
    double outcome, root;
};

static inline struct units units_of(const struct chain *chain)
{
    const double one = chain->basis.frame.scale[chain->basis.layout.constant];
    return (struct units){1 / chain->outcome.unit / one, one};
}

/* A squared error, reckoned with y times `scale`, in y's own units. NaN stays NaN. */
moose_status moose__unscale(double value, double scale, double *out);

/* The mean and its standard error in y's own units. Either output may be NULL. */
moose_status moose__summarise(const struct mean_error *mean_error, struct units units, double *mse,
                              double *standard_error);

/* By row of x. The first two are for the last model, and both NULL if not wanted. */
struct held_out_rows {
    double *predictions, *residuals;
    double *reach; /* the longest prefix that can predict the row; NULL if not wanted */
};

/* Merges the squared error of each row of the sample into the spread of each model. */
moose_status moose__hold_out(struct job job, const struct chain *chain, const struct sample *sample,
                             struct units units, struct held_out_rows rows,
                             struct mean_error *means);

#endif
