/* The main job as an expert would write it on BLAS and LAPACK, and as GSL offers it. */
#ifndef MOOSE_BENCH_BASELINES_H
#define MOOSE_BENCH_BASELINES_H

#include "harness.h"

/* Fit, leverage, PRESS, and Rohlfs's projection for each test row. */
struct main_job {
    struct data train, test;
    const moose_vector *weights; /* of the training rows, or NULL */
    const moose_options *options;
    double press, mse;
};

/* Each takes a struct main_job, and allocates its own results and workspace. */
void run_moose(void *context);
/* dgeqrf and dorgqr on a copy of X, then the k-by-k projection through dsyrk and dtrmm. */
void run_lapack_qr(void *context);
/* The same, with dsyrk, dpotrf and dtrmm for the QR factorisation: faster, and unsafe. */
void run_cholesky(void *context);
/* Only the fit, since GSL has no leverage or PRESS. Ignores weights. */
void run_gsl(void *context);

#endif
