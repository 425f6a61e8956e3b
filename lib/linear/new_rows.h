/* What a model says about a row that it has not seen. */
#ifndef MOOSE_LINEAR_NEW_ROWS_H
#define MOOSE_LINEAR_NEW_ROWS_H

#include "linear/model.h"

#define FAIL_NO_GROUPS() FAIL(MOOSE_ERROR_ARGUMENT, "the model was fitted without groups")

/* Refuses test rows' groups that the model cannot use, or cannot do without. */
moose_status moose__check_test_groups(const moose_model *model, bool given);
/* For what is not offered with groups. */
moose_status moose__refuse_groups(const moose_model *model, const char *what);

/* How many times its rounding error a dependent column's remainder may be, in a row whose |z|^2 is
 * `square`. The rounding error bounds the remainder's norm over the training rows, so it bounds any
 * one of them. The relation itself is no more exact, and its error grows with |z|. */
static inline double estimable_margin(const moose_model *model, double square)
{
    return 2 * (sqrt(model->summary.count / model->summary.total_weight) + sqrt(square));
}

/* Whether a whitened row, with its elements `stride` apart and |z|^2 `square`, keeps the relations
 * between dependent columns. A row of NaN does. */
bool moose__is_estimable(const moose_model *model, const double *z, size_t stride, double square);

/* Whitens the reader's test rows and fills `squares` with their leverage at weight 1. A row that is
 * not estimable becomes NaN throughout. Returns how many of those have a positive weight. */
size_t moose__whiten_new_rows(const moose_model *model, const struct reader *reader,
                              double *squares);
/* The same, but given `unknowns`, such a row stays and has their typical error. Only that of a new
 * group under fixed effects does not. */
size_t moose__whiten_leniently(const moose_model *model, const struct reader *reader,
                               const struct unknowns *unknowns, double *squares);

/* `z_y` is the whitened row's element for y. */
static inline double row_prediction(double centre, double unit, double z_y)
{
    return centre - z_y * unit;
}

#endif
