/* Makes, evaluates and converts a polynomial basis. */
#include "smoothers/polynomial.h"

#include "base/sizes.h"
#include "kernels/vectorised.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    BLOCK_ROWS = 4096,
    LANES = 32 /* rows evaluated together, since each step of one row waits for the last */
};

static moose_status find_range(moose_polynomial *polynomial, const moose_vector *x,
                               const moose_vector *weights)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < x->size; i++) {
        const double weight = weight_at(weights, i);
        const double value = vector_at(x, i);
        if (!(weight >= 0 && isfinite(weight))) {
            const moose_matrix no_columns = {.rows = x->size};
            return moose__check_values(&(struct sample){.x = &no_columns, .weights = weights}, i,
                                       1);
        }
        if (weight > 0 && !isfinite(value)) {
            return FAIL(MOOSE_ERROR_VALUE, "x[%zu] is %s", i, isnan(value) ? "NaN" : "infinite");
        }
        low = weight > 0 && value < low ? value : low;
        high = weight > 0 && value > high ? value : high;
    }
    if (low > high) {
        return FAIL_NO_WEIGHT();
    }
    polynomial->centre = low == high ? low : low / 2 + high / 2;
    const double size = fmax(fabs(low), fabs(high));
    const double radius = fmax(high - polynomial->centre, polynomial->centre - low);
    polynomial->radius = radius > 0 ? radius : size > 0 ? size : 1;
    polynomial->resolution = 2 * DBL_EPSILON * (size / polynomial->radius);
    return MOOSE_OK;
}

/* Values of x that differ only by their own rounding, as 0.3 and 0.1 + 0.2 do, are one node. */
static void find_nodes(moose_polynomial *polynomial, const moose_vector *x,
                       const moose_vector *weights)
{
    for (size_t i = 0; i < x->size && polynomial->rank <= polynomial->degree; i++) {
        const double t = mapped(polynomial, vector_at(x, i));
        bool seen = weight_at(weights, i) == 0;
        for (size_t j = 0; j < polynomial->rank && !seen; j++) {
            seen = fabs(t - polynomial->nodes[j]) <= polynomial->resolution;
        }
        if (!seen) {
            polynomial->nodes[polynomial->rank++] = t;
        }
    }
}

/* One round of Stieltjes's procedure. The arrays hold polynomials times the root of the weight. */
struct round {
    size_t count;
    double *t, *current, *previous;
    struct step step;    /* whose norm is not known yet */
    double divisor;      /* the last round's norm, which `current` still carries */
    double square, skew; /* the sums of P^2 and t P^2 for the new polynomial */
};

struct round_part {
    const struct round *round;
    const struct block *block;
};

VECTORISED(advance_rows, const struct round_part *, part)
{
    const struct round *round = part->round;
    const struct step step = round->step;
    const double unit = 1 / round->divisor;
    const size_t count = part->block->count;
    const double *t = round->t + part->block->first;
    double *currents = round->current + part->block->first;
    double *previous = round->previous + part->block->first;
    double square = 0;
    double skew = 0;
#pragma omp simd reduction(+ : square, skew)
    for (size_t i = 0; i < count; i++) {
        const double current = currents[i] * unit;
        const double next = (t[i] - step.shift) * current - step.lag * previous[i];
        previous[i] = current;
        currents[i] = next;
        square += next * next;
        skew += t[i] * next * next;
    }
    memcpy(part->block->sums, (double[]){square, skew}, 2 * sizeof(double));
}

static moose_status round_block(void *context, const struct block *block)
{
    advance_rows(&(struct round_part){context, block});
    return MOOSE_OK;
}

static void merge_round(void *context, const void *sums)
{
    struct round *round = context;
    round->square += ((const double *)sums)[0];
    round->skew += ((const double *)sums)[1];
}

static void load_rows(const moose_polynomial *polynomial, const moose_vector *x,
                      const moose_vector *weights, struct round *round)
{
    size_t count = 0;
    double square = 0;
    double skew = 0;
    for (size_t i = 0; i < x->size; i++) {
        const double weight = weight_at(weights, i);
        if (weight > 0) {
            const double t = mapped(polynomial, vector_at(x, i));
            round->t[count] = t;
            round->current[count++] = weights ? sqrt(weight) : 1;
            square += weight;
            skew += weight * t;
        }
    }
    round->count = count;
    round->square = square;
    round->skew = skew;
}

