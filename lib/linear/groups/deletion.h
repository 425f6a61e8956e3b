/* What leaving out each cluster does to the coefficients of z, without an n_c-by-n_c matrix.
 *
 * With the cluster's weighted rows Z and residuals e, Z' (I - Z Z')^-a e = (I - Z'Z)^-a Z'e. For
 * a = 1 that is b - b_(c), and for a = 1/2 the score of CR2 (Bell and McCaffrey 2002). */
#ifndef MOOSE_LINEAR_GROUPS_DELETION_H
#define MOOSE_LINEAR_GROUPS_DELETION_H

#include "linear/groups/clusters.h"

struct deletion {
    bool halved; /* a is 1/2. The clusters must then split no group */
    double *df;  /* NULL; or, if halved, gets Satterthwaite's for each coefficient */
    /* The results. */
    struct group_table changes;
    bool singular; /* some cluster cannot be predicted from the rest. Unless halved, it has NaN */
};

moose_status moose__delete_clusters(struct job job, const moose_fit *fit,
                                    const struct sample *sample, const struct clusters *clusters,
                                    struct arena *arena, struct deletion *deletion);

#endif
