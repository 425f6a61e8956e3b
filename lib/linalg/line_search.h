/* Roots and minima of a function of one variable that may fail or be cancelled. GSL's solvers
 * allocate, and abort when the answer lies on a boundary. */
#ifndef MOOSE_LINALG_LINE_SEARCH_H
#define MOOSE_LINALG_LINE_SEARCH_H

#include "base/error.h"

struct curve {
    moose_status (*evaluate)(void *context, double at, double *value);
    void *context;
};

struct probe {
    double at, value;
};

/* Finds where a decreasing curve comes within `tolerance` of 0, or else the end that is nearer. */
moose_status moose__find_root(struct curve curve, double low, double high, double tolerance,
                              double *root);

/* Narrows a bracket, whose middle probe is the lowest, until that is within about `tolerance` of a
 * minimum. The ends' values may be infinite. */
moose_status moose__find_minimum(struct curve curve, struct probe low, struct probe middle,
                                 struct probe high, double tolerance, double *minimum);

#endif
