#include "passes/basis.h"

#include "kernels/kernels.h"
#include "linalg/cholesky.h"

#include <string.h>

/* Several doubtful columns can be nearly parallel. Past this, half the digits would be lost, and
 * the correction is corrected in turn. */
static const double MAX_CORRECTION = 1e8;
/* Terms this small, relative to a doubtful column, are rounding error. The second pass corrects for
 * dropping them, and twofold arithmetic then skips them. */
static const double NEGLIGIBLE_TERM = 1e-13;

/* Twofold columns cost six times plain ones. Past both of these limits the design is left with the
 * accuracy of a QR factorisation. */
static const double TWOFOLD_BUDGET = 1e7;
enum {
    CHEAP_TWOFOLD_COLUMNS = 8
};

struct judging {
    struct basis *basis;
    const struct evidence *evidence;
    double *amplification, *direction;
    size_t pivots;
    bool overturned; /* the second pass dropped a column that the first had used */
};

void moose__basis_init(struct basis *basis, const struct layout *layout, bool penalised,
                       struct arena *arena)
{
    const size_t width = layout->width;
    *basis = (struct basis){.layout = *layout,
                            .frame = take_frame(arena, layout->cols),
                            .map = take_panel(arena, width, width),
                            .role = TAKE(arena, uint8_t, width),
                            .twofold = TAKE(arena, bool, width),
                            .in_design = TAKE(arena, double, panel_stride(layout->cols)),
                            .rounding = TAKE(arena, double, width)};
    if (penalised) {
        basis->overlap = take_panel(arena, layout->size, layout->size);
    }
}

moose_status moose__index_basis(struct basis *basis, struct arena *arena)
{
    const size_t width = basis->layout.width;
    basis->rank = 0;
    basis->any_twofold = false;
    for (size_t j = 0; j < width; j++) {
        const bool in_design = j < basis->layout.size && basis->role[j] == ROLE_KEPT;
        basis->in_design[j] = in_design;
        basis->rank += in_design;
        basis->any_twofold |= basis->twofold[j];
    }
    if (basis->any_twofold && basis->map_low.data == NULL) {
        basis->map_low = take_panel(arena, width, width);
    }
    return moose__arena_status(arena);
}

static double rounding_error(const struct judging *judging, const double *direction, size_t j)
{
    double total = 0;
    for (size_t i = 0; i <= j; i++) {
        total += fabs(direction[i]) * judging->evidence->uncentred[i];
    }
    return ROUNDING * total;
}

static bool has_room(const struct judging *judging)
{
    return is_penalised(judging->basis) || judging->pivots < judging->evidence->count;
}

static void drop_negligible_terms(const double *squares, const struct remainder *left)
{
    const double negligible = NEGLIGIBLE_TERM * sqrt(squares[left->column]);
    for (size_t i = 0; i < left->column; i++) {
        if (fabs(left->direction[i]) * sqrt(squares[i]) < negligible) {
            left->direction[i] = 0;
        }
    }
}

/* A constant column cannot be standardised. Any penalty would make its coefficient 0, so it sets
 * no condition on a test row. */
static bool is_ignored(const struct evidence *evidence, size_t j)
{
    return evidence->penalty->standardise && j < evidence->moments->layout.size &&
           column_norm(evidence->moments, j) == 0;
}

static bool judge_first(void *context, const struct remainder *left)
{
    struct judging *judging = context;
    struct basis *basis = judging->basis;
    const struct evidence *evidence = judging->evidence;
    const size_t j = left->column;
    const double rounding = basis->rounding[j] = rounding_error(judging, left->direction, j);
    judging->amplification[j] = amplification(left->cancelled, left->square);
    if (basis->role[j] == ROLE_OMITTED) {
        return false;
    }
    if (basis->role[j] == ROLE_DEPENDENT ||
        sqrt(column(&evidence->factored, j)[j]) <= ROUNDING * evidence->uncentred[j]) {
        basis->role[j] = ROLE_DEPENDENT;
        basis->rounding[j] = is_ignored(evidence, j) ? INFINITY : rounding;
    } else if (judging->amplification[j] < MAX_TRUSTED && left->square > 4 * rounding * rounding &&
               has_room(judging)) {
        basis->role[j] = ROLE_KEPT;
        judging->pivots++;
    } else {
        basis->role[j] = ROLE_DOUBTFUL;
        drop_negligible_terms(evidence->squares, left);
    }
    return basis->role[j] == ROLE_KEPT;
}

