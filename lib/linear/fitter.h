/* The order of the passes. A fit in memory, a stream and its shards all drive this:
 *
 *     while (fitter->stage != STAGE_DONE) { gather every row; advance; }
 */
#ifndef MOOSE_LINEAR_FITTER_H
#define MOOSE_LINEAR_FITTER_H

#include "linear/remote_rows.h"

/* A stream saves these values. */
enum stage {
    STAGE_MOMENTS = 0,
    STAGE_REFINE = 1, /* only for ill-conditioned data */
    STAGE_RESIDUALS = 2,
    STAGE_REMOTE = 3, /* only if that pass set rows aside */
    STAGE_SPREAD = 4,
    STAGE_DONE = 5
};

/* What some rows add to the current pass. */
struct pass_sums {
    struct gathered gathered;
    struct row_copies aside;
};

struct fitter {
    struct arena arena;
    enum stage stage;
    size_t passes;
    struct penalty penalty;
    struct tally tally;     /* of the first pass, once it has ended */
    struct moments moments; /* likewise */
    struct pass_sums pass;
    struct pass_sums held;   /* the residual pass's, from STAGE_REMOTE on */
    struct learner *learner; /* a stream's, until it is done; it starts at STAGE_SPREAD */
    moose_fit *fit;          /* its basis and outcome are settled from STAGE_RESIDUALS on */
};

/* Refuses a fit among so many columns, if they are beyond the limit or its matrices cannot be held.
 */
moose_status moose__check_columns(size_t predictors, bool penalised);

/* Makes a fitter that belongs to `owner`. Its fit belongs to it. */
moose_status moose__fitter_new(size_t predictors, const moose_options *options, struct arena *owner,
                               struct fitter **fitter);

/* Room for the sums of any stage. */
struct pass_sums moose__take_pass_sums(const struct fitter *fitter, struct arena *arena);
void moose__clear_pass_sums(const struct fitter *fitter, struct pass_sums *sums);
void moose__merge_pass_sums(const struct fitter *fitter, const struct pass_sums *part,
                            struct pass_sums *total);

/* Adds a sample to `sums`, and fills the fit's per-row arrays if it has any. */
moose_status moose__gather(struct job job, const struct fitter *fitter, const struct sample *sample,
                           struct pass_sums *sums);

/* Ends the pass whose sums are fitter->pass. After an error, the fitter can only be freed. */
moose_status moose__advance(struct job job, struct fitter *fitter);

/* Ends a new fitter's first pass with moments that are known already, of `count` rows. */
moose_status moose__give_moments(struct job job, struct fitter *fitter,
                                 const struct moments *moments, size_t count);

/* Makes the passes over one sample that come before the stage `until`. */
moose_status moose__run_fitter(struct job job, struct fitter *fitter, const struct sample *sample,
                               enum stage until);

/* The whole Gram matrix of the penalty's whitened rows and their residuals. It has no columns
 * without a penalty. Checks the arena. */
moose_status moose__whitened_penalty(const struct fitter *fitter, struct arena *arena,
                                     struct panel *penalty);

/* Makes a fitter whose fit has per-row arrays for the sample. */
moose_status moose__start_fit(const moose_options *options, const struct sample *sample,
                              struct arena *owner, struct fitter **fitter);

/* Makes a whole fit, with its per-row arrays, that belongs to `owner`. */
moose_status moose__fit_sample(struct job job, const struct sample *sample, struct arena *owner,
                               moose_fit **fit);

#endif
