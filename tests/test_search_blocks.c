/* Searches that take columns in or out together, against every union of the blocks. */
#include "support/enumeration.h"
#include "support/settings.h"

enum {
    COLS = 18
};

/* Two categories, one of two levels, a pair that stands apart, and single columns. */
static const size_t BLOCKS[COLS] = {7, 7, 7, 7, 2, 2, 2, 0, 0, 9, 1, 3, 4, 9, 5, 6, 8, SIZE_MAX};
static const double TOLERANCE = 1e-9;

static size_t block_mask(size_t column)
{
    size_t mask = 0;
    for (size_t j = 0; j < COLS; j++) {
        mask |= (size_t)(BLOCKS[j] == BLOCKS[column]) << j;
    }
    return mask;
}

/* For each coefficient; -1 if there are none. */
static double gain(const struct enumeration *all, size_t from, size_t to)
{
    const double added = all->rank[to] - all->rank[from];
    return added > 0 ? (all->rss[from] - all->rss[to]) / added : -1;
}

static void check_subsets(const struct enumeration *all, const moose_candidates *c,
                          struct request request)
{
    const size_t count = moose_candidates_count(c);
    for (size_t i = 1; i < count; i++) {
        assert_true(gain(all, mask_of(c, i - 1), mask_of(c, i)) > 0);
    }
    for (size_t mask = 0; mask < (size_t)1 << COLS; mask++) {
        if (!isnan(all->rss[mask]) && (mask & request.forced) == request.forced &&
            size_of(mask) <= request.most) {
            size_t i = count - 1;
            while (i > 0 && all->rank[mask_of(c, i)] > all->rank[mask]) {
                i--;
            }
            assert_true(all->rss[mask_of(c, i)] <= all->rss[mask] + TOLERANCE);
        }
    }
}

static void check_forward(const struct enumeration *all, const moose_candidates *c, size_t most)
{
    for (size_t i = 0; i < moose_candidates_count(c); i++) {
        const size_t from = mask_of(c, i);
        const bool last = i + 1 == moose_candidates_count(c);
        const double taken = last ? -1 : gain(all, from, mask_of(c, i + 1));
        assert_true(last || taken >= 0);
        for (size_t j = 0; j < COLS; j++) {
            const size_t to = from | block_mask(j);
            assert_true(size_of(to) > most || gain(all, from, to) <= taken + TOLERANCE);
        }
    }
}

static void check_backward(const struct enumeration *all, const moose_candidates *c)
{
    for (size_t i = 1; i < moose_candidates_count(c); i++) {
        const size_t from = mask_of(c, i);
        const size_t dropped = from & ~mask_of(c, i - 1);
        assert_int_equal(dropped, block_mask((size_t)__builtin_ctzll(dropped)));
        for (size_t j = 0; j < COLS; j++) {
            assert_true(!((from & ~mask_of(c, 0)) >> j & 1) ||
                        gain(all, from & ~dropped, from) <=
                            gain(all, from & ~block_mask(j), from) + TOLERANCE);
        }
    }
}

static void check_searches(const struct problem *p, const struct enumeration *all,
                           struct request request)
{
    request.blocks = BLOCKS;
    check_best_model(p, all, request);
    for (moose_strategy s = MOOSE_STRATEGY_BEST_SUBSETS; s <= MOOSE_STRATEGY_BACKWARD; s++) {
        request.strategy = s;
        moose_candidates *c = find(p, request);
        const size_t count = moose_candidates_count(c);
        assert_int_equal(mask_of(c, 0), request.forced ? block_mask(4) : 0);
        for (size_t i = 0; i < count; i++) {
            assert_true(size_of(mask_of(c, i)) <= request.most);
            assert_close(moose_candidates_values(c, MOOSE_CRITERION_RSS)[i],
                         all->rss[mask_of(c, i)], TOLERANCE);
        }
        assert_true(request.most < COLS ||
                    all->rank[mask_of(c, count - 1)] == all->rank[((size_t)1 << COLS) - 1]);
        if (s == MOOSE_STRATEGY_BEST_SUBSETS) {
            check_subsets(all, c, request);
        } else if (s == MOOSE_STRATEGY_FORWARD) {
            check_forward(all, c, request.most);
        } else {
            check_backward(all, c);
        }
        moose_candidates_free(c);
    }
}

