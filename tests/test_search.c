/* The columns that each strategy finds, against the RSS of every subset. */
#include "support/enumeration.h"
#include "support/settings.h"

#include <moose/candidates.h>

/* Of the subsets as large as `found`, between two masks. */
static void assert_best(const struct enumeration *all, size_t found, size_t least, size_t greatest)
{
    assert_true((found & least) == least && (found & greatest) == found);
    for (size_t mask = 0; mask < (size_t)1 << all->cols; mask++) {
        if ((mask & least) == least && (mask & greatest) == mask &&
            __builtin_popcountll(mask) == __builtin_popcountll(found)) {
            assert_true(all->rss[found] <= all->rss[mask] * (1 + 1e-10) + 1e-20);
        }
    }
}

static void check_searches(const struct problem *p, const struct enumeration *all, size_t forced,
                           size_t most)
{
    const size_t everything = ((size_t)1 << all->cols) - 1;
    const size_t room = most - (size_t)__builtin_popcountll(forced);
    const size_t spare_rank = (size_t)(all->rank[everything] - all->rank[forced]);
    for (moose_strategy s = MOOSE_STRATEGY_BEST_SUBSETS; s <= MOOSE_STRATEGY_BACKWARD; s++) {
        moose_candidates *c =
            find(p, (struct request){.strategy = s, .forced = forced, .most = most});
        const size_t count = moose_candidates_count(c);
        assert_int_equal(count, 1 + min_size(room, spare_rank));
        for (size_t i = 0; i < count; i++) {
            const size_t found = mask_of(c, i);
            const size_t least = s == MOOSE_STRATEGY_FORWARD && i > 0 ? mask_of(c, i - 1) : forced;
            const size_t greatest =
                s != MOOSE_STRATEGY_BACKWARD ? everything : mask_of(c, min_size(i + 1, count - 1));
            assert_best(all, found, least, greatest);
            assert_close(all->rank[found], all->rank[forced] + (double)i, 0);
            assert_close(1 + moose_candidates_values(c, MOOSE_CRITERION_RSS)[i],
                         1 + all->rss[found], 1e-9);
        }
        moose_candidates_free(c);
    }
}

/* Frees the problem. */
static void check_problem(struct problem *p)
{
    const struct enumeration all = enumerate(p, NULL, NULL);
    check_searches(p, &all, 0, SIZE_MAX);
    check_searches(p, &all, 0, 3);
    if (all.cols >= 5) {
        check_searches(p, &all, 0x15, SIZE_MAX);
        check_searches(p, &all, 0x07, 4);
    }
    enumeration_free(&all);
    problem_free(p);
}

TEST(searches_equal_enumeration_up_to_fourteen_columns)
{
    for (size_t cols = 0; cols <= 14; cols++) {
        struct problem p = paired_problem(cols, 24, cols);
        check_problem(&p);
    }
}

/* From here on, the bound that adds up over the dropped columns prunes too. */
TEST(searches_equal_enumeration_on_sixteen_columns)
{
    for (uint64_t seed = 0; seed < 2; seed++) {
        struct problem p = problem_new(seed, 60, 16);
        for (size_t i = 0; i < 60 * 16UL && seed == 0; i++) {
            p.xs[i] = draw_normal(&(uint64_t){i});
        }
        const struct enumeration all = enumerate(&p, NULL, NULL);
        check_searches(&p, &all, 0, SIZE_MAX);
        check_best_model(&p, &all, (struct request){0});
        enumeration_free(&all);
        problem_free(&p);
    }
}

TEST(dependent_columns_are_searched_but_never_combined)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        struct problem p = paired_problem(seed, 20, 8);
        combine_columns(&p, 2, 1, 1, -1, 0);
        combine_columns(&p, 3 + (size_t)(seed % 3), 0.3, 6, (double)(seed % 2), 7);
        if (seed % 4 == 0) {
            combine_columns(&p, 0, 0, 0, 0, 0);
        }
        check_problem(&p);
    }
}

TEST(full_sets_of_dummies_equal_enumeration)
{
    const size_t levels[][4] = {{4, 4, 4}, {3, 2, 5}, {3, 3, 3, 3}, {13}, {7, 3}, {5, 4}};
    for (uint64_t trial = 0; trial < COUNT(levels); trial++) {
        struct problem p = problem_new(trial, trial % 2 ? 40 : 200, trial == 3 ? 13 : 12);
        uint64_t seed = trial;
        for (size_t i = 0; i < p.x.rows; i++) {
            p.ys[i] = draw_normal(&seed);
        }
        for (size_t f = 0, first = 0; f < 4 && levels[trial][f] > 0; first += levels[trial][f++]) {
            add_category(&p, &seed, first, levels[trial][f]);
        }
        if (trial == 5) {
            combine_columns(&p, 11, 1, 0, 1, 5); /* which ties the two together */
        }
        check_problem(&p);
    }
}

