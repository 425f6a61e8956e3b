/* Orthogonal polynomials on skewed x. Once the low degrees fit an isolated x, the higher ones must
 * all but vanish there, while the recurrence multiplies its rounding error at every step. So each
 * polynomial is orthogonalised against all the earlier ones, and its values are stored wherever the
 * recurrence cannot reproduce them. Elsewhere the polynomials grow as fast as that error does. */
#include "smoothers/polynomial.h"

#include "base/sort.h"

#include <float.h>
#include <math.h>

/* In a column of mean square 1. It leaves a margin under the 1e-8 that the header promises. */
static const double TOLERATED_ERROR = 1e-10;
/* The estimate of that error can be some twenty times too low. */
static const double TOLERATED_ESTIMATE = 1e-11;

/* The products <P_j, P_k> obey a recurrence of their own, here fed with rounding (Simon 1984). */
bool moose__polynomial_is_unstable(const struct step *steps, size_t count)
{
    double products[2][MAX_DEGREE + 1] = {{1}, {0}};
    for (size_t j = 0; j < count; j++) {
        const double *current = products[j % 2];
        double *next = products[1 - j % 2];
        for (size_t k = 0; k <= j; k++) {
            const double sum = k == j ? 0
                                      : steps[k].norm * current[k + 1] +
                                            (steps[k].shift - steps[j].shift) * current[k] +
                                            (k > 0 ? steps[k].lag * current[k - 1] : 0) -
                                            steps[j].lag * next[k];
            next[k] = (sum + copysign(DBL_EPSILON, sum)) / steps[j].norm;
            if (!(fabs(next[k]) <= TOLERATED_ESTIMATE)) {
                return true;
            }
        }
        next[j + 1] = 1;
    }
    return false;
}

/* The distinct training values, in order. Tied ones are merged, or rounding would part them. */
struct nodes {
    size_t count;
    double *t, *shares; /* of the weight */
    double *values;     /* P_j starts at j * count */
};

static moose_status gather_nodes(const moose_polynomial *polynomial, const moose_vector *x,
                                 const moose_vector *weights, struct job job, struct arena *arena,
                                 struct nodes *nodes)
{
    struct keyed *keys = TAKE_UNSET(arena, struct keyed, x->size);
    struct keyed *spare = TAKE_UNSET(arena, struct keyed, x->size);
    *nodes =
        (struct nodes){.t = TAKE(arena, double, x->size), .shares = TAKE(arena, double, x->size)};
    TRY(moose__arena_status(arena));
    size_t rows = 0;
    double total = 0;
    for (size_t i = 0; i < x->size; i++) {
        if (weight_at(weights, i) > 0) {
            keys[rows++] = (struct keyed){key_of(mapped(polynomial, vector_at(x, i))), i};
            total += weight_at(weights, i);
        }
    }
    TRY(moose__sort_keys(&keys, spare, rows, job));
    for (size_t p = 0; p < rows; p++) {
        const double t = value_of(keys[p].key);
        if (p == 0 || t - nodes->t[nodes->count - 1] > polynomial->resolution) {
            nodes->t[nodes->count++] = t;
        }
        nodes->shares[nodes->count - 1] += weight_at(weights, keys[p].row) / total;
    }
    nodes->values = TAKE_UNSET(arena, double, (nodes->count * polynomial->rank));
    return moose__arena_status(arena);
}

static double inner_product(const struct nodes *nodes, const double *a, const double *b)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < nodes->count; i++) {
        sum += nodes->shares[i] * a[i] * b[i];
    }
    return sum;
}

/* Takes P_k out of `next`, and returns how much of it there was. */
static double remove_degree(const struct nodes *nodes, size_t k, double *next)
{
    const double *earlier = nodes->values + k * nodes->count;
    const double part = inner_product(nodes, earlier, next);
#pragma omp simd
    for (size_t i = 0; i < nodes->count; i++) {
        next[i] -= part * earlier[i];
    }
    return part;
}

static moose_status add_degree(const struct nodes *nodes, size_t j, struct step *step)
{
    const double *current = nodes->values + j * nodes->count;
    double *next = nodes->values + (j + 1) * nodes->count;
    for (size_t i = 0; i < nodes->count; i++) {
        next[i] = nodes->t[i] * current[i];
    }
    step->lag = j > 0 ? remove_degree(nodes, j - 1, next) : 0;
    step->shift = remove_degree(nodes, j, next);
    for (size_t k = 0; k <= j; k++) {
        const double part = remove_degree(nodes, k, next);
        step->lag += k + 1 == j ? part : 0;
        step->shift += k == j ? part : 0;
    }
    step->norm = sqrt(inner_product(nodes, next, next));
    if (!isnormal(step->norm)) {
        return FAIL_DEGREE(j + 1);
    }
    for (size_t i = 0; i < nodes->count; i++) {
        next[i] /= step->norm;
    }
    return MOOSE_OK;
}

static bool is_reproduced(const moose_polynomial *polynomial, const struct nodes *nodes, size_t i)
{
    double terms[2] = {1, 0};
    for (size_t j = 0; j + 1 < polynomial->rank; j++) {
        double *next = &terms[1 - j % 2];
        *next = advance(&polynomial->steps[j], nodes->t[i], terms[j % 2], *next);
        if (!(fabs(*next - nodes->values[(j + 1) * nodes->count + i]) <= TOLERATED_ERROR)) {
            return false;
        }
    }
    return true;
}

static moose_status store_rows(moose_polynomial *polynomial, const struct nodes *nodes,
                               struct arena *scratch)
{
    size_t *lost = TAKE_UNSET(scratch, size_t, nodes->count);
    TRY(moose__arena_status(scratch));
    size_t count = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        lost[count] = i;
        count += !is_reproduced(polynomial, nodes, i);
    }
    const size_t rank = polynomial->rank;
    double *rows = TAKE_UNSET(&polynomial->arena, double, (count * rank));
    TRY(moose__arena_status(&polynomial->arena));
    for (size_t r = 0; r < count; r++) {
        rows[r * rank] = nodes->t[lost[r]];
        for (size_t j = 1; j < rank; j++) {
            rows[r * rank + j] = nodes->values[j * nodes->count + lost[r]];
        }
    }
    polynomial->stored = count;
    polynomial->stored_rows = rows;
    return MOOSE_OK;
}

moose_status moose__polynomial_stabilise(moose_polynomial *polynomial, const moose_vector *x,
                                         const moose_vector *weights, struct job job,
                                         struct arena *scratch)
{
    struct nodes nodes;
    TRY(gather_nodes(polynomial, x, weights, moose__job_part(job, 0, 0), scratch, &nodes));
    for (size_t i = 0; i < nodes.count; i++) {
        nodes.values[i] = 1;
    }
    for (size_t j = 0; j + 1 < polynomial->rank; j++) {
        TRY(add_degree(&nodes, j, &polynomial->steps[j]));
        TRY(moose__report(job, (double)(j + 1) / (double)(polynomial->rank - 1)));
    }
    return store_rows(polynomial, &nodes, scratch);
}

void moose__polynomial_recall(const moose_polynomial *polynomial, double t, double *row)
{
    const size_t rank = polynomial->rank;
    const double *stored = polynomial->stored_rows;
    for (size_t count = polynomial->stored; count > 1; count -= count / 2) {
        stored += stored[count / 2 * rank] <= t ? count / 2 * rank : 0;
    }
    if (t >= stored[0] && t - stored[0] <= polynomial->resolution) {
        memcpy(row, stored + 1, (rank - 1) * sizeof *row);
    }
}
