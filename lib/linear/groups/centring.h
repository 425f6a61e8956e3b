/* From whitened rows z to the rows d of a model with groups. */
#ifndef MOOSE_LINEAR_GROUPS_CENTRING_H
#define MOOSE_LINEAR_GROUPS_CENTRING_H

#include "linear/model.h"

/* Sets the index of the reader's test rows, from the sweep's labels. */
void moose__look_up_groups(const struct grouping *grouping, const struct reader *reader);

/* Turns the reader's whitened values into d, fills its group columns, and sets `squares` to own +
 * |d|^2. `codes` are the fit's for its training rows, and NULL for test rows. */
void moose__centre_rows(const moose_model *model, const uint32_t *codes,
                        const struct reader *reader, double *squares);

/* Whether such a row's group leaves it not estimable. */
static inline bool has_unknown_effect(const moose_model *model, const struct reader *reader,
                                      size_t i)
{
    const struct grouping *grouping = model->grouping;
    return grouping != NULL && groups_of(reader).index[i] == grouping->labels.count &&
           !predicts_new_groups(grouping);
}

/* Replaces the first column of such rows by each one's part in the mean of the fixed effects. */
void moose__share_mean_effect(const struct grouping *grouping, const struct reader *reader);

/* Finds 1 - h of training rows again, with the digits that a strong pooled effect would cancel. */
void moose__free_leverage(const moose_model *model, const struct assessed_rows *rows, double *free);

/* Adds to a regression on d what each row's group has of its own. */
void moose__add_group_form(const moose_model *model, const struct reader *reader, enum form form,
                           double *values);
/* For each group, what its trend adds to the regression on z itself. NULL if the arena fails. */
const double *moose__take_trend_offsets(const moose_model *model, struct arena *arena);
/* Adds the same to d Z' diag(s) Z d'. It overwrites the rows' means. */
void moose__add_group_sandwich(const moose_model *model, const struct reader *reader,
                               double *sandwich);

/* Sets the marks of the rows whose position is beyond those of the training rows. */
void moose__mark_positions(const moose_model *model, const struct reader *reader, double *marks);

/* What a single row's group adds to its sums. */
struct group_terms {
    double own, between, forms[FORM_COUNT], sandwich;
    bool estimable, extrapolated;
};

/* Turns one test row's z into d. `label` is NULL for a new group. */
struct group_terms moose__centre_row(const moose_model *model, const size_t *label, double *z);

#endif
