/** @file
 * Effective degrees of freedom of a fit H y. Here S = H'H, in coordinates scaled by the weights. */
#ifndef MOOSE_DF_H
#define MOOSE_DF_H

/** Ways to count degrees of freedom. For least squares the first four equal the rank. */
typedef enum {
    MOOSE_DF_TRACE = 1,               /**< tr H. */
    MOOSE_DF_VARIANCE = 2,            /**< tr S. */
    MOOSE_DF_ERROR = 3,               /**< tr(2H - HH'). */
    MOOSE_DF_SATTERTHWAITE = 4,       /**< (tr S)^2 / tr(S S). */
    MOOSE_DF_RESIDUAL = 5,            /**< tr((I-H)'(I-H)) = n - ERROR. */
    MOOSE_DF_RESIDUAL_APPROXIMATE = 6 /**< n - 1.25 tr H + 0.5, which needs only the diagonal. */
} moose_df;

#endif
