/* A spline's H, which is symmetric, as something to apply. */
#include "smoothers/spline/spline.h"

struct applying {
    const struct spline *spline;
    double *roots, *values; /* by point */
    struct real_piece *pieces;
    const double *in;
    double *out;
};

static moose_status gather_block(void *context, const struct block *block)
{
    const struct applying *a = context;
    for (size_t p = block->first; p < block->first + block->count; p++) {
        a->values[p] = a->in[a->spline->row[p]] / a->roots[p];
    }
    return MOOSE_OK;
}

static moose_status scatter_block(void *context, const struct block *block)
{
    const struct applying *a = context;
    const struct spline *spline = a->spline;
    size_t j = spline_piece_of(spline, spline->x[block->first]);
    for (size_t p = block->first; p < block->first + block->count; p++) {
        j += p == spline->first_point[j + 1];
        double basis[PIECE];
        spline_multipliers(spline, j, spline->x[p], basis);
        a->out[spline->row[p]] = a->roots[p] * real_value(&a->pieces[j], basis);
    }
    return MOOSE_OK;
}

static moose_status apply(const struct hat *hat, struct job job, bool transposed, const double *in,
                          double *out)
{
    (void)transposed;
    struct applying a = *(const struct applying *)hat->state;
    a.in = in;
    a.out = out;
    struct task task = {.count = a.spline->points,
                        .block_size = POINTS_PER_BLOCK,
                        .nanoseconds = 4,
                        .context = &a,
                        .work = gather_block};
    SCRATCH(scratch);
    struct real_system system;
    TRY(moose__run(moose__job_part(job, 0, 0.1), &task));
    TRY(moose__real_reduce(a.spline, a.values, NULL, 0, moose__job_part(job, 0.1, 0.8), scratch,
                           &system));
    moose__real_solve(a.spline, &system, a.spline->penalty, a.pieces);
    task.work = scatter_block;
    return moose__run(moose__job_part(job, 0.8, 1), &task);
}

moose_status moose__spline_open_hat(struct hat *hat, struct job job, struct arena *arena)
{
    const struct spline *spline = hat->smoother->state;
    struct applying *a = hat->state = TAKE(arena, struct applying, 1);
    TRY(moose__arena_status(arena));
    *a = (struct applying){.spline = spline,
                           .roots = TAKE_UNSET(arena, double, spline->points),
                           .values = TAKE_UNSET(arena, double, spline->points),
                           .pieces = TAKE_UNSET(arena, struct real_piece, spline->knots)};
    TRY(moose__arena_status(arena));
    for (size_t p = 0; p < spline->points; p++) {
        a->roots[p] = sqrt(spline->weights[p]);
    }
    hat->apply = apply;
    return moose__report(job, 1);
}
