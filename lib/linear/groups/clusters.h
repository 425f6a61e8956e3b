/* Clusters of a fit's training rows, whose errors may be correlated. They need not be the groups
 * that the fit has effects for. */
#ifndef MOOSE_LINEAR_GROUPS_CLUSTERS_H
#define MOOSE_LINEAR_GROUPS_CLUSTERS_H

#include "linear/same_rows.h"

struct clusters {
    struct coding coding;
    size_t count;
    /* The cluster of each of the fit's groups. NULL if it has none, or one of them is split. */
    uint32_t *homes;
};

/* Whether the clusters split any of the fit's groups. */
static inline bool splits_groups(const moose_fit *fit, const struct clusters *clusters)
{
    return fit->model.grouping != NULL && clusters->homes == NULL;
}

/* NULL labels stand for the fit's own groups, which are then borrowed. */
moose_status moose__find_clusters(struct job job, const moose_fit *fit, const size_t *labels,
                                  const moose_vector *weights, struct arena *arena,
                                  struct clusters *clusters);
/* The cells that two clusterings make. */
moose_status moose__cross_clusters(struct job job, const moose_fit *fit,
                                   const struct clusters *first, const struct clusters *second,
                                   const moose_vector *weights, struct arena *arena,
                                   struct clusters *cells);

/* In a revisit, puts each row's weighted residual in y's column, in the frame. */
void moose__place_residuals(const moose_fit *fit, const struct reader *reader);

/* Adds `factor` times the products of each cluster's summed scores to the upper triangle. */
moose_status moose__add_cluster_scores(struct job job, const moose_fit *fit,
                                       const struct sample *sample, const struct clusters *clusters,
                                       double factor, const struct panel *middle);

#endif