static struct problem table(uint64_t seed)
{
    struct problem p = paired_problem(seed, 90, COLS);
    add_category(&p, &seed, 0, 4);
    add_category(&p, &seed, 4, 3);
    add_category(&p, &seed, 7, 2);
    return p;
}

/* Frees the problem. */
static void check_problem(struct problem *p, const moose_options *options)
{
    const struct enumeration all = enumerate(p, BLOCKS, options);
    check_searches(p, &all, (struct request){.most = COLS, .options = options});
    check_searches(p, &all, (struct request){.most = 5, .options = options});
    check_searches(p, &all, (struct request){.forced = 0x20, .most = 12, .options = options});
    enumeration_free(&all);
    problem_free(p);
}

TEST(every_search_equals_enumeration_of_the_blocks)
{
    const moose_options *no_intercept = WITHOUT_INTERCEPT;
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct problem p = table(seed);
        check_problem(&p, seed % 3 ? NULL : no_intercept);
    }
}

TEST(blocks_may_share_a_level_or_contain_one_another)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct problem p = table(seed);
        if (seed % 2) {
            combine_columns(&p, 7, 1, 0, 1, 1);
            combine_columns(&p, 8, 1, 2, 1, 3);
        }
        if (seed % 3) {
            combine_columns(&p, 9, 1, 4, 0, 0);
        } else {
            combine_columns(&p, 17, 1, 15, -2, 16);
        }
        check_problem(&p, NULL);
    }
}

TEST(nested_and_listed_candidates_take_whole_blocks)
{
    struct problem p = table(1);
    moose_candidates *c = find(
        &p, (struct request){
                .strategy = MOOSE_STRATEGY_NESTED, .forced = 1 << 8, .most = 11, .blocks = BLOCKS});
    const size_t expected[] = {0x180, 0x18f, 0x1ff, 0x23ff};
    assert_int_equal(moose_candidates_count(c), COUNT(expected));
    for (size_t i = 0; i < COUNT(expected); i++) {
        assert_int_equal(mask_of(c, i), expected[i]);
    }
    moose_candidates_free(c);

    moose_search *search = NULL;
    assert_ok(moose_search_new(MOOSE_STRATEGY_LIST, &search));
    assert_ok(moose_search_add_candidate(search, (size_t[]){13, 5}, 2));
    for (size_t count = 0; count <= COLS; count += COLS) {
        assert_ok(moose_search_set_blocks(search, BLOCKS, COLS));
        assert_ok(moose_search_set_blocks(search, BLOCKS, count));
        assert_ok(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c));
        assert_int_equal(mask_of(c, 0), count ? 0x2270 : 0x2020);
        moose_candidates_free(c);
    }
    moose_search_free(search);
    problem_free(&p);
}

TEST(the_limit_counts_blocks_and_bad_labels_are_named)
{
    struct problem p = table(1);
    moose_search *search = NULL;
    moose_candidates *c = NULL;
    assert_ok(moose_search_new(MOOSE_STRATEGY_BEST_SUBSETS, &search));
    assert_fails(moose_search_set_blocks(search, NULL, 2), MOOSE_ERROR_ARGUMENT, "labels");
    assert_fails(moose_search_set_blocks(search, BLOCKS, SIZE_MAX), MOOSE_ERROR_LIMIT, "labels");
    assert_ok(moose_search_set_blocks(search, BLOCKS, 4));
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c), MOOSE_ERROR_SHAPE,
                 "4 block labels");
    problem_free(&p);

    size_t labels[120];
    for (size_t j = 0; j < COUNT(labels); j++) {
        labels[j] = j / 2;
    }
    p = problem_new(2, 150, COUNT(labels));
    assert_ok(moose_search_set_blocks(search, labels, COUNT(labels)));
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c), MOOSE_ERROR_LIMIT,
                 "60 blocks");
    for (size_t j = 0; j < COUNT(labels); j++) {
        labels[j] = j / 30;
    }
    assert_ok(moose_search_set_blocks(search, labels, COUNT(labels)));
    assert_ok(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c));
    assert_int_equal(moose_candidates_count(c), 5);
    moose_candidates_free(c);
    moose_search_free(search);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_search_equals_enumeration_of_the_blocks),
        cmocka_unit_test(blocks_may_share_a_level_or_contain_one_another),
        cmocka_unit_test(nested_and_listed_candidates_take_whole_blocks),
        cmocka_unit_test(the_limit_counts_blocks_and_bad_labels_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
