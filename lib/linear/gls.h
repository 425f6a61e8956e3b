/* Generalised least squares. */
#ifndef MOOSE_LINEAR_GLS_H
#define MOOSE_LINEAR_GLS_H

#include "linear/correlation.h"
#include "linear/model.h"

/* What forecasts need of AR(1) errors. */
struct series {
    double step, step_variance; /* the correlation at lag 1, and its estimate's variance */
    double *last_x;             /* of the last counted row; NULL unless the errors are a series */
};

struct gls {
    moose_model *model;
    double rss;          /* e' C^-1 e */
    double residual_df;  /* tr((I-H) C (I-H)') */
    double fourth_trace; /* tr(S S) */
    struct series series;
};

/* Indexed like x. */
struct gls_rows {
    struct row_results results;
    double *borrowed; /* sum over j != i of H_ij^2 w_i / w_j */
};

/* For a sample of the counted rows only. The model belongs to `owner`. A step of NaN is estimated.
 */
moose_status moose__fit_gls(struct job job, const struct sample *sample,
                            const struct correlation *correlation, const struct gls_rows *rows,
                            struct arena *owner, struct gls *gls);

#endif
