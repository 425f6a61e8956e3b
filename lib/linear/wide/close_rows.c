#include "linear/wide/close_rows.h"

#include "linear/training_rows.h"

#include <string.h>

/* A penalty whose root is less than this share of every column changes nothing that a double can
 * show, except the residuals, whose squares it would take out of range. */
static const double LEAST_ROOT = 1e-50;

/* One of the two fits. */
struct side {
    const moose_model *model;
    struct panel z;    /* weighted, over the design's kept columns, and then the residual */
    double *leverage;  /* snapped */
    struct panel root; /* the penalty's rows, whitened */
};

static moose_status whiten_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct side *side = context;
    const struct basis *basis = &side->model->basis;
    while (read_whitened(basis, &side->model->outcome, reader)) {
        moose__weigh(reader);
        for (size_t j = 0; j < side->z.cols; j++) {
            if (basis->in_design[j] != 0 || j == basis->layout.outcome) {
                memcpy(column(&side->z, j) + reader->first, column(&reader->values, j),
                       reader->values.rows * sizeof(double));
            }
        }
    }
    return MOOSE_OK;
}

static moose_status whiten_rows(struct job job, const struct sample *rows, struct arena *arena,
                                struct side *side)
{
    const struct basis *basis = &side->model->basis;
    side->z = take_panel(arena, rows->count, basis->layout.cols);
    side->leverage = TAKE(arena, double, padded(rows->count));
    TRY(moose__arena_status(arena));
    struct sweep sweep = model_sweep(side->model, rows);
    sweep.context = side;
    sweep.work = whiten_block;
    TRY(moose__sweep(job, &sweep));
    const struct panel design = columns(&side->z, 0, basis->layout.size);
    moose__whitened_squares(basis, &design, side->leverage);
    for (size_t i = 0; i < rows->count; i++) {
        side->leverage[i] = row_leverage(1, side->leverage[i], basis->leverage_tolerance);
    }
    return MOOSE_OK;
}

/* `factors` takes a slope in the frame to the root of its penalty. */
static moose_status whiten_penalty(const double *factors, struct arena *arena, struct side *side)
{
    const struct basis *basis = &side->model->basis;
    const size_t size = basis->layout.size;
    side->root = take_panel(arena, size, size);
    TRY(moose__arena_status(arena));
    for (size_t j = 0; j < size; j++) {
        memcpy(column(&side->root, j), column(&basis->map, j),
               (basis->in_design[j] != 0 ? j + 1 : 0) * sizeof(double));
    }
    moose__kernels()->scale_rows(&side->root, factors);
    return MOOSE_OK;
}

static bool has_residuals(const struct side *plain, size_t rows)
{
    return plain->model->basis.rank < rows;
}

/* From the same moments, and so in the same frame. */
static moose_status fit_plainly(struct job job, const struct fitter *fitter,
                                const struct sample *rows, struct arena *owner, struct side *plain)
{
    const struct layout *layout = &fitter->moments.layout;
    moose_options options = *job.options;
    options.ridge = 0;
    struct fitter *made = NULL;
    TRY(moose__fitter_new(layout->predictors, &options, owner, &made));
    TRY(moose__give_moments(moose__job_part(job, 0, 0.4), made, &fitter->moments, rows->count));
    plain->model = &made->fit->model;
    if (!plain->model->basis.settled || has_residuals(plain, rows->count)) {
        TRY(moose__run_fitter(moose__job_part(job, 0.4, 0.8), made, rows, STAGE_RESIDUALS));
    }
    return whiten_rows(moose__job_part(job, 0.8, 1), rows, owner, plain);
}

struct complement {
    struct panel shares; /* a column for each row: its row of penalty C' C0 */
    double *residuals;   /* that matrix times y */
    double floor;        /* a smaller share is rounding error */
};

