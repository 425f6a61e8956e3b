/* The training rows, handed in again. A fitter that hashed them knows them by that. A fit did not,
 * which would cost it a tenth of its time, and knows them by their leverage and RSS. */
#ifndef MOOSE_LINEAR_SAME_ROWS_H
#define MOOSE_LINEAR_SAME_ROWS_H

#include "linear/fitter.h"

/* Refuses a pass whose tally is not that of the fitter's first. */
moose_status moose__check_same_tally(const struct fitter *fitter, const struct tally *tally);
/* The same, by reading the sample. */
moose_status moose__check_same_sample(struct job job, const struct fitter *fitter,
                                      const struct sample *sample);

/* Checks in O(1) that the fit has rows, and that the views have their shape. */
moose_status moose__revisit_sample(const moose_fit *fit, const moose_matrix *x,
                                   const moose_vector *weights, struct sample *sample);

/* Refuses weights under which the fit's residuals do not give its RSS. */
moose_status moose__check_same_weights(const moose_fit *fit, const moose_vector *weights);

/* Does one panel: its values are the weighted z, and `spare` holds the extra columns. With
 * groups they are the weighted d, where the first is the row's part in the mean of fixed effects.
 */
typedef void (*revisitor)(const void *context, const struct reader *reader,
                          const struct panel *spare, double *sums);

struct revisit {
    const moose_fit *fit;
    revisitor visit; /* NULL only checks the rows */
    const void *context;
    size_t spare_columns;
    double *sums; /* added to; may be NULL */
    size_t sum_doubles;
    void (*merge)(const void *context, const double *sums); /* in place of adding; or NULL */
    const struct group_table *table; /* in place of sums, for block_table(); or NULL */
};

/* Refuses rows that do not give the fit's leverage. If the model is narrowed, so is the sample. */
moose_status moose__revisit(struct job job, const struct sample *sample,
                            const struct revisit *revisit);

#endif
