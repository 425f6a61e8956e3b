/* Learning and applying an encoding, beside the fit of its design, on one thread. The table has 16
 * columns of numbers, and categories of 2, 5, 12 and 30 levels. tables.py times Python. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    NUMBERS = 16,
    CATEGORIES = 4,
    MOST_LEVELS = 30
};

struct timed {
    moose_table table;
    moose_options *options;
    moose_encoding *encoding;
    double *design;
    moose_vector y;
};

static void learn(void *context)
{
    struct timed *t = context;
    moose_encoding_free(t->encoding);
    must(moose_encoding_new(&t->table, MOOSE_MISSING_FILL, true, t->options, &t->encoding));
}

static void apply(void *context)
{
    const struct timed *t = context;
    const size_t count = t->table.rows * moose_encoding_predictors(t->encoding);
    must(moose_encoding_apply(t->encoding, &t->table, t->options, NULL, NULL, t->design, count));
}

static void fit(void *context)
{
    const struct timed *t = context;
    const size_t rows = t->table.rows;
    const moose_matrix x = {t->design, rows, moose_encoding_predictors(t->encoding), 1,
                            (ptrdiff_t)rows};
    moose_fit *made = NULL;
    must(moose_fit_new(&x, &t->y, NULL, t->options, &made));
    moose_fit_free(made);
}

static void measure(size_t rows, moose_options *options)
{
    static const size_t counts[CATEGORIES] = {2, 5, 12, MOST_LEVELS};
    char texts[MOST_LEVELS][2] = {{0}};
    const char *levels[MOST_LEVELS];
    for (size_t l = 0; l < MOST_LEVELS; l++) {
        texts[l][0] = (char)('A' + l);
        levels[l] = texts[l];
    }
    struct data data = data_new((struct design){rows, NUMBERS, true, 0}, 1);
    int32_t *codes = (int32_t *)allocate(CATEGORIES * rows);
    moose_column columns[NUMBERS + CATEGORIES];
    uint64_t seed = 2;
    for (size_t j = 0; j < NUMBERS; j++) {
        columns[j] = (moose_column){levels[j], MOOSE_KIND_NUMBERS, .numbers = data.xs + j * rows,
                                    .stride = 1};
    }
    for (size_t c = 0; c < CATEGORIES; c++) {
        for (size_t i = 0; i < rows; i++) {
            codes[c * rows + i] = (int32_t)((size_t)(1e6 * (draw(&seed) + 2)) % counts[c]);
        }
        columns[NUMBERS + c] = (moose_column){levels[NUMBERS + c],
                                              MOOSE_KIND_CATEGORIES,
                                              NULL,
                                              0,
                                              codes + c * rows,
                                              levels,
                                              counts[c]};
    }
    struct timed t = {{columns, NUMBERS + CATEGORIES, 0, rows}, options, NULL, NULL, data.y};
    const double learning = best_seconds(learn, &t);
    t.design = allocate(rows * moose_encoding_predictors(t.encoding));
    const double applying = best_seconds(apply, &t);
    printf("%zu rows: learn %.3g ms, apply %.3g ms, fit %.3g ms\n", rows, 1e3 * learning,
           1e3 * applying, 1e3 * best_seconds(fit, &t));
    free(t.design);
    moose_encoding_free(t.encoding);
    free(codes);
    data_free(&data);
}

int main(void)
{
    moose_options *options = NULL;
    must(moose_options_new(&options));
    must(moose_options_set_threads(options, 1));
    measure(1000, options);
    measure(1000000, options);
    moose_options_free(options);
    return 0;
}
