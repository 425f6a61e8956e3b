/* Solves for a spline by a square-root information filter and smoother (Bierman 1977), with
 * Gentleman's rotations, which need no square root and so also run on complex numbers.
 *
 * The state at a knot is (f'', f, f'). Moving it to the next knot multiplies by the gap and never
 * divides by it, and the penalty touches f'' alone. So nearly tied knots are harmless, and straight
 * lines stay unpenalised at any size, where the usual banded equations lose (knots / df)^4.
 *
 * It is compiled once for each SCALAR. */
#include "base/sizes.h"

#define UNROLLED _Pragma("GCC unroll 5")

typedef struct NAMED(equation) equation;
typedef struct NAMED(piece) piece;

/* A pivot starts at this rather than 0, which spares a test in each rotation. It is far below any
 * weight or penalty that matters, and its square is still a double. */
static const double EMPTY = 1e-150;

enum {
    OUTCOME = PIECE
};

/* Rotates `row` into a unit upper triangle, over the columns from `from` to `pivots`, and carries
 * along those up to `width`. What is left of the row is its residual. */
static inline __attribute__((always_inline)) void absorb(equation *triangle, equation *row,
                                                         size_t from, size_t pivots, size_t width)
{
    UNROLLED
        for (size_t j = from; j < pivots; j++) {
            const SCALAR lead = row->terms[j];
            const SCALAR pull = row->weight * lead;
            const SCALAR total = triangle[j].weight + pull * lead;
            const SCALAR inverse = 1 / total;
            const SCALAR keep = triangle[j].weight * inverse;
            const SCALAR take = pull * inverse;
            triangle[j].weight = total;
            row->weight *= keep;
            UNROLLED
                for (size_t c = j + 1; c < width; c++) {
                    const SCALAR term = row->terms[c];
                    row->terms[c] = term - lead * triangle[j].terms[c];
                    triangle[j].terms[c] = keep * triangle[j].terms[c] + take * term;
                }
        }
}

struct reduction {
    const struct spline *spline;
    const double *y, *tilt;
    SCALAR step;
    struct NAMED(system) * system;
};

/* Merges the points tied with *next into one equation, and moves past them. */
static equation merge_ties(const struct reduction *reduction, size_t j, size_t *next, SCALAR *rss)
{
    const struct spline *spline = reduction->spline;
    const size_t first = *next;
    double basis[PIECE];
    spline_multipliers(spline, j, spline->x[first], basis);
    equation row = {0, {basis[0], basis[1], basis[2], basis[3], reduction->y[first]}};
    for (; *next < spline->points && spline->x[*next] == spline->x[first]; ++*next) {
        const double tilt = reduction->tilt ? reduction->tilt[*next] : 0;
        const SCALAR weight = spline->weights[*next] * (1 + reduction->step * tilt);
        if (*next > first) {
            const SCALAR gap = reduction->y[*next] - row.terms[OUTCOME];
            const SCALAR share = weight / (row.weight + weight);
            *rss += row.weight * share * gap * gap;
            row.terms[OUTCOME] += share * gap;
        }
        row.weight += weight;
    }
    return row;
}

/* Returns how many equations it wrote. */
static uint8_t reduce_piece(const struct reduction *reduction, size_t j, SCALAR *rss)
{
    equation *out = reduction->system->equations + reduction->spline->first_equation[j];
    const size_t end = reduction->spline->first_point[j + 1];
    size_t next = reduction->spline->first_point[j];
    uint8_t count = 0;
    while (next < end && count < PIECE) {
        out[count++] = merge_ties(reduction, j, &next, rss);
    }
    if (next == end) {
        return count;
    }
    equation triangle[PIECE] = {
        {EMPTY, {1}}, {EMPTY, {0, 1}}, {EMPTY, {0, 0, 1}}, {EMPTY, {0, 0, 0, 1}}};
    for (size_t e = 0; e < PIECE || next < end; e++) {
        equation row = e < PIECE ? out[e] : merge_ties(reduction, j, &next, rss);
        absorb(triangle, &row, 0, PIECE, PIECE + 1);
        *rss += row.weight * row.terms[OUTCOME] * row.terms[OUTCOME];
    }
    for (size_t e = 0; e < PIECE; e++) {
        out[e] = triangle[e];
    }
    return PIECE;
}

