/* The factorisations that go a block at a time, against matrices whose factors are known. */
#include "linalg/cholesky.h"
#include "linalg/svd.h"
#include "support/check.h"
#include "support/draws.h"

/* Column j of the orthonormal cosine basis. */
static double cosine_at(size_t size, size_t i, size_t j)
{
    return sqrt(2 / (double)size) *
           cos(M_PI * ((double)i + 0.5) * ((double)j + 0.5) / (double)size);
}

/* Orthogonal columns have their lengths for singular values, however far apart those are. */
TEST(singular_values_keep_their_digits_at_any_spread)
{
    const size_t sizes[] = {1, 2, 17, 150, 420};
    const double decades[] = {0, 2, 12, 250};
    for (size_t trial = 0; trial < COUNT(sizes) * COUNT(decades); trial++) {
        const size_t cols = sizes[trial / COUNT(decades)];
        const size_t rows = cols + trial % 3;
        const double step = pow(10, -decades[trial % COUNT(decades)] / (double)cols);
        SCRATCH(arena);
        const struct panel a = take_panel(arena, rows, cols);
        const struct panel left = take_panel(arena, rows, rows);
        double *values = TAKE(arena, double, cols);
        assert_ok(moose__arena_status(arena));
        for (size_t j = 0; j < cols; j++) {
            for (size_t i = 0; i < rows; i++) {
                column(&a, j * 11 % cols)[i] = cosine_at(rows, i, j) * pow(step, (double)j);
            }
        }
        assert_ok(moose__singular_vectors(moose__job(NULL), &a, &left, values));
        for (size_t j = 0; j < cols; j++) {
            double along = 0;
            for (size_t i = 0; i < rows; i++) {
                along += column(&left, j)[i] * cosine_at(rows, i, j);
            }
            assert_close(values[j], pow(step, (double)j), 1e-12);
            assert_true(step == 1 || fabs(fabs(along) - 1) < 1e-12);
            assert_close(1 + dot(column(&left, j), column(&left, rows - 1), rows),
                         1 + (j == rows - 1), 1e-13);
        }
    }
}

TEST(a_semidefinite_root_has_the_rank_and_the_square_of_its_matrix)
{
    const size_t shapes[][2] = {{0, 3}, {5, 9}, {128, 128}, {128, 140}, {270, 300}};
    for (uint64_t s = 0, seed = 1; s < COUNT(shapes); s++) {
        const size_t rank = shapes[s][0];
        const size_t size = shapes[s][1];
        SCRATCH(arena);
        const struct panel rows = take_panel(arena, rank, size);
        const struct panel matrix = take_panel(arena, size, size);
        const struct panel root = take_panel(arena, size, size);
        assert_ok(moose__arena_status(arena));
        for (size_t j = 0; j < size; j++) {
            for (size_t i = 0; i < rank; i++) {
                column(&rows, j)[i] = (double)draw_below(&seed, 3) - 1 + (i == j ? 40 : 0);
            }
        }
        moose__add_gram(&rows, &matrix);
        assert_ok(moose__semidefinite_root(&matrix, &root));
        for (size_t j = 0; j < size; j++) {
            assert_true(dot(column(&root, j) + rank, column(&root, j) + rank, size - rank) < 1e-10);
            for (size_t i = 0; i <= j; i++) {
                assert_true(fabs(dot(column(&root, i), column(&root, j), size) -
                                 dot(column(&rows, i), column(&rows, j), rank)) < 1e-10);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(singular_values_keep_their_digits_at_any_spread),
        cmocka_unit_test(a_semidefinite_root_has_the_rank_and_the_square_of_its_matrix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
