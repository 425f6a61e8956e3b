#include "passes/basis.h"

#include "kernels/kernels.h"
#include "linalg/cholesky.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Amplification is the ratio of the squares that cancel in a column to the square that is left. */

/* Cholesky's error is about 2e-16 times the amplification, so this keeps 13 digits of leverage. */
static const double MAX_UNREFINED = 200;
/* Residuals lose the root of the product of the design's amplification and the outcome's. */
static const double MAX_UNREFINED_OUTCOME = 1e6;
/* Past these, a remainder's square is mostly rounding error: in the first pass, and the second. */
static const double MAX_TRUSTED = 1e13;
static const double MAX_RESOLVED = 1 / (32 * DBL_EPSILON);
/* Several doubtful columns can be nearly parallel. Past this, half the digits would be lost, and
 * the correction is corrected in turn. */
static const double MAX_CORRECTION = 1e8;
/* A row's own error is the root of the amplification, and sums average it over the rows. This much
 * for each row keeps 14 digits in the sums. */
static const double MAX_PLAIN_PER_ROW = 1e4;
/* Terms this small, relative to a doubtful column, are rounding error. The second pass corrects for
 * dropping them, and twofold arithmetic then skips them. */
static const double NEGLIGIBLE_TERM = 1e-13;

/* Twofold columns cost ten times plain ones. Past both of these limits the design is left with the
 * accuracy of a QR factorisation. */
static const double TWOFOLD_BUDGET = 1e7;
enum {
    CHEAP_TWOFOLD_COLUMNS = 8
};

struct judging {
    struct basis *basis;
    const struct evidence *evidence;
    struct panel gram;     /* of the columns being judged, without the penalty */
    struct panel factored; /* with it */
    double *uncentred, *squares, *penalty_factors, *amplification, *direction;
    size_t pivots;
    double outcome_square;
    bool overturned; /* the second pass dropped a column that the first had used */
    struct arena arena;
};

void moose__basis_init(struct basis *basis, const struct layout *layout, bool penalised,
                       struct arena *arena)
{
    const size_t cols = layout->cols;
    *basis = (struct basis){.layout = *layout,
                            .frame = take_frame(arena, cols),
                            .map = take_panel(arena, cols, cols),
                            .role = TAKE(arena, uint8_t, cols),
                            .twofold = TAKE(arena, bool, cols),
                            .in_design = TAKE(arena, double, padded(cols)),
                            .slack = TAKE(arena, double, cols)};
    if (penalised) {
        basis->overlap = take_panel(arena, cols, cols);
    }
}

moose_status moose__index_basis(struct basis *basis, struct arena *arena)
{
    const size_t cols = basis->layout.cols;
    basis->rank = 0;
    basis->any_twofold = false;
    for (size_t j = 0; j < cols; j++) {
        const bool in_design = j < basis->layout.outcome && basis->role[j] == ROLE_KEPT;
        basis->in_design[j] = in_design;
        basis->rank += in_design;
        basis->any_twofold |= basis->twofold[j];
    }
    if (basis->any_twofold && basis->map_low.data == NULL) {
        basis->map_low = take_panel(arena, cols, cols);
    }
    return moose__arena_status(arena);
}

static bool is_constant_to_rounding(const struct judging *judging, size_t j, double square)
{
    return sqrt(square) <= ROUNDING * judging->uncentred[j];
}

/* Takes the working arrays, and measures the columns in the basis's frame. */
static moose_status start_judging(struct judging *judging)
{
    const struct basis *basis = judging->basis;
    const struct moments *moments = judging->evidence->moments;
    const struct penalty *penalty = judging->evidence->penalty;
    const size_t cols = basis->layout.cols;
    struct arena *arena = &judging->arena;
    judging->uncentred = TAKE(arena, double, cols);
    judging->squares = TAKE(arena, double, cols);
    judging->penalty_factors = TAKE(arena, double, cols);
    judging->amplification = TAKE(arena, double, cols);
    judging->direction = TAKE(arena, double, 4 * padded(cols));
    TRY(moose__arena_status(arena));

    for (size_t j = 0; j < cols; j++) {
        /* The constant has no rounding error. */
        const double norm = moose__uncentred_norm(moments, j);
        judging->uncentred[j] = j == basis->layout.constant ? 0 : norm;
        judging->squares[j] = column_squares(moments, j);
        judging->penalty_factors[j] =
            sqrt(penalty->ridge) * penalty_unit(moments, j, penalty->standardise);
    }
    return MOOSE_OK;
}