static moose_status reduce_block(void *context, const struct block *block)
{
    const struct reduction *reduction = context;
    for (size_t j = block->first; j < block->first + block->count; j++) {
        reduction->system->count[j] = reduce_piece(reduction, j, block->sums);
    }
    return MOOSE_OK;
}

static void add_rss(void *context, const void *sums)
{
    ((struct reduction *)context)->system->rss += *(const SCALAR *)sums;
}

moose_status SHARED(reduce)(const struct spline *spline, const double *y, const double *tilt,
                            SCALAR step, struct job job, struct arena *arena,
                            struct NAMED(system) * system)
{
    system->equations = TAKE_UNSET(arena, equation, spline->first_equation[spline->knots]);
    system->count = TAKE_UNSET(arena, uint8_t, spline->knots);
    system->rss = 0;
    TRY(moose__arena_status(arena));
    struct reduction reduction = {spline, y, tilt, step, system};
    const size_t points_per_piece = spline->points / spline->knots;
    const struct task task = {.count = spline->knots,
                              .block_size = POINTS_PER_BLOCK / points_per_piece + 1,
                              .nanoseconds = 15 * (double)points_per_piece,
                              .sums_bytes = sizeof(SCALAR),
                              .context = &reduction,
                              .work = reduce_block,
                              .merge = add_rss};
    return moose__run(job, &task);
}

/* Rewrites an equation on the state at a piece's left knot as one on the piece. */
static inline equation carried(SCALAR weight, SCALAR curvature, SCALAR level, SCALAR slope,
                               SCALAR outcome, double width, bool gap)
{
    if (gap) {
        const SCALAR pull = (6 * curvature / width - 3 * slope) / width;
        return (equation){weight,
                          {level + pull, slope * (width / 2) - 2 * curvature, -pull,
                           pull * width + slope, outcome}};
    }
    const SCALAR bend = level * (width * width / 6);
    const SCALAR turn = bend - slope * (width / 2);
    return (equation){weight,
                      {curvature + turn, bend + turn, level, slope - level * width, outcome}};
}

/* Leaves in `known` the triangle of the last piece. */
static void filter(const struct spline *spline, const struct NAMED(system) * system, SCALAR penalty,
                   piece *pieces, equation *known)
{
    for (size_t j = 0; j < spline->knots; j++) {
        const double width = piece_width(spline, j);
        /* With a and b for f'' at the ends, the integral is width ((a + b/2)^2 / 3 + b^2 / 4). */
        equation triangle[PIECE] = {{EMPTY + penalty * (width / 3), {1, 0.5}},
                                    {EMPTY + penalty * (width / 4), {0}},
                                    {EMPTY, {0}},
                                    {EMPTY, {0}}};
        const bool gap = is_gap(spline, j, width, creal(penalty));
        if (gap) {
            triangle[0] = (equation){EMPTY + penalty * (12 / (width * width * width)),
                                     {1, -width * width / 4, -1, width}};
        }
        const equation *data = system->equations + spline->first_equation[j];
        if (system->count[j] == 1) { /* it is at the knot, and needs no rotation */
            triangle[2].weight += data->weight;
            triangle[2].terms[OUTCOME] = data->terms[OUTCOME];
        } else {
            for (size_t e = 0; e < system->count[j]; e++) {
                equation row = data[e];
                absorb(triangle, &row, 0, PIECE, PIECE + 1);
            }
        }
        equation earlier[3] = {
            carried(known[1].weight, 1, known[1].terms[2], known[1].terms[3],
                    known[1].terms[OUTCOME], width, gap),
            carried(known[2].weight, 0, 1, known[2].terms[3], known[2].terms[OUTCOME], width, gap),
            carried(known[3].weight, 0, 0, 1, known[3].terms[OUTCOME], width, gap)};
        UNROLLED
            for (size_t e = 0; e < 3; e++) {
                absorb(triangle, &earlier[e], 0, PIECE, PIECE + 1);
            }
        pieces[j].rounding = 1 / triangle[0].weight;
        pieces[j].mean[0] = triangle[0].terms[OUTCOME];
        UNROLLED
            for (size_t e = 0; e < 3; e++) {
                pieces[j].gain[e] = triangle[0].terms[e + 1];
                known[e + 1] = triangle[e + 1];
            }
    }
}

