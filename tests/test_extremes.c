/* Seeded calls over the whole API with extreme but finite values. Every result must be right, or
 * NaN with a flag, or an error. MOOSE_TRIALS asks for more trials than the default. */
#include "support/operations.h"
#include "support/settings.h"
#include "support/shorthand.h"

#include <float.h>
#include <gsl/gsl_errno.h>

enum {
    DEFAULT_TRIALS = 300
};

static uint64_t trials(void)
{
    const char *setting = getenv("MOOSE_TRIALS");
    return setting ? strtoull(setting, NULL, 10) : DEFAULT_TRIALS;
}

static void refuse_gsl_error(const char *reason, const char *file, int line, int number)
{
    fail_msg("GSL error %d at %s:%d: %s", number, file, line, reason);
}

/* Small, and often degenerate: few rows, ties, constants, repeats, lone rows and zero weights. */
static struct problem awkward_problem(uint64_t *seed)
{
    const size_t cols = 2 + draw_below(seed, 4);
    const size_t rows = 1 + draw_below(seed, draw_below(seed, 3) ? 60 : 8);
    struct problem p = problem_new(draw_bits(seed), rows, cols);
    for (size_t j = 0; j <= cols; j++) {
        const size_t kind = draw_below(seed, 12);
        for (size_t i = 0; i < rows; i++) {
            double *value = j < cols ? &p.xs[i * cols + j] : &p.ys[i];
            const double kinds[] = {round(*value),  0.1,           0,
                                    p.xs[i * cols], i == rows / 2, *value + 1e6};
            *value = kind < COUNT(kinds) ? kinds[kind] : *value;
        }
    }
    for (size_t i = 1; i < rows; i++) {
        p.ws[i] = draw_below(seed, 10) ? p.ws[i] : 0;
    }
    return p;
}

static moose_status run(const struct operation *operation, struct trial *trial, uint64_t seed)
{
    const moose_status status = operation->run(trial);
    if (trial->unexplained || trial->handle_left || status == MOOSE_ERROR_MEMORY ||
        status == MOOSE_ERROR_MISMATCH || status == MOOSE_ERROR_FORMAT) {
        fail_msg("seed %d, %s: %s", (int)seed, operation->name,
                 trial->unexplained ? trial->unexplained : moose_last_error());
    }
    return status;
}

static int draw_exponent(uint64_t *seed, int most)
{
    return draw_below(seed, 3) ? 2 * ((int)draw_below(seed, (size_t)most) - most / 2) : 0;
}

static void rescale(struct problem *p, const int *exponents, const struct trial *units, int sign)
{
    for (size_t i = 0; i < p->x.rows; i++) {
        for (size_t j = 0; j < p->x.cols; j++) {
            p->xs[i * p->x.cols + j] = ldexp(p->xs[i * p->x.cols + j], sign * exponents[j]);
        }
        p->ys[i] = ldexp(p->ys[i], sign * units->y_exponent);
        p->ws[i] = ldexp(p->ws[i], sign * units->weight_exponent);
    }
}

static void assert_same_notes(const struct trial *wild, const struct trial *tame, uint64_t seed,
                              const char *name)
{
    for (size_t i = 0; i < min_size(wild->count, tame->count); i++) {
        const double gap = fabs(wild->notes[i] - tame->notes[i]);
        if (!(gap <= 1e-6 * fabs(tame->notes[i]) + 1e-9) &&
            !(isnan(wild->notes[i]) && isnan(tame->notes[i]))) {
            fail_msg("seed %d, %s: note %zu is %g, not %g", (int)seed, name, i, wild->notes[i],
                     tame->notes[i]);
        }
    }
}

/* Units that are powers of two change the data exactly, so the right answers are known. */
TEST(extreme_units_give_the_same_results_or_an_error)
{
    size_t compared = 0;
    for (uint64_t number = 0; number < trials(); number++) {
        uint64_t seed = number;
        moose__force_kernels(number % ISA_COUNT);
        struct problem train = awkward_problem(&seed);
        struct problem test = problem_new(number, 3, train.x.cols);
        memcpy(test.xs, train.xs, train.x.cols * sizeof(double));
        const moose_options options = {
            .intercept = draw_below(&seed, 3), .ridge = !draw_below(&seed, 3), .standardise = true};
        int exponents[5];
        for (size_t j = 0; j < COUNT(exponents); j++) {
            exponents[j] = j == 1 ? exponents[0] : draw_exponent(&seed, 950);
        }
        struct trial units = {&train, &test, .y_exponent = draw_exponent(&seed, 560)};
        units.weight_exponent = draw_exponent(&seed, 400);
        moose_options scaled = options;
        scaled.ridge = ldexp(options.ridge, units.weight_exponent);
        units.options = &scaled;

        for (const struct operation *o = OPERATIONS; o < OPERATIONS + OPERATION_COUNT; o++) {
            struct trial tame = {&train, &test, .options = &options};
            struct trial wild = units;
            const moose_status expected = run(o, &tame, number);
            rescale(&train, exponents, &units, 1);
            rescale(&test, exponents, &units, 1);
            const moose_status status = run(o, &wild, number);
            rescale(&train, exponents, &units, -1);
            rescale(&test, exponents, &units, -1);
            if (status != expected && status != MOOSE_ERROR_RANGE) {
                fail_msg("seed %d, %s: %s", (int)number, o->name, moose_last_error());
            }
            assert_same_notes(&wild, &tame, number, o->name);
            compared += wild.count;
        }
        problem_free(&test);
        problem_free(&train);
    }
    assert_true(compared > 30 * trials());
}