static bool judge_second(void *context, const struct remainder *left)
{
    struct judging *judging = context;
    struct basis *basis = judging->basis;
    const size_t j = left->column;
    judging->amplification[j] = amplification(left->cancelled, left->square);
    if (basis->role[j] == ROLE_OMITTED || isinf(basis->rounding[j])) {
        return false;
    }
    /* The first pass kept columns with a margin of two, so one that has lost less is safe. */
    const bool safe = basis->role[j] == ROLE_KEPT && left->square > 0.5;
    if (!safe) {
        memset(judging->direction, 0, padded(j + 1) * sizeof(double));
        moose__kernels()->add_combination(PANEL(basis->map.data, j + 1, j + 1, basis->map.stride),
                                          left->direction, judging->direction);
        basis->rounding[j] = fmax(rounding_error(judging, judging->direction, j),
                                  sqrt(left->cancelled / MAX_RESOLVED));
    }
    if (basis->role[j] != ROLE_DEPENDENT && has_room(judging) &&
        (safe || left->square > basis->rounding[j] * basis->rounding[j])) {
        basis->role[j] = ROLE_KEPT;
        judging->pivots++;
        return true;
    }
    judging->overturned |= basis->role[j] == ROLE_KEPT;
    basis->role[j] = ROLE_DEPENDENT;
    basis->rounding[j] = fmax(basis->rounding[j], sqrt(fabs(left->square)));
    return false;
}

/* Factors the design's part of the evidence into `triangle`. */
static moose_status judge_columns(struct job job, struct judging *judging, pivot_judge judge,
                                  struct arena *scratch, const struct panel *triangle)
{
    const size_t width = judging->basis->layout.width;
    const struct panel *all = &judging->evidence->factored;
    judging->amplification = TAKE(scratch, double, width);
    judging->direction = TAKE(scratch, double, padded(width));
    TRY(moose__arena_status(scratch));
    memset(judging->basis->twofold, 0, width * sizeof(bool));
    return moose__cholesky(job, PANEL(all->data, width, width, all->stride), judge, judging,
                           triangle);
}

/* Among the columns that are applied in plain arithmetic. */
static double worst_amplification(const struct judging *judging)
{
    const struct basis *basis = judging->basis;
    double worst = 1;
    for (size_t j = 0; j < basis->layout.width; j++) {
        if (basis->role[j] == ROLE_DOUBTFUL) {
            return INFINITY;
        }
        if (basis->role[j] == ROLE_KEPT && !basis->twofold[j]) {
            worst = fmax(worst, judging->amplification[j]);
        }
    }
    return worst;
}

static moose_status choose_twofold(const struct judging *judging, struct arena *arena)
{
    struct basis *basis = judging->basis;
    const size_t width = basis->layout.width;
    const double rows = (double)judging->evidence->count;
    size_t wanted = 0;
    for (size_t j = 0; j < width; j++) {
        basis->twofold[j] = (basis->role[j] == ROLE_KEPT || basis->role[j] == ROLE_DOUBTFUL) &&
                            judging->amplification[j] > MAX_PLAIN_PER_ROW * rows;
        wanted += basis->twofold[j];
    }
    const double work = (rows + (double)width) * (double)width * (double)wanted;
    if (wanted > CHEAP_TWOFOLD_COLUMNS && work > TWOFOLD_BUDGET) {
        memset(basis->twofold, 0, width * sizeof(bool));
    }
    return moose__index_basis(basis, arena);
}