/* Completes a vector on the state at a piece's right knot, and gives it at the left knot. */
static inline equation moved_back(const piece *right, SCALAR weight, SCALAR own, SCALAR curvature,
                                  SCALAR level, SCALAR slope, double width, bool gap)
{
    const SCALAR before =
        own - (right->gain[0] * curvature + right->gain[1] * level + right->gain[2] * slope);
    if (gap) {
        const SCALAR rise = (level - before) / width;
        return (equation){weight,
                          {6 * (slope - rise) / width - 2 * curvature, before,
                           3 * rise - 2 * slope + (width / 2) * curvature}};
    }
    const SCALAR fall = width * slope - (width * width / 6) * (before + 2 * curvature);
    return (equation){weight, {before, level - fall, slope - (width / 2) * (before + curvature)}};
}

/* Sets the mean and covariance of a piece's state from `count` weighted vectors. */
static inline __attribute__((always_inline)) void set_state(piece *target, const SCALAR *mean,
                                                            equation *vectors, size_t count)
{
    /* The first vector starts with 1, so it is a row of the triangle already. */
    equation triangle[3] = {vectors[0], {EMPTY, {0}}, {EMPTY, {0}}};
    UNROLLED
        for (size_t v = 1; v < count; v++) {
            absorb(triangle, &vectors[v], 0, 3, 3);
        }
    UNROLLED
        for (size_t c = 0; c < 3; c++) {
            target->mean[c + 1] = mean[c];
            target->scale[c] = triangle[c].weight;
        }
    target->upper[0] = triangle[0].terms[1];
    target->upper[1] = triangle[0].terms[2];
    target->upper[2] = triangle[1].terms[2];
}

/* The last state's covariance is the inverse of its information. */
static void start_smoothing(const equation *known, piece *last)
{
    SCALAR mean[3];
    mean[2] = known[3].terms[OUTCOME];
    mean[1] = known[2].terms[OUTCOME] - known[2].terms[3] * mean[2];
    mean[0] = known[1].terms[OUTCOME] - known[1].terms[2] * mean[1] - known[1].terms[3] * mean[2];
    const SCALAR corner = known[1].terms[2] * known[2].terms[3] - known[1].terms[3];
    equation columns[3] = {{1 / known[1].weight, {1}},
                           {1 / known[2].weight, {-known[1].terms[2], 1}},
                           {1 / known[3].weight, {corner, -known[2].terms[3], 1}}};
    set_state(last, mean, columns, 3);
}

static void add_piece(const piece *solved, const equation *data, size_t count,
                      struct NAMED(totals) * totals)
{
    for (size_t e = 0; e < count; e++) {
        const SCALAR *terms = data[e].terms;
        SCALAR residual = terms[OUTCOME];
        UNROLLED
            for (size_t c = 0; c < PIECE; c++) {
                residual -= terms[c] * solved->mean[c];
            }
        totals->rss += data[e].weight * residual * residual;
        totals->trace +=
            data[e].weight * NAMED(variance)(solved, terms[0], terms[1], terms[2], terms[3]);
    }
}

struct NAMED(totals) SHARED(solve)(const struct spline *spline, const struct NAMED(system) * system,
                                   SCALAR penalty, piece *pieces)
{
    equation known[PIECE] = {{EMPTY, {0}}, {EMPTY, {0}}, {EMPTY, {0}}, {EMPTY, {0}}};
    filter(spline, system, penalty, pieces, known);
    start_smoothing(known, &pieces[spline->knots - 1]);

    struct NAMED(totals) totals = {0, system->rss};
    for (size_t j = spline->knots; j-- > 0;) {
        piece *right = &pieces[j];
        const double width = piece_width(spline, j);
        const bool gap = is_gap(spline, j, width, creal(penalty));
        const equation mean = moved_back(right, 0, right->mean[0], right->mean[1], right->mean[2],
                                         right->mean[3], width, gap);
        right->mean[0] = gap ? mean.terms[1] : mean.terms[0];
        if (j > 0) {
            equation vectors[PIECE] = {
                {gap ? right->rounding * pow(6 / (width * width), 2) : right->rounding,
                 {1, width * width / 6, -width / 2}},
                moved_back(right, right->scale[2], 0, 0, 0, 1, width, gap),
                moved_back(right, right->scale[1], 0, 0, 1, right->upper[2], width, gap),
                moved_back(right, right->scale[0], 0, 1, right->upper[0], right->upper[1], width,
                           gap)};
            set_state(right - 1, mean.terms, vectors, PIECE);
        }
        add_piece(right, system->equations + spline->first_equation[j], system->count[j], &totals);
    }
    return totals;
}
