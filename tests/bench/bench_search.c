/* The best model, best subsets among dummies, and cross-validation with rare categories. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct trial {
    struct data data;
    moose_strategy strategy;
    moose_criterion criterion; /* or 0 */
    size_t threads;
    size_t *labels; /* of blocks, or of folds */
    moose_candidates *nested;
};

static void run_search(void *context)
{
    const struct trial *t = context;
    moose_options *options = NULL;
    moose_search *search = NULL;
    moose_candidates *candidates = NULL;
    must(moose_options_new(&options));
    must(moose_options_set_threads(options, t->threads));
    must(moose_search_new(t->strategy, &search));
    must(t->criterion ? moose_search_set_criterion(search, t->criterion) : MOOSE_OK);
    must(moose_search_set_blocks(search, t->labels, t->labels ? t->data.x.cols : 0));
    must(moose_candidates_new(&t->data.x, &t->data.y, NULL, search, options, &candidates));
    moose_candidates_free(candidates);
    moose_search_free(search);
    moose_options_free(options);
}

/* Columns with correlation 0.5, between all pairs or between neighbours in a chain. */
static struct data correlated(size_t cols, size_t useful, double slope, bool chained)
{
    struct data data = data_new((struct design){.rows = 1000, .cols = cols}, 1);
    uint64_t seed = 2;
    for (size_t i = 0; i < data.x.rows; i++) {
        double *row = data.xs + i * cols;
        const double common = draw(&seed);
        data.ys[i] = draw(&seed);
        for (size_t j = 0; j < cols; j++) {
            row[j] = chained ? sqrt(0.75) * row[j] + 0.5 * (j ? row[j - 1] : common)
                             : sqrt(0.5) * (row[j] + common);
            data.ys[i] += j < useful ? slope * row[j] : 0;
        }
    }
    return data;
}

static void time_best_model(size_t cols, size_t useful, double slope)
{
    printf("%2zu columns, %2zu of slope %.1f:", cols, useful, slope);
    for (int chained = 0; chained < 2; chained++) {
        struct trial t = {.data = correlated(cols, useful, slope, chained),
                          .strategy = MOOSE_STRATEGY_BEST_MODEL};
        for (t.criterion = MOOSE_CRITERION_BIC; t.criterion >= MOOSE_CRITERION_AIC; t.criterion--) {
            printf(" %9.2f", 1e3 * best_seconds(run_search, &t));
        }
        data_free(&t.data);
    }
    putchar('\n');
}

static size_t draw_level(uint64_t *seed, size_t levels)
{
    return (size_t)((draw(seed) / sqrt(12) + 0.5) * (double)levels) % levels;
}

/* The dummies of each factor from level `first` on. The first `rare` levels are seen once. */
static struct data factors(size_t rows, size_t count, size_t levels, size_t first, size_t rare,
                           double effect)
{
    const size_t width = levels - first;
    struct data data = data_new((struct design){.rows = rows, .cols = count * width}, 1);
    uint64_t seed = 3;
    for (size_t i = 0; i < rows; i++) {
        data.ys[i] = draw(&seed);
        for (size_t f = 0; f < count; f++) {
            const size_t level = i < rare ? i : rare + draw_level(&seed, levels - rare);
            for (size_t l = 0; l < width; l++) {
                data.xs[(i * count + f) * width + l] = first + l == level;
            }
            data.ys[i] += effect * sin(pow((double)(f * levels + level + 1), 2));
        }
    }
    return data;
}

static void time_dummies(size_t rows, double effect)
{
    struct trial dropped = {.data = factors(rows, 8, 5, 1, 0, effect),
                            .strategy = MOOSE_STRATEGY_BEST_SUBSETS};
    struct trial full = {.data = factors(rows, 8, 5, 0, 0, effect), .strategy = dropped.strategy};
    const double few = best_seconds(run_search, &dropped);
    const double all = best_seconds(run_search, &full);
    size_t labels[40];
    for (size_t j = 0; j < 40; j++) {
        labels[j] = j / 5;
    }
    full.labels = labels;
    printf("%4zu rows, effects %.0f: %7.2f with a level dropped, %7.2f with all (%.1fx), %.2f as "
           "blocks\n",
           rows, effect, 1e3 * few, 1e3 * all, all / few, 1e3 * best_seconds(run_search, &full));
    data_free(&dropped.data);
    data_free(&full.data);
}

static void time_threads(void)
{
    struct trial t = {.data = correlated(26, 26, 1, false),
                      .strategy = MOOSE_STRATEGY_BEST_SUBSETS,
                      .threads = 1};
    const double alone = best_seconds(run_search, &t);
    t.threads = 0;
    printf("26 columns that all help alike: %.0f on one thread, %.0f on all\n", 1e3 * alone,
           1e3 * best_seconds(run_search, &t));
    data_free(&t.data);
}

static void run_fit(void *context)
{
    const struct trial *t = context;
    moose_fit *fit = NULL;
    must(moose_fit_new(&t->data.x, &t->data.y, NULL, NULL, &fit));
    moose_fit_free(fit);
}

static void run_cv(void *context)
{
    const struct trial *t = context;
    moose_cv *cv = NULL;
    must(moose_cv_new(&t->data.x, &t->data.y, NULL, t->labels, t->data.x.rows, NULL, &cv));
    moose_cv_free(cv);
}

static void run_nested_cv(void *context)
{
    const struct trial *t = context;
    const size_t count = moose_candidates_count(t->nested);
    double *mse = allocate(count);
    must(moose_candidates_cv(t->nested, &t->data.x, &t->data.y, NULL, t->labels, t->data.x.rows,
                             NULL, mse, NULL, count));
    free(mse);
}

static void time_rare_levels(size_t rows)
{
    struct trial t = {.data = factors(rows, 1, 1000, 1, 500, 1),
                      .labels = (size_t *)allocate(rows)};
    moose_search *search = NULL;
    must(moose_search_new(MOOSE_STRATEGY_NESTED, &search));
    must(moose_candidates_new(&t.data.x, &t.data.y, NULL, search, NULL, &t.nested));
    const double fit = best_seconds(run_fit, &t);
    printf("1,000 levels, 500 seen once, in %zu rows: a fit takes %.0f\n", rows, 1e3 * fit);
    const size_t folds[] = {10, 100, rows};
    for (size_t f = 0; f < 3; f++) {
        must(moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, folds[f], 1, t.labels, rows));
        const double one = best_seconds(run_cv, &t);
        printf("%6zu folds: %.1f fits, and %.1f for all nested models\n", folds[f], one / fit,
               best_seconds(run_nested_cv, &t) / fit);
    }
    moose_candidates_free(t.nested);
    moose_search_free(search);
    free(t.labels);
    data_free(&t.data);
}

int main(void)
{
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    puts("Times are in ms.\nThe best model, by BIC and AIC, of equally correlated columns, then a "
         "chain");
    time_best_model(36, 36, 1);
    time_best_model(36, 36, 0.2);
    time_best_model(36, 18, 1);
    time_best_model(36, 4, 1);
    time_best_model(60, 60, 1);
    time_best_model(60, 30, 1);
    time_best_model(60, 5, 1);
    puts("Best subsets of 8 factors of 5 levels");
    time_dummies(1000, 1);
    time_dummies(1000, 0);
    time_dummies(400, 1);
    time_dummies(200, 1);
    time_threads();
    time_rare_levels(5000);
    return 0;
}