static moose_status penalise(struct judging *judging, const struct panel *map)
{
    const struct layout *layout = &judging->basis->layout;
    judging->factored = judging->gram;
    if (is_penalised(judging->basis)) {
        judging->factored = take_panel(&judging->arena, layout->cols, layout->cols);
        TRY(moose__arena_status(&judging->arena));
        moose__copy_panel(&judging->gram, &judging->factored);
        TRY(moose__add_penalty(judging->evidence->penalty, layout, judging->penalty_factors, map,
                               &judging->factored));
    }
    for (size_t j = 0; j < layout->cols; j++) {
        if (!isfinite(column(&judging->factored, j)[j])) {
            return FAIL(MOOSE_ERROR_RANGE,
                        "the sum of squares of %s is beyond a double; rescale it",
                        is_penalised(judging->basis) ? "a column and its penalty" : "a column");
        }
    }
    return MOOSE_OK;
}

static double rounding_error(const struct judging *judging, const double *direction, size_t j)
{
    /* To y the predictors are exact, so that shifting one cannot make real noise look like
     * rounding. */
    const bool outcome = j == judging->basis->layout.outcome;
    double total = 0;
    for (size_t i = 0; i <= j; i++) {
        total += fabs(direction[i]) *
                 (outcome && i < j ? sqrt(judging->squares[i]) : judging->uncentred[i]);
    }
    return ROUNDING * total;
}

static bool has_room(const struct judging *judging)
{
    return is_penalised(judging->basis) || judging->pivots < judging->evidence->count;
}

static double amplification(double cancelled, double square)
{
    if (cancelled == 0) {
        return 1;
    }
    return square > 0 ? cancelled / square : INFINITY;
}

static void drop_negligible_terms(const struct judging *judging, const struct remainder *left)
{
    const double negligible = NEGLIGIBLE_TERM * sqrt(judging->squares[left->column]);
    for (size_t i = 0; i < left->column; i++) {
        if (fabs(left->direction[i]) * sqrt(judging->squares[i]) < negligible) {
            left->direction[i] = 0;
        }
    }
}

/* A constant column cannot be standardised. Any penalty would make its coefficient 0, so it sets
 * no condition on a test row. */
static bool is_ignored(const struct judging *judging, size_t j)
{
    const struct evidence *evidence = judging->evidence;
    return evidence->penalty->standardise && j < judging->basis->layout.outcome &&
           column_spread(evidence->moments, j) == 0;
}

static bool judge_first(void *context, const struct remainder *left)
{
    struct judging *judging = context;
    struct basis *basis = judging->basis;
    const size_t j = left->column;
    const double slack = basis->slack[j] = rounding_error(judging, left->direction, j);
    judging->amplification[j] = amplification(left->cancelled, left->square);

    if (j == basis->layout.outcome) {
        basis->role[j] = ROLE_OUTCOME;
        judging->outcome_square = left->square;
    } else if (basis->role[j] == ROLE_DEPENDENT ||
               is_constant_to_rounding(judging, j, column(&judging->factored, j)[j])) {
        basis->role[j] = ROLE_DEPENDENT;
        basis->slack[j] = is_ignored(judging, j) ? INFINITY : slack;
    } else if (judging->amplification[j] < MAX_TRUSTED && left->square > 4 * slack * slack &&
               has_room(judging)) {
        basis->role[j] = ROLE_KEPT;
        judging->pivots++;
    } else {
        basis->role[j] = ROLE_DOUBTFUL;
        drop_negligible_terms(judging, left);
    }
    return basis->role[j] == ROLE_KEPT;
}

