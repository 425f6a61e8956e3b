/* The nearest-neighbour smoother's private parts. Equal rows of x form one site. */
#ifndef MOOSE_SMOOTHERS_NEIGHBOURS_NEIGHBOURS_H
#define MOOSE_SMOOTHERS_NEIGHBOURS_NEIGHBOURS_H

#include "smoothers/neighbours/kd_tree.h"
#include "smoothers/smoother.h"

/* Sums about the site's heaviest row, so that leaving any one row out loses no digits. */
struct site {
    double weight;
    double anchor, pull; /* the heaviest row's y, and sum w (y - anchor) */
    double rest;         /* the weight of the other rows */
};

struct neighbours {
    size_t wanted;                /* K */
    double x_scale, weight_scale; /* powers of two, which keep ties exact */
    struct kd_tree tree;          /* its points are the sites */
    struct site *sites;
    uint32_t *site_of; /* for each row of positive weight */
    size_t *reach;     /* running totals of the sites in each site's neighbourhood, from 0 */
};

/* Merges the smoother's rows into sites, and builds their tree. */
moose_status moose__neighbour_sites(struct neighbours *neighbours, moose_smoother *smoother,
                                    const moose_matrix *x, struct job job);

/* How much of each of its rows a found site gives to the `wanted` nearest. */
static inline double share_of(const struct cut *cut, size_t found, size_t wanted)
{
    return found < cut->below ? 1 : (double)(wanted - cut->rows_below) / (double)cut->tied;
}

/* A `load` whose queries are the sites. Its context must start with a pointer to the neighbours. */
bool moose__load_site(void *context, size_t site, double *coordinates);

moose_status moose__neighbours_answer(const moose_smoother *smoother, const struct query *query,
                                      struct job job);
moose_status moose__neighbours_open_hat(struct hat *hat, struct job job, struct arena *arena);
moose_status moose__neighbours_fourth_trace(const moose_smoother *smoother, struct job job,
                                            double *trace);

#endif
