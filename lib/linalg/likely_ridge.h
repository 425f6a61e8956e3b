/* A small ridge regression whose penalty is the one that makes the response most likely. */
#ifndef MOOSE_LINALG_LIKELY_RIDGE_H
#define MOOSE_LINALG_LIKELY_RIDGE_H

#include "kernels/panel.h"

struct likely_ridge {
    struct panel gram; /* the upper triangle; replaced by a root R of (gram + penalty)^-1 = R R' */
    const double *cross; /* of the columns with the response; padded */
    double squares, df;  /* of the response */
    double scepticism;   /* the cost, in deviance, of each degree of freedom that the fit takes */
    /* The results. */
    double *coefficients; /* padded, and 0 on entry */
    double variance, fitted_df;
};

/* Calls LAPACK, so it belongs on the caller's thread. */
moose_status moose__solve_likely_ridge(struct likely_ridge *ridge);

#endif
