/* The order of the passes. A fit in memory, a stream and its shards all drive this:
 *
 *     while (fitter.stage != STAGE_DONE) { feed every row; advance; }
 */
#ifndef MOOSE_LINEAR_FITTER_H
#define MOOSE_LINEAR_FITTER_H

#include "linear/model.h"

/* A stream saves these values. */
enum stage {
    STAGE_MOMENTS = 0,
    STAGE_REFINE = 1, /* only for ill-conditioned data */
    STAGE_RESIDUALS = 2,
    STAGE_SPREAD = 3,
    STAGE_DONE = 4
};

/* What some rows add to the current pass. */
struct gathered {
    struct tally tally;
    double *sums; /* as the stage's own code lays them out */
};

struct fitter {
    struct arena arena;
    enum stage stage;
    size_t passes;
    bool fingerprint; /* whether tallies hash the rows */
    bool streamed;    /* no row can be looked at out of turn */
    struct penalty penalty;
    struct tally tally;     /* of the first pass, once it has ended */
    struct moments moments; /* likewise */
    struct gathered pass;
    moose_fit *fit; /* its basis is settled from STAGE_RESIDUALS on */
};

/* Free the fitter whether or not this succeeds. Set `fit` to NULL first to keep the fit. */
moose_status moose__fitter_init(struct fitter *fitter, size_t predictors,
                                const moose_options *options);
void moose__fitter_free(const struct fitter *fitter);

/* Room for the sums of any stage. */
struct gathered moose__take_gathered(const struct fitter *fitter, struct arena *arena);
void moose__clear_gathered(const struct fitter *fitter, struct gathered *gathered);
void moose__merge_gathered(const struct fitter *fitter, const struct gathered *part,
                           struct gathered *total);

/* Adds a sample to `gathered`, and fills the fit's per-row arrays if it has any. */
moose_status moose__gather(struct job job, const struct fitter *fitter, const struct sample *sample,
                           struct gathered *gathered);

/* Ends the pass whose sums are fitter->pass. After an error, the fitter can only be freed. */
moose_status moose__advance(struct job job, struct fitter *fitter);

/* Makes the passes over one sample that come before the stage `until`. */
moose_status moose__run_fitter(struct job job, struct fitter *fitter, const struct sample *sample,
                               enum stage until);

#endif
