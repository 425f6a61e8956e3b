#include "passes/outcome.h"

#include "kernels/kernels.h"
#include "linalg/triangle.h"

#include <string.h>

void moose__outcome_init(struct outcome *outcome, const struct layout *layout, struct arena *arena)
{
    *outcome = (struct outcome){.frame = take_frame(arena, layout->cols),
                                .direction = TAKE(arena, double, padded(layout->cols)),
                                .direction_low = TAKE(arena, double, padded(layout->cols))};
}

moose_status moose__move_outcome(const struct basis *basis, const double *effects,
                                 struct outcome *outcome)
{
    const size_t width = basis->layout.width;
    SMALL_SCRATCH(scratch);
    double *high = TAKE(scratch, double, 2 * padded(width));
    TRY(moose__arena_status(scratch));
    double *low = high + padded(width);
    const struct panel design = columns(&basis->map, 0, basis->layout.size);
    moose__kernels()->combine_twofold(&design, basis->map_low.data ? &basis->map_low : NULL,
                                      effects, NULL, high, low);
    for (size_t i = 0; i < width; i++) {
        struct twofold sum = twofold_sum(outcome->direction[i], high[i]);
        sum = twofold_sum(sum.high, sum.low + low[i] + outcome->direction_low[i]);
        outcome->direction[i] = sum.high;
        outcome->direction_low[i] = outcome->twofold ? sum.low : 0;
    }
    return MOOSE_OK;
}

/* T effects = b cancels as many digits as the design's condition. */
moose_status moose__find_effects(const struct basis *basis, const struct outcome *outcome,
                                 double *effects)
{
    const struct panel design = columns(&basis->map, 0, basis->layout.size);
    SMALL_SCRATCH(scratch);
    struct twofold *values = TAKE(scratch, struct twofold, design.cols);
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < design.cols; j++) {
        values[j] = (struct twofold){-outcome->direction[j], -outcome->direction_low[j]};
    }
    moose__solve_twofold_triangle(&design, &basis->map_low, basis->in_design, values);
    for (size_t j = 0; j < design.cols; j++) {
        effects[j] = twofold_value(values[j]);
    }
    return MOOSE_OK;
}

/* The squared norm of y less its fit, without the penalty. `moved` is the direction in the columns
 * of the pass. */
static double unpenalised_rss(const struct panel *gram, const double *moved)
{
    double rss = 0;
    for (size_t j = 0; j < gram->cols; j++) {
        rss += moved[j] * (2 * dot(column(gram, j), moved, j) + column(gram, j)[j] * moved[j]);
    }
    return rss;
}

/* Takes from y what the basis explains. `triangle` takes the columns of the pass to the basis, or
 * is NULL if they are the basis. Returns the amplification in `*amplified`. */
static moose_status project_out(const struct evidence *evidence, const struct basis *basis,
                                const struct panel *triangle, struct outcome *outcome,
                                double *amplified)
{
    const struct layout *layout = &basis->layout;
    const double *cross = column(&evidence->factored, layout->outcome);
    SMALL_SCRATCH(scratch);
    double *effects = TAKE(scratch, double, padded(layout->cols));
    double *moved = TAKE(scratch, double, padded(layout->cols));
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < layout->size; j++) {
        const double effect = triangle ? dot(column(triangle, j), cross, j + 1) : cross[j];
        effects[j] = basis->in_design[j] != 0 ? -effect : 0;
    }
    const double explained = dot(effects, effects, layout->size);
    const double square = cross[layout->outcome] - explained;
    outcome->twofold = true;
    TRY(moose__move_outcome(basis, effects, outcome));

    /* To y the predictors are exact, so that shifting one cannot make noise look like rounding. */
    double cancelled = evidence->squares[layout->outcome];
    double terms = evidence->uncentred[layout->outcome];
    for (size_t i = 0; i < layout->size; i++) {
        const double term = fabs(outcome->direction[i]) * sqrt(evidence->squares[i]);
        cancelled += term * term;
        terms += term;
    }
    *amplified = amplification(cancelled, square);
    outcome->rounding = ROUNDING * terms;
    outcome->rss = fmax(square, 0);
    if (is_penalised(basis)) {
        for (size_t j = 0; j < layout->size; j++) {
            moved[j] += triangle ? 0 : effects[j];
            for (size_t i = 0; triangle != NULL && i <= j; i++) {
                moved[i] += column(triangle, j)[i] * effects[j];
            }
        }
        moved[layout->outcome] = 1;
        outcome->rss = fmax(unpenalised_rss(&evidence->gram, moved), 0);
    }
    if (triangle != &basis->map) {
        outcome->rounding =
            fmax(outcome->rounding, sqrt((cross[layout->outcome] + explained) / MAX_RESOLVED));
    }
    return MOOSE_OK;
}

