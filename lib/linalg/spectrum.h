/* The distribution of v'Bv for standard normal v, where B is symmetric and can only be applied. */
#ifndef MOOSE_LINALG_SPECTRUM_H
#define MOOSE_LINALG_SPECTRUM_H

#include "base/job.h"

struct quadratic_form {
    size_t size;
    double trace;
    double rounding; /* smaller eigenvalues count as 0 */
    /* out = B in, for padded arrays. On the caller's thread. */
    moose_status (*apply)(void *context, struct job job, const double *in, double *out);
    void *context;
};

/* P(v'Bv >= 0). Up to 500 dimensions it is from every eigenvalue. Beyond, it is from the outermost,
 * and from three traces of the rest. */
moose_status moose__positive_chance(struct job job, const struct quadratic_form *form,
                                    double *chance);

#endif
