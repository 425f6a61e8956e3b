/* Passes over the training rows of a finished fit, which the caller hands in again. */
#ifndef MOOSE_LINEAR_SAME_ROWS_H
#define MOOSE_LINEAR_SAME_ROWS_H

#include "linear/model.h"

#include <moose/inference.h>

/* Checks in O(1) that the fit has rows, and that the views have their shape. */
moose_status moose__revisit_sample(const moose_fit *fit, const moose_matrix *x,
                                   const moose_vector *weights, struct sample *sample);

/* Refuses weights under which the fit's residuals do not give its RSS. */
moose_status moose__check_same_weights(const moose_fit *fit, const moose_vector *weights);

/* Does one panel: its values are the weighted z, and `spare` holds the extra columns. */
typedef void (*revisitor)(const void *context, const struct reader *reader,
                          const struct panel *spare, double *sums);

struct revisit {
    const moose_fit *fit;
    revisitor visit; /* NULL only checks the rows */
    const void *context;
    size_t spare_columns;
    double *sums; /* added to; may be NULL */
    size_t sum_doubles;
};

/* Refuses rows that do not give the fit's leverage. */
moose_status moose__revisit(struct job job, const struct sample *sample,
                            const struct revisit *revisit);

/* Takes a panel of k rows and k + 1 columns. With each row's weighted z times its residual as
 * `kind` inflates it, fills the first k with the upper triangle of their products, and the last
 * with their sum. HC1's factor is left to the caller. */
moose_status moose__sum_scores(struct job job, const moose_fit *fit, const struct sample *sample,
                               moose_robust kind, struct arena *arena, struct panel *sums);

#endif
