#include "linear/groups/solving.h"

/* Changes the coordinates by a triangle, whose last column moves the outcome. */
static moose_status correct(struct job job, moose_model *model, const struct panel *correction)
{
    const struct layout *layout = &model->basis.layout;
    const struct panel leading =
        panel_of(correction->data, layout->width, layout->width, correction->stride);
    const double *border = column(correction, layout->outcome);
    TRY(moose__move_outcome(&model->basis, border, &model->outcome));
    TRY(moose__correct_map(&model->basis, &leading));
    return moose__move_table(job, &model->grouping->means, &leading, border);
}

/* Each of an unknown number of rounds takes most of what is left. */
static struct job next_round(struct job *job)
{
    const struct job round = moose__job_part(*job, 0, 0.7);
    *job = moose__job_part(*job, 0.7, 1);
    return round;
}

/* The fit without groups has the same rank, and gives the first coordinates. */
static moose_status solve_pooled(struct job job, struct fitter *fitter, const struct within *within,
                                 struct pooling *pooling)
{
    moose_model *model = &fitter->fit->model;
    TRY(moose__run_fitter(moose__job_part(job, 0, 0.3), fitter, within->sample, STAGE_RESIDUALS));
    job = moose__job_part(job, 0.3, 1);
    while (!pooling->settled) {
        const struct job round = next_round(&job);
        TRY(moose__gather_within(moose__job_part(round, 0, 0.6), &model->basis, &model->outcome,
                                 NULL, within));
        TRY(moose__pool(moose__job_part(round, 0.6, 0.95), model, within,
                        (double)fitter->tally.counted, pooling));
        TRY(correct(moose__job_part(round, 0.95, 1), model, &pooling->correction));
    }
    model->grouping->penalty = pooling->penalty;
    return MOOSE_OK;
}

/* The groups leave nothing of the constant. It is given its squares back, apart from the others. */
static void restore_constant(const struct fitter *fitter, const struct within *within)
{
    if (fitter->moments.layout.intercept) {
        const double one = table_row(&within->means, 0)[0];
        within->gram.data[0] = moose__total_weight(&fitter->moments) * one * one;
    }
}

/* Makes the intercept the mean of the groups' own, which is the limit of the pooled one. */
static moose_status centre_effects(struct job job, moose_model *model,
                                   const struct panel *correction)
{
    const struct group_table *means = &model->grouping->means;
    const double count = (double)means->count;
    const double one = table_row(means, 0)[0];
    double variance = 0;
    for (size_t g = 0; g < means->count; g++) {
        variance += 1 / table_weights(means)[g];
        for (size_t j = 1; j < means->cols; j++) {
            column(correction, j)[0] -= table_row(means, g)[j];
        }
    }
    for (size_t j = 1; j < means->cols; j++) {
        column(correction, j)[0] /= count * one;
        column(correction, j)[j] = 1;
    }
    correction->data[0] = sqrt(variance) / (count * one);
    return correct(job, model, correction);
}

/* The usual passes, on the rows about their groups' means. A column is still judged against the
 * rounding error of its whole values, which the moments give. */
static moose_status solve_fixed(struct job job, struct fitter *fitter, const struct within *within,
                                struct arena *arena)
{
    moose_model *model = &fitter->fit->model;
    struct basis *basis = &model->basis;
    struct outcome *outcome = &model->outcome;
    const struct layout *layout = &basis->layout;
    struct gathered gathered = {.sums = fitter->moments.frame.centre};
    TRY(moose__add_moments(moose__job_part(job, 0, 0.3), layout, within->sample, &gathered));
    fitter->tally = gathered.tally;
    job = moose__job_part(job, 0.3, 1);

    struct within first = *within;
    first.gram = take_panel(arena, layout->cols, layout->cols);
    const struct frame frame = {layout->intercept ? fitter->moments.frame.centre
                                                  : TAKE(arena, double, padded(layout->cols)),
                                fitter->moments.frame.scale};
    const struct evidence evidence = {.moments = &fitter->moments,
                                      .penalty = &fitter->penalty,
                                      .count = fitter->tally.counted - within->means.count +
                                               layout->intercept,
                                      .first = &first.gram};
    TRY(moose__arena_status(arena));
    TRY(moose__gather_within(next_round(&job), basis, outcome, &frame, &first));
    restore_constant(fitter, &first);
    TRY(moose__solve(moose__job_part(job, 0, 0), evidence, NULL, &model->arena, basis, outcome));
    if (outcome->settled) {
        return moose__move_table(job, &within->means, &basis->map, outcome->direction);
    }
    while (true) {
        TRY(moose__gather_within(next_round(&job), basis, outcome, NULL, within));
        if (outcome->settled) {
            return MOOSE_OK;
        }
        restore_constant(fitter, within);
        TRY(moose__solve(moose__job_part(job, 0, 0), evidence, &within->gram, &model->arena, basis,
                         outcome));
    }
}

/* Whitened rows have the rounding error of their whole values, of which the means take most. */
static void widen_tolerance(const struct moments *moments, double worst, struct basis *basis)
{
    double applied = 0;
    for (size_t j = 0; j < basis->layout.size; j++) {
        double squares = 0;
        for (size_t i = basis->layout.first; i <= j && basis->in_design[j] != 0; i++) {
            const double term = column(&basis->map, j)[i] * sqrt(column_squares(moments, i));
            squares += term * term;
        }
        applied = fmax(applied, basis->twofold[j] ? 0 : squares);
    }
    basis->leverage_tolerance =
        fmax(basis->leverage_tolerance, leverage_tolerance_for(1, worst, applied));
}

moose_status moose__solve_groups(struct job job, struct fitter *fitter, const struct sample *sample,
                                 struct pooling *pooling)
{
    moose_model *model = &fitter->fit->model;
    const struct layout *layout = &model->basis.layout;
    SMALL_SCRATCH(scratch);
    const struct within within = {sample, fitter->fit->codes, model->grouping->means,
                                  take_panel(scratch, layout->cols, layout->cols)};
    pooling->correction = take_panel(scratch, layout->cols, layout->cols);
    TRY(moose__arena_status(scratch));
    if (is_pooled(model->grouping)) {
        TRY(solve_pooled(job, fitter, &within, pooling));
    } else {
        TRY(solve_fixed(moose__job_part(job, 0, 0.95), fitter, &within, scratch));
        TRY(layout->intercept
                ? centre_effects(moose__job_part(job, 0.95, 1), model, &pooling->correction)
                : MOOSE_OK);
    }
    pooling->correction = (struct panel){0};
    widen_tolerance(&fitter->moments, pooling->worst, &model->basis);
    return MOOSE_OK;
}
