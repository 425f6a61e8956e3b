/* Seeded test data. */
#ifndef MOOSE_TESTS_DRAWS_H
#define MOOSE_TESTS_DRAWS_H

#include <moose/views.h>

/* Each advances the seed. */
uint64_t draw_bits(uint64_t *seed);
size_t draw_below(uint64_t *seed, size_t limit);
double draw_uniform(uint64_t *seed);
double draw_normal(uint64_t *seed);

/* A row-major design with correlated columns, an outcome whose noise grows with the first of them,
 * and weights between 0.25 and 4. The views point at the arrays, which a test may change. */
struct problem {
    double *xs, *ys, *ws;
    moose_matrix x;
    moose_vector y, weights;
};

struct problem problem_new(uint64_t seed, size_t rows, size_t cols);
/* Four columns. The first is on [0, 10], and is the noise's deviation at weight 1; the third is a
 * category of the first row alone. */
struct problem fan_problem(uint64_t seed, size_t rows);
void problem_free(struct problem *problem);

/* Zeroed doubles, for the test to free. */
double *doubles(size_t count);

#endif
