/* Reports from inside large products and large allocations. */
#include "base/watch.h"
#include "support/refits.h"
#include "support/settings.h"
#include "support/shorthand.h"

/* A callback may use the library, without being called back for that. */
static bool count_and_fit(void *countdown, double fraction)
{
    const size_t before = ((struct countdown *)countdown)->left;
    moose_fit_free(fit_of(LINE_X, LINE_Y, NULL, NULL));
    assert_int_equal(((struct countdown *)countdown)->left, before);
    return count_down(countdown, fraction);
}

TEST(slices_add_reports_in_order_and_change_no_result)
{
    struct problem p = problem_new(1, 90, 30);
    for (size_t wide = 0; wide < 2; wide++) {
        moose__force_wide_from(wide ? 20 : WIDE_COLUMNS);
        struct countdown countdowns[2] = {{SIZE_MAX, 0}, {SIZE_MAX, 0}};
        moose_fit *fits[2];
        const size_t usual = moose__report_flops;
        for (size_t sliced = 0; sliced < 2; sliced++) {
            moose__report_flops = sliced ? 1 : usual;
            fits[sliced] = fit_of(&p.x, &p.y, &p.weights,
                                  WITH(.ridge = 2, .progress = count_and_fit,
                                       .progress_context = &countdowns[sliced]));
        }
        moose__report_flops = usual;
        assert_true(countdowns[1].left + 50 < countdowns[0].left);
        assert_all_close(coefficients_of(fits[1]), coefficients_of(fits[0]), 31, 1e-12);
        assert_all_close(moose_fit_loo_residuals(fits[1]), moose_fit_loo_residuals(fits[0]), 90,
                         1e-12);
        moose_fit_free(fits[0]);
        moose_fit_free(fits[1]);
    }
    moose__force_wide_from(WIDE_COLUMNS);
    problem_free(&p);
}

static moose_status take_much(void)
{
    SCRATCH(scratch);
    const char *bytes = TAKE(scratch, char, 5 * (size_t)CLEARED_BYTES);
    TRY(moose__arena_status(scratch));
    assert_int_equal(bytes[5 * (size_t)CLEARED_BYTES - 1], 0);
    return MOOSE_OK;
}

TEST(clearing_much_memory_can_be_cancelled_and_the_next_call_is_not)
{
    struct countdown countdown = {0, 0};
    const moose_options *options = WITH(.progress = count_down, .progress_context = &countdown);
    assert_fails(WATCHED(moose__job(options), take_much()), MOOSE_ERROR_CANCELLED, "cancelled");
    assert_ok(take_much());
    countdown.left = SIZE_MAX;
    assert_ok(WATCHED(moose__job(options), take_much()));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_add_reports_in_order_and_change_no_result),
        cmocka_unit_test(clearing_much_memory_can_be_cancelled_and_the_next_call_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
