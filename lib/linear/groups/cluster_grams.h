/* Each cluster's Gram matrix of the weighted [d, e], for a batch of clusters at a time. */
#ifndef MOOSE_LINEAR_GROUPS_CLUSTER_GRAMS_H
#define MOOSE_LINEAR_GROUPS_CLUSTER_GRAMS_H

#include "linear/groups/clusters.h"

/* Is given the upper triangle, which it may change. It runs on the caller's thread, in order. */
typedef moose_status (*gram_visitor)(void *context, size_t cluster, const struct panel *gram);

/* Takes O(n) memory for an index of the rows, and a few megabytes for a batch. */
moose_status moose__visit_cluster_grams(struct job job, const moose_fit *fit,
                                        const struct sample *sample,
                                        const struct clusters *clusters, gram_visitor visit,
                                        void *context);

#endif