static moose_status find_complement(const struct fitter *fitter, struct side *ridge,
                                    struct side *plain, struct arena *arena, struct complement *out)
{
    const struct layout *layout = &fitter->moments.layout;
    const double *scales = fitter->moments.frame.scale;
    const size_t size = layout->size;
    const size_t count = ridge->z.rows;
    double *factors = TAKE(arena, double, padded(size));
    double *pull = TAKE(arena, double, padded(size));
    const struct panel cross = take_panel(arena, size, size);
    const struct panel half = take_panel(arena, count, size);
    const struct panel turned = take_panel(arena, size, count);
    *out =
        (struct complement){take_panel(arena, count, count), TAKE(arena, double, padded(count)), 0};
    TRY(moose__arena_status(arena));
    double loosest = DBL_MIN;
    for (size_t j = layout->first; j < size; j++) {
        loosest = at_least(loosest, scales[j]);
    }
    for (size_t j = layout->first; j < size; j++) {
        factors[j] = fmax(sqrt(fitter->penalty.ridge), LEAST_ROOT / loosest) * scales[j];
    }
    TRY(whiten_penalty(factors, arena, ridge));
    TRY(whiten_penalty(factors, arena, plain));
    const struct panel z = columns(&ridge->z, 0, size);
    const struct panel z0 = columns(&plain->z, 0, size);
    moose__add_products(&plain->root, &ridge->root, &cross);
    moose__multiply(&z0, &cross, &half);
    moose__transpose(&z, &turned);
    moose__multiply(&half, &turned, &out->shares);
    for (size_t j = 0; j < size; j++) {
        out->floor = at_least(out->floor, LEAST_SQUARED_SHARE * fmin(column(&cross, j)[j], 1));
        factors[j] *= -ridge->model->outcome.direction[j];
    }
    moose__kernels()->add_dots(&plain->root, factors, pull);
    moose__kernels()->add_combination(&z0, pull, out->residuals);
    return MOOSE_OK;
}

/* Adds least squares' part to row i. */
static void add_plain_row(const struct side *plain, size_t i, double *spare,
                          const struct complement *complement)
{
    const struct layout *layout = &plain->model->basis.layout;
    if (plain->leverage[i] == 1 || !has_residuals(plain, plain->z.rows)) {
        return;
    }
    const struct panel design = columns(&plain->z, 0, layout->size);
    double *shares = column(&complement->shares, i);
    const double own = shares[i];
    for (size_t j = 0; j < design.cols; j++) {
        spare[j] = -column(&design, j)[i];
    }
    moose__kernels()->add_combination(&design, spare, shares);
    shares[i] = own + (1 - plain->leverage[i]);
    complement->residuals[i] += column(&plain->z, layout->outcome)[i];
}

moose_status moose__describe_close_rows(struct job job, const struct fitter *fitter,
                                        const struct sample *rows, double *spare_df)
{
    moose_fit *fit = fitter->fit;
    SCRATCH(scratch);
    struct side ridge = {.model = &fit->model};
    TRY(whiten_rows(moose__job_part(job, 0, 0.1), rows, scratch, &ridge));
    size_t close = 0;
    *spare_df = 0;
    for (size_t i = 0; i < rows->count; i++) {
        close += ridge.leverage[i] > REMOTE_LEVERAGE;
        *spare_df += ridge.leverage[i] > REMOTE_LEVERAGE ? 0 : 1 - ridge.leverage[i];
    }
    if (close == 0) {
        return MOOSE_OK;
    }
    struct side plain = {0};
    struct complement complement;
    double *spare = TAKE(scratch, double, ridge.z.cols);
    fit->remote.rows = TAKE(&fit->model.arena, struct remote_row, close);
    TRY(moose__arena_status(&fit->model.arena));
    TRY(fit_plainly(moose__job_part(job, 0.1, 1), fitter, rows, scratch, &plain));
    TRY(find_complement(fitter, &ridge, &plain, scratch, &complement));
    for (size_t i = 0; i < rows->count; i++) {
        if (ridge.leverage[i] > REMOTE_LEVERAGE) {
            add_plain_row(&plain, i, spare, &complement);
            const double *shares = column(&complement.shares, i);
            const bool known = shares[i] > complement.floor;
            const double root = sqrt(weight_at(rows->weights, rows->index[i]));
            const double e = complement.residuals[i] / root * fit->model.outcome.unit;
            fit->remote.rows[fit->remote.count++] =
                (struct remote_row){rows->index[i], e, known ? e / shares[i] : NAN,
                                    known ? dot(shares, shares, rows->count) : 0, NAN};
            *spare_df += known ? shares[i] : 0;
        }
    }
    return MOOSE_OK;
}