/* Takes the frame of the moments, which without an intercept is not centred. */
static void start_afresh(const struct moments *moments, struct basis *basis,
                         struct outcome *outcome)
{
    const struct layout *layout = &basis->layout;
    for (size_t j = 0; j < layout->cols; j++) {
        outcome->frame.centre[j] = layout->intercept ? moments->frame.centre[j] : 0;
        outcome->frame.scale[j] = moments->frame.scale[j];
        outcome->direction[j] = j == layout->outcome;
        outcome->direction_low[j] = 0;
    }
    memcpy(basis->frame.centre, outcome->frame.centre, layout->width * sizeof(double));
    memcpy(basis->frame.scale, outcome->frame.scale, layout->width * sizeof(double));
    outcome->unit = 1 / outcome->frame.scale[layout->outcome];
}

/* Fills in the rest of the evidence. */
static moose_status weigh_evidence(struct evidence *evidence, const struct panel *whitened_gram,
                                   const struct basis *basis, const struct outcome *outcome,
                                   struct arena *arena)
{
    const struct moments *moments = evidence->moments;
    const struct layout *layout = &basis->layout;
    const bool reframed = whitened_gram == NULL && !layout->intercept;
    evidence->uncentred = TAKE(arena, double, layout->cols);
    evidence->squares = TAKE(arena, double, layout->cols);
    double *work = TAKE(arena, double, 4 * padded(layout->cols));
    evidence->gram = reframed        ? take_panel(arena, layout->cols, layout->cols)
                     : whitened_gram ? *whitened_gram
                                     : moments->gram;
    evidence->factored =
        is_penalised(basis) ? take_panel(arena, layout->cols, layout->cols) : evidence->gram;
    TRY(moose__arena_status(arena));
    if (reframed) {
        moose__add_reframed(moments, &outcome->frame, work, &evidence->gram);
    }
    for (size_t j = 0; j < layout->cols; j++) {
        /* The constant has no rounding error. */
        evidence->uncentred[j] = j == layout->constant ? 0 : moose__uncentred_norm(moments, j);
        evidence->squares[j] = column_squares(moments, j);
    }
    if (is_penalised(basis)) {
        moose__copy_panel(&evidence->gram, &evidence->factored);
        TRY(moose__add_own_penalty(evidence->penalty, moments, whitened_gram ? &basis->map : NULL,
                                   outcome->direction, &evidence->factored));
    }
    for (size_t j = 0; j < layout->cols; j++) {
        if (!isfinite(column(&evidence->factored, j)[j])) {
            return FAIL(MOOSE_ERROR_RANGE,
                        "the sum of squares of %s is beyond a double; rescale it",
                        is_penalised(basis) ? "a column and its penalty" : "a column");
        }
    }
    return MOOSE_OK;
}

moose_status moose__solve(struct job job, struct evidence evidence,
                          const struct panel *whitened_gram, struct arena *arena,
                          struct basis *basis, struct outcome *outcome)
{
    SMALL_SCRATCH(scratch);
    if (whitened_gram == NULL) {
        start_afresh(evidence.moments, basis, outcome);
    }
    TRY(weigh_evidence(&evidence, whitened_gram ? whitened_gram : evidence.first, basis, outcome,
                       scratch));
    const struct panel *triangle = NULL;
    struct panel correction;
    double worst = 0;
    if (whitened_gram == NULL) {
        TRY(moose__factor_basis(job, &evidence, arena, basis, &worst));
        triangle = &basis->map;
    } else if (!basis->settled) {
        bool overturned = false;
        correction = take_panel(scratch, basis->layout.width, basis->layout.width);
        TRY(moose__arena_status(scratch));
        TRY(moose__refine_basis(job, &evidence, &correction, arena, basis, &overturned));
        if (overturned) {
            return moose__solve(moose__job_part(job, 1, 1), evidence, NULL, arena, basis, outcome);
        }
        triangle = &correction;
    }
    double amplified = 0;
    TRY(project_out(&evidence, basis, triangle, outcome, &amplified));
    outcome->settled =
        basis->settled && (whitened_gram != NULL || worst * amplified <= MAX_UNREFINED_OUTCOME);
    outcome->twofold = amplified > MAX_PLAIN_PER_ROW * (double)evidence.count &&
                       (whitened_gram != NULL || !outcome->settled);
    if (!outcome->twofold) {
        memset(outcome->direction_low, 0, basis->layout.cols * sizeof(double));
    }
    return MOOSE_OK;
}
