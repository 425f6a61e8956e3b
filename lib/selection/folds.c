#include "selection/downdate.h"

#include <string.h>

moose_status moose__find_folds(const struct sample *sample, const size_t *labels, size_t count,
                               struct arena *arena, struct groups *folds)
{
    REQUIRE(labels);
    if (count != sample->count) {
        return FAIL(MOOSE_ERROR_SHAPE, "labels has %zu rows but x has %zu", count, sample->count);
    }
    TRY(moose__group_rows(labels, sample->weights, count, arena, folds));
    if (folds->count == 0) {
        return FAIL_NO_WEIGHT();
    }
    if (folds->count == 1) {
        return FAIL(MOOSE_ERROR_SHAPE,
                    "every row of positive weight has label %zu, but "
                    "cross-validation needs two folds",
                    labels[folds->rows[0]]);
    }
    return MOOSE_OK;
}

/* A fold's mean error is divided by its share of the weight. */
moose_status moose__check_fold_weights(const struct validation *validation)
{
    const struct groups *folds = validation->folds;
    const moose_vector *weights = validation->sample->weights;
    const double root = units_of(validation->chain).root;
    for (size_t fold = 0; weights != NULL && fold < folds->count; fold++) {
        size_t p = folds->starts[fold];
        while (vector_at(weights, folds->rows[p]) * root * root < DBL_MIN) {
            if (++p == folds->starts[fold + 1]) {
                return FAIL(MOOSE_ERROR_RANGE,
                            "the fold of row %zu has too small a share of the weight for a double",
                            folds->rows[p - 1]);
            }
        }
    }
    return MOOSE_OK;
}

/* A fold whose loss is disproved has been counted already, so all are then done again. */
static moose_status downdate(struct job job, const struct validation *validation)
{
    SCRATCH(scratch);
    struct losses losses;
    moose__take_losses(validation, scratch, &losses);
    TRY(moose__arena_status(scratch));
    memset(validation->refit, 0, validation->folds->count * sizeof(bool));
    TRY(moose__downdate_folds(moose__job_part(job, 0, 0.9), validation, &losses));
    bool disproved = false;
    TRY(moose__check_losses(moose__job_part(job, 0.9, 0.95), validation, &losses, &disproved));
    if (!disproved) {
        return MOOSE_OK;
    }
    atomic_store(&losses.count, 0);
    memset(validation->means, 0, validation->chain->outline.models * sizeof *validation->means);
    return moose__downdate_folds(moose__job_part(job, 0.95, 1), validation, &losses);
}

moose_status moose__cross_validate(struct job job, const struct validation *validation)
{
    TRY(moose__check_fold_weights(validation));
    const size_t folds = validation->folds->count;
    TRY(downdate(moose__job_part(job, 0, 0.7), validation));
    size_t count = 0;
    for (size_t fold = 0; fold < folds; fold++) {
        count += validation->refit[fold];
    }
    return count > 0 ? moose__refit_folds(moose__job_part(job, 0.7, 1), validation, count)
                     : moose__report(job, 1);
}