static bool judge_second(void *context, const struct remainder *left)
{
    struct judging *judging = context;
    struct basis *basis = judging->basis;
    const size_t j = left->column;
    judging->amplification[j] = amplification(left->cancelled, left->square);

    /* The first pass kept columns with a margin of two, so one that has lost less is safe. */
    const bool safe = basis->role[j] == ROLE_KEPT && left->square > 0.5;
    if (!safe && !isinf(basis->slack[j])) {
        memset(judging->direction, 0, padded(j + 1) * sizeof(double));
        moose__kernels()->add_combination(
            &(struct panel){basis->map.data, j + 1, j + 1, basis->map.stride, NULL},
            left->direction, judging->direction);
        basis->slack[j] = fmax(rounding_error(judging, judging->direction, j),
                               sqrt(left->cancelled / MAX_RESOLVED));
    }
    if (basis->role[j] == ROLE_OUTCOME) {
        judging->outcome_square = left->square;
        return false;
    }
    if (basis->role[j] != ROLE_DEPENDENT && has_room(judging) &&
        (safe || left->square > basis->slack[j] * basis->slack[j])) {
        basis->role[j] = ROLE_KEPT;
        judging->pivots++;
        return true;
    }
    judging->overturned |= basis->role[j] == ROLE_KEPT;
    basis->role[j] = ROLE_DEPENDENT;
    basis->slack[j] = fmax(basis->slack[j], sqrt(fabs(left->square)));
    return false;
}

static double worst_amplification(const struct judging *judging)
{
    const struct basis *basis = judging->basis;
    double worst = 1;
    for (size_t j = 0; j < basis->layout.cols; j++) {
        if (basis->role[j] == ROLE_DOUBTFUL) {
            return INFINITY;
        }
        if (basis->role[j] == ROLE_KEPT && !basis->twofold[j]) {
            worst = fmax(worst, judging->amplification[j]);
        }
    }
    return worst;
}

static void choose_twofold(const struct judging *judging)
{
    struct basis *basis = judging->basis;
    const size_t cols = basis->layout.cols;
    const double rows = (double)judging->evidence->count;
    size_t wanted = 0;
    for (size_t j = 0; j < cols; j++) {
        basis->twofold[j] = basis->role[j] != ROLE_DEPENDENT &&
                            judging->amplification[j] > MAX_PLAIN_PER_ROW * rows;
        wanted += basis->twofold[j];
    }
    const double work = (rows + (double)cols) * (double)cols * (double)wanted;
    for (size_t j = 0; j < cols && wanted > CHEAP_TWOFOLD_COLUMNS && work > TWOFOLD_BUDGET; j++) {
        basis->twofold[j] &= j == basis->layout.outcome;
    }
}

/* `map` is the factor just found, whose amplification is `worst`. */
static void settle(const struct judging *judging, const struct panel *map, double worst,
                   double worst_plain)
{
    struct basis *basis = judging->basis;
    const size_t outcome = basis->layout.outcome;
    const double summation = 256 + sqrt((double)judging->evidence->count);
    basis->leverage_tolerance =
        fmin(0.01, DBL_EPSILON * (summation * worst + 16 * sqrt(worst_plain)));
    basis->rss = fmax(judging->outcome_square, 0);
    basis->settled = true;
    if (is_penalised(basis)) {
        /* The penalised copy has served, and makes room for the products. */
        moose__copy_panel(&judging->gram, &judging->factored);
        moose__mirror(&judging->factored);
        moose__apply_triangle(&judging->factored, map);
        moose__transpose(&judging->factored, &basis->overlap);
        moose__apply_triangle(&basis->overlap, map);
        basis->rss = fmax(column(&basis->overlap, outcome)[outcome], 0);
        moose__make_quadratic_form(&basis->overlap, basis->in_design);
    }
}

static moose_status factor(struct job job, struct judging *judging, struct arena *arena)
{
    struct basis *basis = judging->basis;
    const struct moments *moments = judging->evidence->moments;
    const size_t cols = basis->layout.cols;
    TRY(start_judging(judging));
    memcpy(basis->frame.scale, moments->frame.scale, cols * sizeof(double));
    memset(basis->twofold, 0, cols * sizeof(bool));
    moose__clear_panel(&basis->map_low);
    if (basis->layout.intercept) {
        memcpy(basis->frame.centre, moments->frame.centre, cols * sizeof(double));
        judging->gram = moments->gram;
    } else {
        judging->gram = take_panel(&judging->arena, cols, cols);
        TRY(moose__arena_status(&judging->arena));
        moose__add_reframed(moments, &basis->frame, judging->direction, &judging->gram);
    }
    TRY(penalise(judging, NULL));
    TRY(moose__cholesky(job, &judging->factored, judge_first, judging, &basis->map));

    const double worst = worst_amplification(judging);
    const bool sound =
        worst <= MAX_UNREFINED &&
        worst * judging->amplification[basis->layout.outcome] <= MAX_UNREFINED_OUTCOME;
    if (!sound) {
        choose_twofold(judging);
    }
    TRY(moose__index_basis(basis, arena));
    if (sound) {
        settle(judging, &basis->map, worst, 0);
    }
    return MOOSE_OK;
}

