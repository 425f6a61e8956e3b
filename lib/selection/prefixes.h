/* PRESS and the projected MSE of every model of a chain, as running sums over the columns of Z.
 *
 * Let the test rows have M = sum w z z' and u = sum z. Summed over them, Rohlfs's terms become sums
 * over the training rows: the noise is sum w s (z . u), and the estimation error sum w s z M z'.
 * Both factors gain one term with each column, as the leverage does. */
#ifndef MOOSE_SELECTION_PREFIXES_H
#define MOOSE_SELECTION_PREFIXES_H

#include "selection/chain.h"

/* Of some rows, by column of Z. */
struct row_sums {
    double count, weight;
    size_t estimable;  /* the longest prefix that can predict them all */
    struct panel gram; /* M's upper triangle */
    double *plain;     /* u */
    double *weighted;  /* sum w z */
};

moose_status moose__sum_rows(struct job job, const struct chain *chain, const struct sample *sample,
                             struct arena *arena, struct row_sums *sums);

/* For one model, in the frame's units. Without an intercept the noise is regressed on a constant
 * too, through c: what the model's columns leave of it. */
struct prefix_sums {
    double press, saturated;
    double doubtful;  /* rows whose 1 - h is below least_pivot; saturated ones too */
    double projected; /* the two sums above */
    double constant_noise, constant_squares; /* sum w s c, and sum w c^2 */
    double padding[2];
};

struct prefix_pass {
    const struct chain *chain;
    struct prefix_sums *sums; /* for each model; added to */
    /* For a projection, or else NULL. */
    const struct panel *form; /* M, as a quadratic form */
    const double *plain;      /* u */
    const double *constant;   /* the constant's coefficients on Z */
    const double *variances;  /* each model's s for a row of leverage 1 */
    const double *scored;     /* padded: 0 for each row that PRESS is to pass over; or NULL */
    double *reach; /* for each row, the longest model that leaves it a leverage below 1 */
};

moose_status moose__sum_prefixes(struct job job, const struct sample *training,
                                 struct prefix_pass *pass);

#endif