static moose_status orthogonalise(moose_polynomial *polynomial, const moose_vector *x,
                                  const moose_vector *weights, struct job job, struct arena *arena)
{
    struct round round = {.t = TAKE_UNSET(arena, double, x->size),
                          .current = TAKE_UNSET(arena, double, x->size),
                          .previous = TAKE(arena, double, x->size)};
    TRY(moose__arena_status(arena));
    load_rows(polynomial, x, weights, &round);
    const double rounds = (double)polynomial->rank - 1;
    for (size_t j = 0; j + 1 < polynomial->rank; j++) {
        round.divisor = sqrt(round.square);
        round.step = (struct step){round.skew / round.square, j > 0 ? round.divisor : 0, 1};
        round.square = round.skew = 0;
        TRY(moose__run(moose__job_part(job, (double)j / rounds, (double)(j + 1) / rounds),
                       &(struct task){.count = round.count,
                                      .block_size = BLOCK_ROWS,
                                      .nanoseconds = 1,
                                      .sums_bytes = 2 * sizeof(double),
                                      .context = &round,
                                      .work = round_block,
                                      .merge = merge_round}));
        if (!(round.square >= DBL_MIN && isfinite(round.square))) {
            return FAIL_DEGREE(j + 1);
        }
        polynomial->steps[j] = (struct step){round.step.shift, round.step.lag, sqrt(round.square)};
    }
    return MOOSE_OK;
}

static moose_status build(moose_polynomial *polynomial, const moose_vector *x,
                          const moose_vector *weights, moose_polynomial_kind kind, struct job job)
{
    TRY(find_range(polynomial, x, weights));
    find_nodes(polynomial, x, weights);
    for (size_t j = 0; j < polynomial->degree; j++) {
        polynomial->steps[j].norm = 1;
    }
    if (kind == MOOSE_POLYNOMIAL_SCALED) {
        return moose__report(job, 1);
    }
    SCRATCH(scratch);
    TRY(orthogonalise(polynomial, x, weights, moose__job_part(job, 0, 0.5), scratch));
    if (moose__polynomial_is_unstable(polynomial->steps, polynomial->rank - 1)) {
        TRY(moose__polynomial_stabilise(polynomial, x, weights, moose__job_part(job, 0.5, 1),
                                        scratch));
    }
    return moose__report(job, 1);
}

moose_status moose_polynomial_new(const moose_vector *x, const moose_vector *weights, size_t degree,
                                  moose_polynomial_kind kind, const moose_options *options,
                                  moose_polynomial **polynomial)
{
    CLEAR_OUTPUT(polynomial);
    TRY(moose__check_vector(x, "x"));
    struct sample sample;
    TRY(moose__test_sample(&(moose_matrix){.rows = x->size}, weights, 0, &sample));
    if (kind != MOOSE_POLYNOMIAL_SCALED && kind != MOOSE_POLYNOMIAL_ORTHOGONAL) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a kind of polynomial basis", (int)kind);
    }
    if (degree > MAX_DEGREE) {
        return FAIL(MOOSE_ERROR_LIMIT, "degree is %zu, but the limit is %d", degree, MAX_DEGREE);
    }
    SCRATCH(scratch);
    moose_polynomial *made = NEW(scratch, moose_polynomial);
    TRY(moose__arena_status(scratch));
    made->degree = degree;
    TRY(build(made, x, weights, kind, moose__job(options)));
    *polynomial = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_polynomial_free(moose_polynomial *polynomial)
{
    free_handle(polynomial);
}

size_t moose_polynomial_degree(const moose_polynomial *polynomial)
{
    return polynomial ? polynomial->degree : 0;
}

size_t moose_polynomial_rank(const moose_polynomial *polynomial)
{
    return polynomial ? polynomial->rank : 0;
}

uint32_t moose_polynomial_flags(const moose_polynomial *polynomial)
{
    return polynomial && polynomial->rank <= polynomial->degree ? MOOSE_FLAG_DEPENDENT_COLUMNS : 0;
}

struct evaluation {
    const moose_polynomial *polynomial;
    const moose_vector *x;
    double *columns;
};

/* P_rank, which is exactly 0 at every training value. */
static double node_product(const moose_polynomial *polynomial, double t)
{
    double product = 1;
    for (size_t j = 0; j < polynomial->rank; j++) {
        const double distance = t - polynomial->nodes[j];
        product *= fabs(distance) <= polynomial->resolution ? 0 : distance;
    }
    return product;
}

struct lanes {
    const moose_polynomial *polynomial;
    size_t count;
    double *t, *rows; /* the first holds x on entry */
};

VECTORISED(recur, const struct lanes *, lanes)
{
    const moose_polynomial *polynomial = lanes->polynomial;
    const size_t degree = polynomial->degree;
    const size_t count = lanes->count;
    double *t = lanes->t;
    double *rows = lanes->rows;
    double current[LANES];
    double previous[LANES];
#pragma omp simd
    for (size_t i = 0; i < LANES; i++) {
        const double inside = mapped(polynomial, t[i]);
        t[i] = fabs(t[i]) <= DBL_MAX ? inside : NAN;
        current[i] = 1;
        previous[i] = 0;
    }
    for (size_t j = 0; j < degree; j++) {
        const struct step step = polynomial->steps[j];
#pragma omp simd
        for (size_t i = 0; i < LANES; i++) {
            const double next = advance(&step, t[i], current[i], previous[i]);
            previous[i] = current[i];
            current[i] = next;
        }
        for (size_t i = 0; j + 1 == polynomial->rank && i < count; i++) {
            current[i] = node_product(polynomial, t[i]);
            previous[i] = 0;
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++) {
            rows[i * degree + j] = current[i];
        }
    }
}