moose_status moose__factor_basis(struct job job, const struct evidence *evidence,
                                 struct arena *arena, struct basis *basis)
{
    LOCAL_ARENA(local);
    struct judging judging = {.basis = basis, .evidence = evidence, .arena = local};
    const moose_status status = factor(job, &judging, arena);
    moose__arena_free(&judging.arena);
    return status;
}

/* Of the finished map, in terms of the data's own columns. */
static void measure_amplification(const struct judging *judging)
{
    const struct basis *basis = judging->basis;
    for (size_t j = 0; j < basis->layout.cols; j++) {
        const double *direction = column(&basis->map, j);
        double cancelled = 0;
        for (size_t i = 0; i <= j; i++) {
            cancelled += direction[i] * direction[i] * judging->squares[i];
        }
        const double square = j == basis->layout.outcome ? judging->outcome_square : 1;
        judging->amplification[j] = amplification(cancelled, square);
    }
}

/* map = map correction, in twofold arithmetic for the columns that will be applied in it. */
static moose_status correct_map(struct judging *judging, const struct panel *correction,
                                struct arena *arena)
{
    struct basis *basis = judging->basis;
    const size_t cols = basis->layout.cols;
    const struct panel high = take_panel(&judging->arena, cols, cols);
    const struct panel low = take_panel(&judging->arena, cols, basis->map_low.cols);
    TRY(moose__arena_status(&judging->arena));
    moose__copy_panel(&basis->map, &high);
    moose__copy_panel(&basis->map_low, &low);
    moose__clear_panel(&basis->map_low);

    moose__apply_triangle(&basis->map, correction);
    measure_amplification(judging);
    choose_twofold(judging);
    TRY(moose__index_basis(basis, arena));
    for (size_t j = 0; j < cols; j++) {
        if (basis->twofold[j]) {
            const struct panel terms = panel_of(high.data, j + 1, j + 1, high.stride);
            moose__kernels()->combine_twofold(&terms, low.cols ? &low : NULL, column(correction, j),
                                              NULL, column(&basis->map, j),
                                              column(&basis->map_low, j));
        }
    }
    return MOOSE_OK;
}

static moose_status refine(struct job job, struct judging *judging, struct arena *arena)
{
    struct basis *basis = judging->basis;
    const size_t cols = basis->layout.cols;
    const bool had_doubts = memchr(basis->role, ROLE_DOUBTFUL, cols) != NULL;
    const struct panel correction = take_panel(&judging->arena, cols, cols);
    TRY(start_judging(judging));
    TRY(penalise(judging, &basis->map));
    TRY(moose__cholesky(job, &judging->factored, judge_second, judging, &correction));
    if (judging->overturned) {
        return moose__factor_basis(moose__job_part(job, 1, 1), judging->evidence, arena, basis);
    }
    memset(basis->twofold, 0, cols * sizeof(bool));
    const double worst = worst_amplification(judging);
    TRY(correct_map(judging, &correction, arena));
    if (worst <= MAX_CORRECTION || !had_doubts) {
        settle(judging, &correction, worst, worst_amplification(judging));
    }
    return MOOSE_OK;
}

moose_status moose__refine_basis(struct job job, const struct evidence *evidence,
                                 const struct panel *whitened_gram, struct arena *arena,
                                 struct basis *basis)
{
    struct judging judging = {.basis = basis, .evidence = evidence, .gram = *whitened_gram};
    const moose_status status = refine(job, &judging, arena);
    moose__arena_free(&judging.arena);
    return status;
}
