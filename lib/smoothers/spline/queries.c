/* A spline's predictions, and the sums of squared weights behind its traces and projection.
 *
 * Let v(x) = b(x) (B'WB + penalty)^-1 b(x)', which the solver gives. Multiplying each weight w_i by
 * 1 + t d_i changes v at the rate -sum_i l_i(x)^2 d_i / w_i. So an imaginary t yields that sum from
 * one more solve, in O(n), and with no difference to lose digits in. */
#include "smoothers/spline/spline.h"

/* Small enough that its square is lost to rounding. */
static const double IMAGINARY_STEP = 0x1p-80;

/* tr(S S) is a Taylor coefficient, found by Cauchy's integral on a circle. Its error is about
 * RADIUS^CIRCLE_POINTS from later terms, plus rounding over RADIUS^3. */
static const double RADIUS = 0.125;
/* The floor, relative to the widest piece, keeps that rounding under 1e-10, as is then required. */
static const double CIRCLE_HOLD = 1e-20;
static const double TRACE_AGREEMENT = 1e-10;
enum {
    CIRCLE_POINTS = 16,
    QUERIES_PER_BLOCK = 4096
};

/* Per-row values in the order of the points, scaled to at most 1. */
struct by_point {
    double *values;
    double scale;
};

static struct by_point gather(const struct spline *spline, const double *by_row,
                              struct arena *arena)
{
    struct by_point ordered = {TAKE_UNSET(arena, double, spline->points), 0};
    if (ordered.values != NULL) {
        for (size_t p = 0; p < spline->points; p++) {
            ordered.values[p] = by_row ? by_row[spline->row[p]] : 1;
            ordered.scale = fmax(ordered.scale, ordered.values[p]);
        }
        for (size_t p = 0; p < spline->points && ordered.scale > 0; p++) {
            ordered.values[p] /= ordered.scale;
        }
    }
    return ordered;
}

/* One array of sums for some new rows, from solved pieces of one kind or the other. */
struct evaluation {
    const struct spline *spline;
    const struct query *query;
    const struct real_piece *real;
    const struct complex_piece *tilted;
    double centre, scale;
    double *out;
};

static moose_status evaluate_block(void *context, const struct block *block)
{
    const struct evaluation *evaluation = context;
    for (size_t position = block->first; position < block->first + block->count; position++) {
        const size_t i = sample_row(evaluation->query->rows, position);
        const double x = matrix_at(evaluation->query->rows->x, i, 0);
        const size_t j = spline_piece_of(evaluation->spline, x);
        double basis[PIECE];
        spline_basis_anywhere(evaluation->spline, j, x, basis);
        const double sum =
            evaluation->real
                ? real_value(&evaluation->real[j], basis)
                : -cimag(complex_variance_at(&evaluation->tilted[j], basis)) / IMAGINARY_STEP;
        const double value = evaluation->centre + evaluation->scale * sum;
        evaluation->out[i] = isnan(value) && isfinite(x) ? INFINITY : value;
    }
    return MOOSE_OK;
}

static moose_status evaluate(struct evaluation evaluation, struct job job)
{
    const struct task task = {.count = evaluation.query->rows->count,
                              .block_size = QUERIES_PER_BLOCK,
                              .nanoseconds = 30,
                              .context = &evaluation,
                              .work = evaluate_block};
    return moose__run(job, &task);
}

/* Sets out to sum_i l_i values_i. */
static moose_status smooth_in(const moose_smoother *smoother, const struct query *query,
                              const double *values, double *out, struct job job)
{
    SCRATCH(arena);
    const struct spline *spline = smoother->state;
    const struct by_point outcome = gather(spline, values, arena);
    struct real_piece *pieces = TAKE_UNSET(arena, struct real_piece, spline->knots);
    TRY(moose__arena_status(arena));
    struct real_system system;
    TRY(moose__real_reduce(spline, outcome.values, NULL, 0, moose__job_part(job, 0, 0.5), arena,
                           &system));
    moose__real_solve(spline, &system, spline->penalty, pieces);
    return evaluate((struct evaluation){spline, query, pieces, NULL, 0, outcome.scale, out},
                    moose__job_part(job, 0.5, 1));
}