/* Too large to enumerate, but each subset of the dummies is that of a basis of the categories. */
TEST(full_sets_of_dummies_are_as_good_as_every_choice_of_baselines)
{
    enum {
        FACTORS = 5,
        LEVELS = 4,
        RANK = FACTORS * (LEVELS - 1),
        CHOICES = 1024
    };
    struct problem p = problem_new(1, 300, (size_t)FACTORS * LEVELS);
    uint64_t seed = 2;
    for (size_t f = 0; f < FACTORS; f++) {
        add_category(&p, &seed, f * LEVELS, LEVELS);
    }
    double least[RANK + 1];
    for (size_t choice = 0; choice < CHOICES; choice++) {
        size_t columns[RANK + 1];
        for (size_t j = 0, count = 0; j < p.x.cols; j++) {
            columns[count] = j;
            count += j % LEVELS != (choice >> 2 * (j / LEVELS)) % LEVELS;
        }
        struct problem own = pick_columns(&p, columns, RANK);
        moose_candidates *c = find(&own, (struct request){.strategy = MOOSE_STRATEGY_BEST_SUBSETS});
        for (size_t size = 0; size <= RANK; size++) {
            const double rss = moose_candidates_values(c, MOOSE_CRITERION_RSS)[size];
            least[size] = choice > 0 ? fmin(least[size], rss) : rss;
        }
        moose_candidates_free(c);
        problem_free(&own);
    }
    moose_candidates *c = find(&p, (struct request){.strategy = MOOSE_STRATEGY_BEST_SUBSETS});
    assert_int_equal(moose_candidates_count(c), RANK + 1);
    assert_all_close(moose_candidates_values(c, MOOSE_CRITERION_RSS), least, RANK + 1, 1e-12);
    moose_candidates_free(c);
    problem_free(&p);
}

/* A search long enough to be shared. With y the sum of orthogonal columns, the best of each size
 * is known, and those with equal slopes tie. */
TEST(ties_fall_the_same_way_for_any_number_of_threads)
{
    enum {
        ROWS = 32,
        COLS = 20
    };
    struct problem p = problem_new(1, ROWS, COLS);
    double expected[COLS + 1] = {[COLS] = ROWS};
    for (size_t i = 0; i < ROWS; i++) {
        p.ws[i] = 1;
        p.ys[i] = __builtin_parityll(i) ? 1 : -1;
        for (size_t j = 0; j < COLS; j++) {
            p.xs[i * COLS + j] = __builtin_parityll(i & (j + 1)) ? 1 : -1;
            p.ys[i] += (j < 2 ? 2 : 1) * p.xs[i * COLS + j];
        }
    }
    for (size_t size = COLS; size-- > 0;) {
        expected[size] = expected[size + 1] + ROWS * (size < 2 ? 4 : 1);
    }
    size_t masks[COLS + 1];
    for (size_t threads = 1; threads <= 5; threads += 2) {
        moose_candidates *c = find(&p, (struct request){.strategy = MOOSE_STRATEGY_BEST_SUBSETS,
                                                        .options = WITH(.threads = threads)});
        assert_all_close(moose_candidates_values(c, MOOSE_CRITERION_RSS), expected, COLS + 1,
                         1e-13);
        for (size_t size = 0; size <= COLS; size++) {
            assert_true(threads == 1 || masks[size] == mask_of(c, size));
            masks[size] = mask_of(c, size);
        }
        moose_candidates_free(c);
    }
    problem_free(&p);
}

TEST(more_columns_than_rows_stop_at_the_rank)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct problem p = paired_problem(seed, 7, 9);
        check_problem(&p);
    }
}

TEST(one_time_in_two_units_is_one_column)
{
    struct problem p = problem_new(1, 12, 3);
    for (size_t i = 0; i < 12; i++) {
        p.xs[3 * i + 1] = 1.7e9 + 0.1 * (double)i;
        p.xs[3 * i + 2] = p.xs[3 * i + 1] / 3600;
        p.ys[i] = (double)i + sin((double)i);
    }
    for (moose_strategy s = MOOSE_STRATEGY_BEST_SUBSETS; s <= MOOSE_STRATEGY_BACKWARD; s++) {
        moose_candidates *c = find(&p, (struct request){.strategy = s});
        assert_int_equal(moose_candidates_count(c), 3);
        assert_true(mask_of(c, 2) & 1);
        moose_candidates_free(c);
    }
    problem_free(&p);
}

