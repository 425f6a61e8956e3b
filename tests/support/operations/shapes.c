/* Tables and wide data. */
#include "support/operations/trial.h"

/* Two columns of numbers and a category. Test rows may have a gap in the first, or a new level. */
static moose_table table_of(const struct problem *p, bool test, int32_t *codes, double *first,
                            moose_column columns[6])
{
    static const char *const levels[] = {"b", "a", "c", "new"};
    for (size_t i = 0; i < p->x.rows; i++) {
        codes[i] = (int32_t)(i % 4) - !test;
        first[i] = test && i % 2 == 1 ? NAN : p->xs[i * p->x.cols];
    }
    columns[0] = (moose_column){"first", MOOSE_KIND_NUMBERS, .numbers = first, .stride = 1};
    columns[1] =
        (moose_column){"second", MOOSE_KIND_DATES, .numbers = p->xs + 1, .stride = p->x.row_stride};
    columns[2] = (moose_column){"kind", MOOSE_KIND_CATEGORIES, NULL, 0, codes, levels, 4};
    columns[3] = (moose_column){"y", MOOSE_KIND_OUTCOME, .numbers = p->ys, .stride = 1};
    columns[4] = (moose_column){"w", MOOSE_KIND_WEIGHTS, .numbers = p->ws, .stride = 1};
    columns[5] = (moose_column){"f", MOOSE_KIND_PREDICTIONS, .numbers = p->ys, .stride = 0};
    return (moose_table){columns, 6, 0, p->x.rows};
}

moose_status use_tables(struct trial *t)
{
    const size_t n = t->train->x.rows;
    const size_t m = t->test->x.rows;
    double *room = doubles(10 * (n + m));
    double *out = room + 2 * (n + m);
    int32_t *codes = (int32_t *)(room + n + m);
    moose_column columns[2][6];
    const moose_table train = table_of(t->train, false, codes, room, columns[0]);
    const moose_table test = table_of(t->test, true, codes + n, room + n, columns[1]);
    moose_status status = MOOSE_OK;
    moose_options options = unpenalised(t);
    moose_options *holder = NULL;
    moose_fit *fit = NULL;
    moose_monitor *monitor = NULL;
    moose_projection *projections[2] = {NULL};
    size_t counts[2][6] = {0};
    MAKE(options.encoding,
         moose_encoding_new(&train, MOOSE_MISSING_FILL, true, t->options, &options.encoding));
    MAKE(holder, moose_options_new(&holder));
    THEN(moose_options_set_encoding(holder, options.encoding));
    const moose_matrix x = {out, n, moose_encoding_predictors(options.encoding), 1, (ptrdiff_t)n};
    THEN(moose_encoding_apply(options.encoding, &train, t->options, NULL, NULL, out, n * x.cols));
    THEN(moose_encoding_count(options.encoding, &test, t->options, counts[0], counts[1], 6));
    MAKE(fit, moose_fit_new(&x, &t->train->y, &t->train->weights, &options, &fit));
    MAKE(monitor, moose_monitor_new(&x, &t->train->y, &(moose_vector){t->train->ys, n, 0},
                                    &t->train->weights, &options, &monitor));
    THEN(moose_model_predict_table(moose_fit_model(fit), &test, NULL, t->options, out, m));
    NOTE(out[0], OUTCOME, 0);
    MAKE(projections[0],
         moose_model_project_table(moose_fit_model(fit), &test, NULL, MOOSE_ESTIMATOR_CLASSICAL,
                                   t->options, &projections[0]));
    note_projection(t, status, projections[0]);
    MAKE(projections[1], moose_monitor_project_table(monitor, &test, t->options, &projections[1]));
    NOTE(moose_projection_mse(projections[1]), SQUARE, moose_projection_flags(projections[1]));
    moose_projection_free(projections[1]);
    moose_projection_free(projections[0]);
    moose_monitor_free(monitor);
    moose_fit_free(fit);
    moose_options_free(holder);
    moose_encoding_free(options.encoding);
    free(room);
    return status;
}

enum {
    WIDE_ROWS = 5,
    WIDE_WIDTH = 44
};

/* A few of the rows, whose first two values are repeated with signs that differ by row. */
static struct problem widened(const struct problem *from)
{
    struct problem p = problem_new(1, min_size(from->x.rows, WIDE_ROWS), WIDE_WIDTH);
    for (size_t i = 0; i < p.x.rows; i++) {
        for (size_t j = 0; j < WIDE_WIDTH; j++) {
            p.xs[i * WIDE_WIDTH + j] =
                from->xs[i * from->x.cols + j % 2] * ((j / 2) >> (i % 4) & 1 ? -1 : 1);
        }
        p.ys[i] = from->ys[i];
        p.ws[i] = from->ws[i];
    }
    return p;
}

static moose_status select_forward(struct trial *t)
{
    const moose_options options = unpenalised(t);
    moose_status status = MOOSE_OK;
    moose_search *settings = NULL;
    moose_candidates *candidates = NULL;
    MAKE(settings, moose_search_new(MOOSE_STRATEGY_FORWARD, &settings));
    MAKE(candidates, moose_candidates_new(TRAIN, settings, &options, &candidates));
    NOTE((double)moose_candidates_count(candidates), PURE, 0);
    moose_candidates_free(candidates);
    moose_search_free(settings);
    return status;
}

moose_status fit_wide(struct trial *t)
{
    const struct trial given = *t;
    struct problem train = widened(t->train);
    struct problem test = widened(t->test);
    moose_options options = *t->options;
    options.penalty_matrix = NULL;
    t->train = &train;
    t->test = &test;
    t->options = &options;
    moose_status status = MOOSE_OK;
    THEN(fit_and_project(t));
    THEN(diagnose(t));
    THEN(train.x.rows > 2 ? cross_validate(t) : MOOSE_OK);
    THEN(select_forward(t));
    t->train = given.train;
    t->test = given.test;
    t->options = given.options;
    problem_free(&test);
    problem_free(&train);
    return status;
}
