/* The best model by a criterion, against that criterion of every subset. */
#include "support/enumeration.h"
#include "support/settings.h"

/* Frees the problem. */
static void check_problem(struct problem *p, const moose_options *options)
{
    const struct enumeration all = enumerate(p, NULL, options);
    check_best_model(p, &all, (struct request){.options = options});
    check_best_model(p, &all, (struct request){.most = 2, .variance = 0.1, .options = options});
    if (all.cols >= 5) {
        check_best_model(p, &all, (struct request){.forced = 0x15, .options = options});
        check_best_model(p, &all, (struct request){.forced = 7, .most = 5, .options = options});
    }
    enumeration_free(&all);
    problem_free(p);
}

TEST(it_equals_enumeration_up_to_fourteen_columns)
{
    const moose_options *no_intercept = WITHOUT_INTERCEPT;
    for (size_t cols = 0; cols <= 14; cols++) {
        struct problem p = paired_problem(cols, 24 + cols % 3 * 40, cols);
        check_problem(&p, cols % 2 ? no_intercept : NULL);
    }
}

TEST(it_equals_enumeration_with_dependent_columns)
{
    const moose_options *no_intercept = WITHOUT_INTERCEPT;
    for (uint64_t trial = 0; trial < 8; trial++) {
        struct problem p = paired_problem(trial, 60, 11);
        uint64_t seed = trial;
        add_category(&p, &seed, 0, 4);
        add_category(&p, &seed, 4, 3);
        if (trial >= 4) {
            combine_columns(&p, 10, 2, 7, (double)(trial % 3), trial % 2 ? 8 : 1);
        }
        check_problem(&p, trial & 2 ? no_intercept : NULL);
    }
}

TEST(it_is_the_winner_among_best_subsets_on_many_columns)
{
    FOR_EACH_KERNEL
    {
        struct problem p = paired_problem(isa, 200, 30);
        moose_candidates *all = find(&p, (struct request){.strategy = MOOSE_STRATEGY_BEST_SUBSETS});
        for (moose_criterion k = MOOSE_CRITERION_CP_MEAN_ERROR; k <= MOOSE_CRITERION_BIC; k++) {
            size_t winner = 0;
            assert_ok(
                moose_candidates_select(all, moose_candidates_values(all, k), NULL, 31, &winner));
            moose_candidates *best =
                find(&p, (struct request){.strategy = MOOSE_STRATEGY_BEST_MODEL,
                                          .criterion = k == MOOSE_CRITERION_BIC ? 0 : k});
            assert_int_equal(mask_of(best, 0), mask_of(all, winner));
            assert_close(moose_candidates_values(best, k)[0],
                         moose_candidates_values(all, k)[winner], 1e-10);
            moose_candidates_free(best);
        }
        moose_candidates_free(all);
        problem_free(&p);
    }
}

TEST(units_and_offsets_change_nothing)
{
    struct problem p = paired_problem(3, 80, 20);
    size_t before = 0;
    for (size_t run = 0; run < 2; run++) {
        moose_candidates *c = find(&p, (struct request){.strategy = MOOSE_STRATEGY_BEST_MODEL,
                                                        .criterion = MOOSE_CRITERION_CP});
        assert_true(run == 0 ? mask_of(c, 0) > 0 : mask_of(c, 0) == before);
        before = mask_of(c, 0);
        moose_candidates_free(c);
        for (size_t i = 0; i < 80; i++) {
            p.xs[20 * i] *= 1e80;
            p.xs[20 * i + 1] += 1e6;
            p.ys[i] *= 1e-60;
            p.ws[i] *= 1e20;
        }
    }
    problem_free(&p);
}

TEST(an_exact_fit_gives_the_fewest_columns_that_make_it)
{
    struct problem p = problem_new(4, 70, 30);
    for (size_t constant = 0; constant < 2; constant++) {
        for (size_t i = 0; i < 70; i++) {
            p.ys[i] = constant ? 0.1 : 3 + p.xs[30 * i + 2] - 0.3 * p.xs[30 * i + 9];
        }
        for (moose_criterion k = MOOSE_CRITERION_CP_MEAN_ERROR; k <= MOOSE_CRITERION_BIC; k++) {
            moose_candidates *c =
                find(&p, (struct request){.strategy = MOOSE_STRATEGY_BEST_MODEL, .criterion = k});
            assert_int_equal(mask_of(c, 0), constant ? 0 : 0x204);
            moose_candidates_free(c);
        }
    }
    problem_free(&p);
}

TEST(too_few_rows_need_a_cap_or_a_variance)
{
    struct problem p = paired_problem(5, 8, 11);
    moose_candidates *c = NULL;
    struct request request = {.strategy = MOOSE_STRATEGY_BEST_MODEL};
    assert_fails(try_search(&p, request, &c), MOOSE_ERROR_ARGUMENT, "cap the size");
    request.criterion = MOOSE_CRITERION_CP;
    assert_fails(try_search(&p, request, &c), MOOSE_ERROR_ARGUMENT, "variance");
    const struct enumeration all = enumerate(&p, NULL, NULL);
    check_best_model(&p, &all, (struct request){.most = 5, .variance = 0.5});
    enumeration_free(&all);
    problem_free(&p);
}

TEST(bad_settings_are_named)
{
    struct problem p = problem_new(1, 120, 101);
    moose_search *search = NULL;
    moose_candidates *c = NULL;
    assert_ok(moose_search_new(MOOSE_STRATEGY_BEST_MODEL, &search));
    assert_fails(moose_search_set_criterion(search, MOOSE_CRITERION_GCV), MOOSE_ERROR_ARGUMENT,
                 "Cp");
    assert_fails(moose_candidates_new(&p.x, &p.y, NULL, search, NULL, &c), MOOSE_ERROR_LIMIT,
                 "limit of 100");
    moose_search_free(search);
    assert_ok(moose_search_new(MOOSE_STRATEGY_FORWARD, &search));
    assert_fails(moose_search_set_criterion(search, MOOSE_CRITERION_AIC), MOOSE_ERROR_STATE,
                 "best model");
    moose_search_free(search);
    problem_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_equals_enumeration_up_to_fourteen_columns),
        cmocka_unit_test(it_equals_enumeration_with_dependent_columns),
        cmocka_unit_test(it_is_the_winner_among_best_subsets_on_many_columns),
        cmocka_unit_test(units_and_offsets_change_nothing),
        cmocka_unit_test(an_exact_fit_gives_the_fewest_columns_that_make_it),
        cmocka_unit_test(too_few_rows_need_a_cap_or_a_variance),
        cmocka_unit_test(bad_settings_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