TEST(nested_models_and_lists_take_forced_columns)
{
    struct problem p = problem_new(1, 12, 5);
    moose_candidates *c =
        find(&p, (struct request){.strategy = MOOSE_STRATEGY_NESTED, .forced = 0x12, .most = 4});
    assert_int_equal(moose_candidates_count(c), 3);
    assert_int_equal(mask_of(c, 0), 0x12);
    assert_int_equal(mask_of(c, 2), 0x17);
    moose_candidates_free(c);

    moose_search *search = NULL;
    assert_ok(moose_search_new(MOOSE_STRATEGY_LIST, &search));
    assert_ok(moose_search_add_candidate(search, (size_t[]){3, 0, 3}, 3));
    assert_ok(moose_search_set_forced(search, (size_t[]){4}, 1));
    assert_ok(moose_search_set_forced(search, (size_t[]){1}, 1));
    assert_ok(moose_search_set_variance(search, 2));
    assert_ok(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c));
    assert_memory_equal(moose_candidates_columns(c, 0), ((size_t[]){0, 1, 3}), 3 * sizeof(size_t));
    assert_close(moose_candidates_values(c, MOOSE_CRITERION_CP)[0],
                 moose_candidates_values(c, MOOSE_CRITERION_RSS)[0] / 2 - 12 + 8, 1e-14);
    moose_candidates_free(c);
    moose_search_free(search);
    problem_free(&p);
}

TEST(a_large_search_is_refused_until_it_is_capped_or_allowed_and_can_then_be_cancelled)
{
    struct problem p = paired_problem(1, 150, 110);
    for (size_t i = 0; i < 150; i++) {
        p.ys[i] = 0.01 * p.ys[i] + p.xs[110 * i + 100] - p.xs[110 * i + 99];
    }
    moose_candidates *c =
        find(&p, (struct request){.strategy = MOOSE_STRATEGY_BEST_SUBSETS, .most = 2});
    assert_memory_equal(moose_candidates_columns(c, 2), ((size_t[]){99, 100}), 2 * sizeof(size_t));
    moose_candidates_free(c);

    moose_search *search = NULL;
    assert_ok(moose_search_new(MOOSE_STRATEGY_BEST_SUBSETS, &search));
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c), MOOSE_ERROR_LIMIT,
                 "limit of 50");
    assert_ok(moose_search_set_limit(search, 110));
    struct countdown countdown = {150, 0};
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search,
                                      WITH(.progress = count_down, .progress_context = &countdown),
                                      &c),
                 MOOSE_ERROR_CANCELLED, "cancelled");
    assert_true(countdown.last > 0.1);
    assert_null(c);
    moose_search_free(search);
    problem_free(&p);
}

TEST(bad_settings_are_named)
{
    struct problem p = problem_new(1, 12, 3);
    moose_search *search = NULL;
    moose_candidates *c = NULL;
    assert_fails(moose_search_new(0, &search), MOOSE_ERROR_ARGUMENT, "strategy");
    assert_ok(moose_search_new(MOOSE_STRATEGY_FORWARD, &search));
    assert_fails(moose_search_add_candidate(search, NULL, 0), MOOSE_ERROR_STATE, "LIST");
    assert_fails(moose_search_set_variance(search, -1), MOOSE_ERROR_ARGUMENT, "variance");
    assert_fails(moose_search_set_forced(search, (size_t[]){SIZE_MAX}, 1), MOOSE_ERROR_LIMIT,
                 "columns[0]");
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search, WITH(.ridge = 1), &c),
                 MOOSE_ERROR_ARGUMENT, "ridge");
    assert_ok(moose_search_set_forced(search, (size_t[]){3}, 1));
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c), MOOSE_ERROR_ARGUMENT,
                 "column 3");
    assert_ok(moose_search_set_forced(search, (size_t[]){2}, 1));
    assert_ok(moose_search_set_max_size(search, 0));
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c), MOOSE_ERROR_ARGUMENT,
                 "forced");
    moose_search_free(search);
    assert_ok(moose_search_new(MOOSE_STRATEGY_LIST, &search));
    assert_fails(moose_search_set_max_size(search, 1), MOOSE_ERROR_STATE, "list");
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c), MOOSE_ERROR_ARGUMENT,
                 "no candidates");
    moose_search_free(search);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_equal_enumeration_up_to_fourteen_columns),
        cmocka_unit_test(searches_equal_enumeration_on_sixteen_columns),
        cmocka_unit_test(dependent_columns_are_searched_but_never_combined),
        cmocka_unit_test(full_sets_of_dummies_equal_enumeration),
        cmocka_unit_test(full_sets_of_dummies_are_as_good_as_every_choice_of_baselines),
        cmocka_unit_test(ties_fall_the_same_way_for_any_number_of_threads),
        cmocka_unit_test(more_columns_than_rows_stop_at_the_rank),
        cmocka_unit_test(one_time_in_two_units_is_one_column),
        cmocka_unit_test(nested_models_and_lists_take_forced_columns),
        cmocka_unit_test(
            a_large_search_is_refused_until_it_is_capped_or_allowed_and_can_then_be_cancelled),
        cmocka_unit_test(bad_settings_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