static void scatter_extremes(double *values, size_t count, bool positive, uint64_t *seed)
{
    for (size_t left = draw_below(seed, 3); left > 0; left--) {
        const double extremes[] = {DBL_MAX,
                                   DBL_MIN,
                                   DBL_TRUE_MIN,
                                   pow(10, 600 * draw_uniform(seed) - 300),
                                   pow(10, 60 * draw_uniform(seed) - 30),
                                   pow(10, 20 * draw_uniform(seed))};
        const double sign = positive || draw_below(seed, 2) ? 1 : -1;
        values[draw_below(seed, count)] = sign * extremes[draw_below(seed, COUNT(extremes))];
    }
}

/* The rank, or under a penalty tr H from the path's singular values; NaN if the path is refused. */
static double expected_trace(const struct problem *p, const moose_options *options,
                             const moose_fit *fit)
{
    if (options->ridge == 0) {
        return (double)moose_model_rank(moose_fit_model(fit));
    }
    moose_ridge_path *path = NULL;
    (void)moose_ridge_path_new(&p->x, &p->y, &p->weights, &(moose_vector){&options->ridge, 1, 1},
                               options, &path);
    const double trace = path ? *moose_ridge_path_df(path, MOOSE_DF_TRACE) : NAN;
    moose_ridge_path_free(path);
    return trace;
}

static void assert_leverage_sums_to_the_trace(const struct problem *p, const moose_options *options,
                                              uint64_t seed)
{
    moose_fit *fit = NULL;
    if (moose_fit_new(&p->x, &p->y, &p->weights, options, &fit) == MOOSE_OK) {
        double sum = 0;
        for (size_t i = 0; i < p->x.rows; i++) {
            sum += moose_fit_leverage(fit)[i];
        }
        const double trace = expected_trace(p, options, fit);
        if (isnan(sum) || fabs(sum - trace) > 1e-4 || !(moose_fit_rss(fit) <= moose_fit_tss(fit))) {
            fail_msg("seed %d: leverage sums to %.9g, not %.9g", (int)seed, sum, trace);
        }
    }
    moose_fit_free(fit);
}

TEST(extreme_elements_give_numbers_flags_or_errors)
{
    size_t noted = 0;
    for (uint64_t number = 0; number < trials(); number++) {
        uint64_t seed = ~number;
        moose__force_kernels(number % ISA_COUNT);
        struct problem train = awkward_problem(&seed);
        struct problem test = problem_new(number, 3, train.x.cols);
        double ridge = 0;
        scatter_extremes(train.xs, train.x.rows * train.x.cols, false, &seed);
        scatter_extremes(number % 2 ? train.ys : test.xs, number % 2 ? train.x.rows : 6, false,
                         &seed);
        scatter_extremes(number % 3 ? train.ws : test.ws, number % 3 ? train.x.rows : 3, true,
                         &seed);
        scatter_extremes(&ridge, 1, true, &seed);
        const moose_options options = {.intercept = draw_below(&seed, 3),
                                       .ridge = number % 5 ? 0 : ridge};
        for (const struct operation *o = OPERATIONS; o < OPERATIONS + OPERATION_COUNT; o++) {
            struct trial trial = {&train, &test, .options = &options};
            run(o, &trial, number);
            noted += trial.count;
        }
        assert_leverage_sums_to_the_trace(&train, &options, number);
        problem_free(&test);
        problem_free(&train);
    }
    assert_true(noted > 20 * trials());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extreme_units_give_the_same_results_or_an_error),
        cmocka_unit_test(extreme_elements_give_numbers_flags_or_errors),
    };
    gsl_set_error_handler(refuse_gsl_error);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
