/** @file
 * How a penalty is chosen, for ridge paths and for splines. A rule comes with a `value`. */
#ifndef MOOSE_PENALTY_H
#define MOOSE_PENALTY_H

/** Ways to choose a penalty. moose_smoother_new_spline() says how a spline guards the scores. */
typedef enum {
    MOOSE_PENALTY_GIVEN = 1, /**< The value is the penalty: finite and not negative. */
    MOOSE_PENALTY_GCV = 2,   /**< The least GCV. The value is ignored. */
    MOOSE_PENALTY_PRESS = 3, /**< The least leave-one-out error. The value is ignored. */
    MOOSE_PENALTY_DF = 4     /**< The value is the wanted tr H, the unpenalised terms included. */
} moose_penalty_rule;

#endif