/* `triangle` is the factor just found, and `worst` its amplification. */
static moose_status settle(const struct judging *judging, const struct panel *triangle,
                           double worst, double worst_plain, struct arena *scratch)
{
    struct basis *basis = judging->basis;
    const size_t size = basis->layout.size;
    basis->leverage_tolerance =
        leverage_tolerance_for((double)judging->evidence->count, worst, worst_plain);
    basis->settled = true;
    if (is_penalised(basis)) {
        const struct panel gram = take_panel(scratch, size, size);
        TRY(moose__arena_status(scratch));
        moose__copy_triangle(&judging->evidence->gram, &gram);
        moose__congruence(&gram, triangle, &basis->overlap);
        moose__make_quadratic_form(&basis->overlap, basis->in_design);
    }
    return MOOSE_OK;
}

moose_status moose__factor_basis(struct job job, const struct evidence *evidence,
                                 struct arena *arena, struct basis *basis, double *worst)
{
    SMALL_SCRATCH(scratch);
    struct judging judging = {.basis = basis, .evidence = evidence};
    moose__clear_panel(&basis->map_low);
    TRY(judge_columns(job, &judging, judge_first, scratch, &basis->map));
    *worst = worst_amplification(&judging);
    TRY(choose_twofold(&judging, arena));
    return *worst <= MAX_UNREFINED ? settle(&judging, &basis->map, *worst, 0, scratch) : MOOSE_OK;
}

/* Of a map in terms of the data's own columns. */
static void measure_amplification(const struct judging *judging, const struct panel *map)
{
    for (size_t j = 0; j < map->cols; j++) {
        const double *direction = column(map, j);
        judging->amplification[j] = 0;
        for (size_t i = 0; i <= j; i++) {
            judging->amplification[j] +=
                direction[i] * direction[i] * judging->evidence->squares[i];
        }
    }
}

/* Given the old map and the plain product in its place, finds the twofold columns properly. */
static moose_status correct_twofold(const struct basis *basis, const struct panel *old,
                                    const struct panel *correction, struct arena *scratch)
{
    const struct panel old_low = take_panel(scratch, old->rows, basis->map_low.cols);
    TRY(moose__arena_status(scratch));
    moose__copy_panel(&basis->map_low, &old_low);
    moose__clear_panel(&basis->map_low);
    for (size_t j = 0; j < old->cols; j++) {
        if (basis->twofold[j]) {
            moose__kernels()->combine_twofold(PANEL(old->data, j + 1, j + 1, old->stride), &old_low,
                                              column(correction, j), NULL, column(&basis->map, j),
                                              column(&basis->map_low, j));
        }
    }
    return MOOSE_OK;
}

/* Leaves the old map in `old`. */
static moose_status correct_plainly(const struct basis *basis, const struct panel *correction,
                                    struct arena *scratch, struct panel *old)
{
    *old = take_panel(scratch, basis->map.rows, basis->map.cols);
    TRY(moose__arena_status(scratch));
    moose__copy_panel(&basis->map, old);
    moose__apply_triangle(&basis->map, correction);
    return MOOSE_OK;
}

moose_status moose__correct_map(struct basis *basis, const struct panel *correction)
{
    SCRATCH(scratch);
    struct panel old;
    TRY(correct_plainly(basis, correction, scratch, &old));
    return correct_twofold(basis, &old, correction, scratch);
}

moose_status moose__refine_basis(struct job job, const struct evidence *evidence,
                                 const struct panel *correction, struct arena *arena,
                                 struct basis *basis, bool *overturned)
{
    SCRATCH(scratch);
    struct judging judging = {.basis = basis, .evidence = evidence};
    const bool had_doubts = memchr(basis->role, ROLE_DOUBTFUL, basis->layout.width) != NULL;
    TRY(judge_columns(job, &judging, judge_second, scratch, correction));
    *overturned = judging.overturned;
    if (*overturned) {
        return MOOSE_OK;
    }
    const double worst = worst_amplification(&judging);
    struct panel old;
    TRY(correct_plainly(basis, correction, scratch, &old));
    measure_amplification(&judging, &basis->map);
    TRY(choose_twofold(&judging, arena));
    TRY(correct_twofold(basis, &old, correction, scratch));
    return worst <= MAX_CORRECTION || !had_doubts
               ? settle(&judging, correction, worst, worst_amplification(&judging), scratch)
               : MOOSE_OK;
}