static moose_status evaluate_lanes(const struct evaluation *evaluation, size_t first, size_t count)
{
    const moose_polynomial *polynomial = evaluation->polynomial;
    const size_t degree = polynomial->degree;
    double *rows = evaluation->columns + first * degree;
    double t[LANES];
    for (size_t i = 0; i < LANES; i++) {
        t[i] = i < count ? vector_at(evaluation->x, first + i) : polynomial->centre;
    }
    recur(&(struct lanes){polynomial, count, t, rows});
    for (size_t i = 0; i < count; i++) {
        if (polynomial->stored > 0) {
            moose__polynomial_recall(polynomial, t[i], rows + i * degree);
        }
        if (!isfinite(rows[(i + 1) * degree - 1]) && !isnan(t[i])) {
            return FAIL(MOOSE_ERROR_RANGE, "x[%zu] is so remote that a column is beyond a double",
                        first + i);
        }
    }
    return MOOSE_OK;
}

static moose_status evaluate_block(void *context, const struct block *block)
{
    for (size_t done = 0; done < block->count; done += LANES) {
        TRY(evaluate_lanes(context, block->first + done, min_size(LANES, block->count - done)));
    }
    return MOOSE_OK;
}

moose_status moose_polynomial_evaluate(const moose_polynomial *polynomial, const moose_vector *x,
                                       const moose_options *options, double *columns, size_t count)
{
    REQUIRE(polynomial);
    TRY(moose__check_vector(x, "x"));
    TRY(moose__check_output(columns, count, saturating_product(x->size, polynomial->degree),
                            "columns"));
    return moose__run(moose__job(options),
                      &(struct task){.count = polynomial->degree > 0 ? x->size : 0,
                                     .block_size = BLOCK_ROWS,
                                     .nanoseconds = 1.5 * (double)polynomial->degree,
                                     .context = &(struct evaluation){polynomial, x, columns},
                                     .work = evaluate_block});
}

/* Replaces `previous` by the next polynomial. Both hold coefficients of powers of x / radius, which
 * is t + offset, and `current` has the given degree. */
static void advance_powers(const struct step *step, double offset, size_t degree,
                           const double *current, double *previous)
{
    for (size_t l = 0; l <= degree + 1; l++) {
        const double lower = l > 0 ? current[l - 1] : 0;
        previous[l] = advance(step, -offset, current[l], previous[l]) + lower / step->norm;
    }
}

static void expand(const moose_polynomial *polynomial, const moose_vector *coefficients,
                   double *powers)
{
    const double offset = polynomial->centre / polynomial->radius;
    double terms[2][MAX_DEGREE + 2] = {{1}, {0}};   /* P_j is terms[j % 2] */
    double product[2][MAX_DEGREE + 2] = {{1}, {0}}; /* likewise, over the first j nodes */
    for (size_t j = 0; j < coefficients->size; j++) {
        if (j == polynomial->rank) {
            memcpy(terms, product, sizeof terms);
        }
        for (size_t l = 0; l <= j && vector_at(coefficients, j) != 0; l++) {
            powers[l] += vector_at(coefficients, j) * terms[j % 2][l];
        }
        if (j < polynomial->degree) {
            advance_powers(&polynomial->steps[j], offset, j, terms[j % 2], terms[1 - j % 2]);
            advance_powers(&(struct step){polynomial->nodes[j], 0, 1}, offset, j, product[j % 2],
                           product[1 - j % 2]);
        }
    }
}

moose_status moose_polynomial_convert(const moose_polynomial *polynomial,
                                      const moose_vector *coefficients, double *powers,
                                      size_t count)
{
    REQUIRE(polynomial);
    TRY(moose__check_vector(coefficients, "coefficients"));
    if (coefficients->size == 0 || coefficients->size > polynomial->degree + 1) {
        return FAIL(MOOSE_ERROR_SHAPE, "there are %zu coefficients, but degree %zu takes 1 to %zu",
                    coefficients->size, polynomial->degree, polynomial->degree + 1);
    }
    TRY(moose__check_output(powers, count, coefficients->size, "powers"));
    TRY(moose__check_finite_vector(coefficients, "coefficients"));

    double scaled[MAX_DEGREE + 1] = {0};
    expand(polynomial, coefficients, scaled);
    for (size_t l = 0; l < count; l++) {
        powers[l] = scaled[l];
        for (size_t times = 0; times < l; times++) {
            powers[l] /= polynomial->radius;
        }
        if (scaled[l] != 0 && !isnormal(powers[l])) {
            return FAIL(MOOSE_ERROR_RANGE, "the coefficient of x^%zu is beyond a double", l);
        }
    }
    return MOOSE_OK;
}
