#include "support/check.h"

#include <moose/splits.h>

#define assert_labels(labels, ...)                                                                 \
    assert_memory_equal(labels, ((size_t[]){__VA_ARGS__}), sizeof((size_t[]){__VA_ARGS__}))

TEST(folds_come_in_runs_or_in_turn)
{
    size_t labels[7];
    assert_ok(moose_split_folds(NULL, MOOSE_FOLDS_CONTIGUOUS, 3, 0, labels, 7));
    assert_labels(labels, 0, 0, 0, 1, 1, 2, 2);
    assert_ok(moose_split_folds(NULL, MOOSE_FOLDS_INTERLEAVED, 3, 0, labels, 7));
    assert_labels(labels, 0, 1, 2, 0, 1, 2, 0);
}

/* They follow from the algorithm in docs/validation.md, in exact integers. */
TEST(a_seed_gives_the_promised_labels)
{
    size_t labels[10];
    assert_ok(moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, 3, 42, labels, 10));
    assert_labels(labels, 0, 2, 1, 2, 1, 1, 2, 0, 0, 0);
    assert_ok(moose_split_parts(NULL, &(moose_vector){(double[]){4, 3, 3}, 3, 1}, 42, labels, 10));
    assert_labels(labels, 0, 2, 1, 2, 1, 1, 2, 0, 0, 0);
}

TEST(every_order_is_as_likely_whichever_bits_of_the_seed_vary)
{
    size_t seen[27] = {0};
    for (uint64_t seed = 0; seed < 6000; seed++) {
        size_t labels[3];
        assert_ok(
            moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, 3, seed << (seed % 2 * 40), labels, 3));
        seen[9 * labels[0] + 3 * labels[1] + labels[2]]++;
    }
    for (size_t order = 0; order < 27; order++) {
        assert_true(seen[order] == 0 || (seen[order] > 880 && seen[order] < 1120));
    }
}

TEST(parts_have_their_shares_to_within_a_row)
{
    const double shares[] = {0.6, 0, 0.2, 0.2};
    size_t labels[103];
    double sizes[4] = {0};
    assert_ok(moose_split_parts(NULL, &(moose_vector){shares, 4, 1}, 1, labels, 103));
    for (size_t i = 0; i < 103; i++) {
        sizes[labels[i]]++;
    }
    assert_all_close(sizes, ((double[]){62, 0, 20, 21}), 4, 0);
}

TEST(groups_stay_together)
{
    const size_t groups[] = {SIZE_MAX, 5, 1 << 30, 5, 2053, SIZE_MAX, 2053};
    size_t labels[7];
    assert_ok(moose_split_folds(groups, MOOSE_FOLDS_INTERLEAVED, 3, 0, labels, 7));
    assert_labels(labels, 0, 0, 2, 0, 1, 0, 1);
    assert_ok(moose_split_parts(groups, &(moose_vector){&(double){1}, 4, 0}, 3, labels, 7));
    for (size_t i = 0; i < 49; i++) {
        assert_int_equal(labels[i / 7] == labels[i % 7], groups[i / 7] == groups[i % 7]);
    }
    assert_fails(moose_split_folds(groups, MOOSE_FOLDS_SHUFFLED, 5, 0, labels, 7),
                 MOOSE_ERROR_ARGUMENT, "4 groups");
}

static moose_status split_in_two(double first, double second)
{
    return moose_split_parts(NULL, &(moose_vector){(double[]){first, second}, 2, 1}, 0,
                             (size_t[4]){0}, 4);
}

TEST(bad_input_is_named)
{
    size_t labels[4];
    assert_fails(moose_split_folds(NULL, 0, 2, 0, labels, 4), MOOSE_ERROR_ARGUMENT, "kind");
    assert_fails(moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, 1, 0, labels, 4),
                 MOOSE_ERROR_ARGUMENT, "from 2");
    assert_fails(moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, 2, 0, labels, 0), MOOSE_ERROR_SHAPE,
                 "no rows");
    assert_fails(split_in_two(1, -1), MOOSE_ERROR_VALUE, "shares[1] is negative");
    assert_fails(split_in_two(1, NAN), MOOSE_ERROR_VALUE, "shares[1] is NaN");
    assert_fails(split_in_two(0, 0), MOOSE_ERROR_VALUE, "add up to 0");
    assert_fails(split_in_two(0.99, 0.01), MOOSE_ERROR_SHAPE, "part 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_come_in_runs_or_in_turn),
        cmocka_unit_test(a_seed_gives_the_promised_labels),
        cmocka_unit_test(every_order_is_as_likely_whichever_bits_of_the_seed_vary),
        cmocka_unit_test(parts_have_their_shares_to_within_a_row),
        cmocka_unit_test(groups_stay_together),
        cmocka_unit_test(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