/* Sets out to sum_i l_i^2 values_i / w_i. NULL values mean ones. */
static moose_status square_in(const moose_smoother *smoother, const struct query *query,
                              const double *values, double *out, struct job job)
{
    SCRATCH(arena);
    const struct spline *spline = smoother->state;
    const struct by_point tilt = gather(spline, values, arena);
    struct complex_piece *pieces = TAKE_UNSET(arena, struct complex_piece, spline->knots);
    TRY(moose__arena_status(arena));
    struct complex_system system;
    TRY(moose__complex_reduce(spline, spline->y, tilt.values, IMAGINARY_STEP * I,
                              moose__job_part(job, 0, 0.5), arena, &system));
    moose__complex_solve(spline, &system, spline->penalty, pieces);
    const double scale = tilt.scale / smoother->summary.total_weight;
    return evaluate((struct evaluation){spline, query, NULL, pieces, 0, scale, out},
                    moose__job_part(job, 0.5, 1));
}

moose_status moose__spline_answer(const moose_smoother *smoother, const struct query *query,
                                  struct job job)
{
    const struct spline *spline = smoother->state;
    TRY(evaluate((struct evaluation){spline, query, spline->pieces, NULL, spline->y_centre,
                                     spline->y_scale, query->predictions},
                 job_share(job, 0, 1, 4)));
    if (query->leverage != NULL) {
        TRY(square_in(smoother, query, NULL, query->leverage, job_share(job, 1, 2, 4)));
    }
    if (query->noises != NULL) {
        TRY(square_in(smoother, query, query->noises, query->sandwich, job_share(job, 2, 3, 4)));
    }
    return query->values
               ? smooth_in(smoother, query, query->values, query->smoothed, job_share(job, 3, 4, 4))
               : moose__report(job, 1);
}

moose_status moose__spline_borrowing(const moose_smoother *smoother, struct job job,
                                     double *borrowed)
{
    const struct spline *spline = smoother->state;
    const moose_matrix x = {spline->x, spline->points, 1, 1, 1};
    const struct sample points = {.x = &x, .count = spline->points};
    SCRATCH(scratch);
    double *sums = TAKE_UNSET(scratch, double, spline->points);
    TRY(moose__arena_status(scratch));
    TRY(square_in(smoother, &(struct query){.rows = &points}, NULL, sums, job));
    for (size_t p = 0; p < spline->points; p++) {
        const size_t i = spline->row[p];
        const double leverage = smoother->results.leverage[i];
        /* H's eigenvalues lie in [0, 1], which bounds the sum where rounding would swamp it. */
        borrowed[i] = fmin(fmax(smoother->weights[i] * sums[p] - leverage * leverage, 0),
                           leverage * (1 - leverage));
    }
    return MOOSE_OK;
}

/* Dividing the penalty by 1 + t takes each eigenvalue h of H to (1 + t) h / (1 + t h). So the trace
 * over 1 + t has the coefficient -sum h^4 at t^3. Conjugate points of the circle agree.
 *
 * Rounding swamps the integral close to interpolation, so the penalty has a floor here. The
 * constant coefficient, which must be tr H, shows whether that changed anything. */
moose_status moose__spline_fourth_trace(const moose_smoother *smoother, struct job job,
                                        double *trace)
{
    SCRATCH(arena);
    const struct spline *spline = smoother->state;
    const double penalty =
        fmax(spline->penalty, CIRCLE_HOLD * pow(spline->widest, 3) / (double)spline->knots);
    double constant = 0;
    struct complex_piece *pieces = TAKE_UNSET(arena, struct complex_piece, spline->knots);
    struct complex_system system;
    TRY(moose__complex_reduce(spline, spline->y, NULL, 0, moose__job_part(job, 0, 0), arena,
                              &system));
    *trace = 0;
    for (int point = 1; point < CIRCLE_POINTS; point += 2) {
        const double complex t = RADIUS * cexp(I * M_PI * point / CIRCLE_POINTS);
        const double complex sum =
            moose__complex_solve(spline, &system, penalty / (1 + t), pieces).trace;
        constant += 2 * creal(sum / (1 + t)) / CIRCLE_POINTS;
        *trace -= 2 * creal(sum / ((1 + t) * t * t * t)) / CIRCLE_POINTS;
        TRY(moose__report(job, (point + 1.0) / CIRCLE_POINTS));
    }
    if (!(fabs(constant - smoother->summary.trace) <= TRACE_AGREEMENT * smoother->summary.trace)) {
        return FAIL(MOOSE_ERROR_RANGE,
                    "x or the weights are too uneven to find tr(S S) at so small a penalty");
    }
    return MOOSE_OK;
}
