/* From the sums of each step to the adaptive estimator (docs/methods.md). */
#include "assessment/adaptive/steps.h"

#include "base/sort.h"
#include "linalg/cholesky.h"
#include "linalg/likely_ridge.h"

#include <string.h>

/* Prior sizes of coefficients, beside a standardised predictor's. The prediction sums up every
 * predictor, so it gets more, and a bend in one predictor gets less. The curves' would standardise
 * those of a normal x, and halve the second. */
static const double PREDICTION_PRIOR = 4;
static const double BEND_PRIOR = 0.5;
static const double CURVE_PRIORS[2] = {1.3, 1.2};
/* The bias must earn each degree of freedom, since its square goes into every projection. */
static const double SCEPTICISM = 0.5;
/* The features are only some of the ways in which a mean can bend. */
static const double DOUBT_INFLATION = 1.5;
/* Beyond its data, a model is as likely to be wrong as its linear fit is. */
static const double LEVELLING_SHARE = 0.5;
/* A prediction that varies less than this, beside the residuals, is not stretched to a deviation
 * of 1. */
static const double LEAST_PREDICTION_SPREAD = 0.1;
/* Of each linear feature's sum of squares: added so that dependent ones need no decision on their
 * rank. */
static const double JITTER = 1e-6;
/* Of rows that tell of their own noise. */
static const double LEAST_ROWS = 3;

moose_status moose__learner_new(size_t predictors, struct arena *owner, struct learner **learner)
{
    struct learner *made = *learner = NEW(owner, struct learner);
    TRY(moose__arena_status(owner));
    made->predictors = predictors;
    TRY(moose__adaptive_new(predictors, &made->arena, &made->adaptive));
    const struct feature_layout *layout = &made->adaptive->layout;
    made->sums = moose__take_learning_sums(made, &made->arena);
    made->grams[0] = take_panel(&made->arena, layout->linear, layout->linear);
    made->grams[1] = take_panel(&made->arena, layout->curves, layout->curves);
    return moose__arena_status(&made->arena);
}

/* The survey */

struct column_facts {
    double mean, deviation; /* the second is 0 for a constant */
    double correlation;     /* with the prediction */
};

static struct column_facts facts_of(const struct moments *moments, size_t j)
{
    const size_t outcome = moments->layout.outcome;
    const double norms = column_norm(moments, j) * column_norm(moments, outcome);
    return (struct column_facts){
        moments->frame.centre[j] + moose__mean_offset(moments, j) / moments->frame.scale[j],
        column_norm(moments, j) / sqrt(moose__total_weight(moments)) / moments->frame.scale[j],
        norms > 0 ? column(&moments->gram, outcome)[j] / norms : 0};
}

static struct column_facts predictor_facts(const struct learner *learner,
                                           const struct learned_model *model, size_t j)
{
    const struct moments moments =
        survey_slice(learner->predictors, j / SURVEY_COLUMNS, learner->sums);
    const struct column_facts facts = facts_of(&moments, 1 + j % SURVEY_COLUMNS);
    const bool usable = isnormal(facts.deviation) && !(model->unusable && model->unusable[j]);
    return usable ? facts : (struct column_facts){0, 0, 0};
}

/* Those most correlated with the prediction. Rounding must not break a tie, so few digits count. */
static moose_status pick_columns(const struct learner *learner, const struct learned_model *model)
{
    SCRATCH(scratch);
    struct keyed *keys = TAKE_UNSET(scratch, struct keyed, learner->predictors);
    struct keyed *spare = TAKE_UNSET(scratch, struct keyed, learner->predictors);
    bool *picked = TAKE(scratch, bool, learner->predictors);
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < learner->predictors; j++) {
        const struct column_facts facts = predictor_facts(learner, model, j);
        keys[j] = (struct keyed){
            key_of(facts.deviation > 0 ? -round(1e6 * fabs(facts.correlation)) : 1), j};
    }
    TRY(moose__sort_keys(&keys, spare, learner->predictors, moose__job(NULL)));
    for (size_t rank = 0; rank < MOST_PICKED; rank++) {
        picked[keys[rank].row] = true;
    }
    for (size_t j = 0, count = 0; j < learner->predictors; j++) {
        if (picked[j]) {
            learner->adaptive->columns[count++] = j;
        }
    }
    return MOOSE_OK;
}

static moose_status end_survey(const struct learner *learner, const struct learned_model *model)
{
    struct adaptive *a = learner->adaptive;
    TRY(learner->predictors > MOST_PICKED ? pick_columns(learner, model) : MOOSE_OK);
    for (size_t j = 0; j < a->layout.picked; j++) {
        const struct column_facts facts = predictor_facts(learner, model, a->columns[j]);
        a->centre[j] = facts.mean;
        a->scale[j] = facts.deviation > 0 ? 1 / facts.deviation : 0;
    }
    const struct moments moments = survey_slice(learner->predictors, 0, learner->sums);
    const struct column_facts facts = facts_of(&moments, moments.layout.outcome);
    const double noise = sqrt(model->summary->variance / mean_weight(model->summary));
    a->centre[a->layout.picked] = facts.mean;
    a->scale[a->layout.picked] = 1 / fmax(facts.deviation, LEAST_PREDICTION_SPREAD * noise);
    return MOOSE_OK;
}

/* The bias */

static bool is_leading(void *count, const struct remainder *left)
{
    return left->column < *(const size_t *)count && left->square > 0;
}

/* Each column of `map` from `leading` on gets a feature less its regression on those before that.
 */
static moose_status partial_out(const struct panel *gram, size_t leading, const struct panel *copy,
                                const struct panel *map)
{
    moose__copy_triangle(gram, copy);
    for (size_t j = 1; j < leading; j++) {
        column(copy, j)[j] += JITTER * gram->data[0];
    }
    return moose__cholesky(moose__job(NULL), copy, is_leading, &leading, map);
}

/* Regresses a response on the features times the triangle `map`, without its columns before
 * `first`. The coefficients, and the root if it has data, are turned back to the features'. */
static moose_status regress(const struct panel *gram, const struct panel *map, size_t first,
                            struct likely_ridge *ridge, double *coefficients,
                            const struct panel *root)
{
    const size_t size = map->cols - first;
    const struct panel used = columns(map, first, size);
    SMALL_SCRATCH(scratch);
    const struct panel whole = take_panel(scratch, map->cols, map->cols);
    const struct panel image = take_panel(scratch, map->cols, size);
    double *cross = TAKE(scratch, double, padded(size));
    ridge->gram = take_panel(scratch, size, size);
    ridge->coefficients = TAKE(scratch, double, padded(size));
    TRY(moose__arena_status(scratch));
    const struct kernels *kernels = moose__kernels();
    moose__copy_triangle(gram, &whole);
    moose__mirror(&whole);
    kernels->multiply(&whole, &used, &image);
    kernels->add_products(&used, &image, false, &ridge->gram);
    for (size_t j = 0; j < size; j++) {
        memset(column(&ridge->gram, j) + size, 0, (padded(size) - size) * sizeof(double));
    }
    kernels->add_dots(&used, ridge->cross, cross);
    ridge->cross = cross;
    TRY(moose__solve_likely_ridge(ridge));
    memset(coefficients, 0, map->cols * sizeof(double));
    kernels->add_combination(&used, ridge->coefficients, coefficients);
    if (root != NULL) {
        kernels->multiply(&used, &ridge->gram, root);
    }
    return MOOSE_OK;
}

static void scale_column(const struct panel *triangle, size_t j, double factor)
{
    for (size_t i = 0; i <= j; i++) {
        column(triangle, j)[i] *= factor;
    }
}

static void apply_bias_priors(const struct feature_layout *layout,
                              const struct learned_model *model, const struct panel *map)
{
    for (size_t j = 0; j < layout->linear; j++) {
        memset(column(map, j), 0, j * sizeof(double)); /* they are centred already */
        column(map, j)[j] =
            j == 0 ? model->constant_prior
                   : model->linear_prior * (j == layout->prediction ? PREDICTION_PRIOR : 1);
    }
    for (size_t j = layout->linear + PREDICTION_KINKS; j < layout->bends; j++) {
        scale_column(map, j, BEND_PRIOR);
    }
}

static moose_status find_levelling(struct adaptive *a, const struct learned_model *model,
                                   const struct bias_sums *sums, struct arena *scratch)
{
    const size_t size = a->layout.linear;
    const struct panel copy = take_panel(scratch, size, size);
    const struct panel map = take_panel(scratch, size, size);
    TRY(moose__arena_status(scratch));
    TRY(partial_out(&sums->gram, a->layout.prediction, &copy, &map));
    memcpy(a->gap, column(&map, a->layout.prediction), size * sizeof(double));
    memcpy(a->extents, sums->extents, a->layout.picked * sizeof(struct range));
    const double deviation = 1 / (a->scale[a->layout.picked] * model->summary->unit);
    a->levelling = LEVELLING_SHARE * deviation * deviation;
    return MOOSE_OK;
}

static moose_status end_bias(struct learner *learner, const struct learned_model *model)
{
    struct adaptive *a = learner->adaptive;
    const struct feature_layout *layout = &a->layout;
    const struct bias_sums sums = bias_sums(layout, learner->sums);
    const size_t first = model->constant_prior + model->linear_prior > 0 ? 0 : layout->linear;
    SCRATCH(scratch);
    const struct panel map = take_panel(scratch, layout->bends, layout->bends);
    const struct panel spare = take_panel(scratch, layout->bends, layout->bends);
    const struct panel root = columns(&spare, 0, layout->bends - first);
    const struct panel rows = take_panel(scratch, root.cols, layout->bends);
    TRY(moose__arena_status(scratch));
    TRY(partial_out(&sums.gram, model->linear ? layout->linear : 1, &spare, &map));
    apply_bias_priors(layout, model, &map);
    struct likely_ridge ridge = {.cross = sums.cross,
                                 .squares = sums.totals[0],
                                 .df = sums.totals[1] / model->design_effect,
                                 .scepticism = SCEPTICISM};
    TRY(regress(&sums.gram, &map, first, &ridge, a->bias, &root));
    learner->inflation = 1 / fmax(1 - ridge.fitted_df / ridge.df, 1 - REMOTE_LEVERAGE);

    moose__transpose(&root, &rows);
    moose__kernels()->add_products(&rows, &rows, true, &a->doubt);
    for (size_t j = 0; j < layout->bends; j++) {
        scale_column(&a->doubt, j, DOUBT_INFLATION * ridge.variance);
        column(&a->doubt, j)[j] /= 2;
        memset(column(&a->doubt, j) + j + 1, 0, (a->doubt.stride - j - 1) * sizeof(double));
    }
    for (size_t which = 0; which < 2; which++) {
        moose__copy_triangle(&sums.noise_grams[which], &learner->grams[which]);
    }
    return model->linear ? MOOSE_OK : find_levelling(a, model, &sums, scratch);
}

/* The noise */

static double noise_prior(const struct feature_layout *layout, size_t which, size_t j)
{
    const double own = j == layout->prediction ? PREDICTION_PRIOR : 1;
    return which == 0 ? own : j < layout->linear ? CURVE_PRIORS[0] * own : CURVE_PRIORS[1];
}

/* Regresses the present fit plus r / mean r on the centred features: a step of reweighted least
 * squares for the logarithm, and from a fit of 0, the straight trend itself. */
static moose_status step_trend(const struct learner *learner, const struct learned_model *model,
                               size_t which, double *coefficients)
{
    const struct trend_sums *sums = (const struct trend_sums *)learner->sums;
    const struct panel *gram = &learner->grams[which];
    const double rows = gram->data[0];
    const double per_mean = rows / sums->cross[which][0];
    SMALL_SCRATCH(scratch);
    const struct panel map = take_panel(scratch, gram->cols, gram->cols);
    double *cross = TAKE(scratch, double, padded(gram->cols));
    TRY(moose__arena_status(scratch));
    double squares = per_mean * per_mean * sums->squares;
    for (size_t j = 0; j < gram->cols; j++) {
        const double prior = noise_prior(&learner->adaptive->layout, which, j);
        cross[j] = per_mean * sums->cross[which][j];
        for (size_t i = 0; i < gram->cols; i++) {
            cross[j] += symmetric_at(gram, i, j) * coefficients[i];
        }
        squares += coefficients[j] * (cross[j] + per_mean * sums->cross[which][j]);
        column(&map, j)[j] = prior;
        column(&map, j)[0] = -prior * column(gram, j)[0] / rows;
    }
    struct likely_ridge ridge = {.cross = cross,
                                 .squares = squares - cross[0] * cross[0] / rows,
                                 .df = (rows - 1) / model->design_effect};
    return ridge.squares > JITTER * rows ? regress(gram, &map, 1, &ridge, coefficients, NULL)
                                         : MOOSE_OK;
}

static void end_level(const struct learner *learner)
{
    struct adaptive *a = learner->adaptive;
    const struct level_sums *sums = (const struct level_sums *)learner->sums;
    const double excess = sums->variances / learner->grams[0].data[0];
    a->level = a->mean_noise / excess;
    moose__find_quiet(&sums->quiet, 1 / (excess * NOISE_FLOOR * NOISE_FLOOR), &a->quiet);
    double shaped = 0;
    for (size_t knot = 0; knot < SHAPE_KNOTS; knot++) {
        shaped += a->shape.rows[knot] = sums->shape[knot];
    }
    a->shape.scale = sqrt(excess);
    a->shape.mean_absolute =
        shaped > 0 ? a->shape.scale * sums->absolute / shaped : a->shape.mean_absolute;
}

/* Whether the rows so far leave anything to learn from. */
static bool has_evidence(const struct learner *learner, const struct learned_model *model)
{
    const struct bias_sums sums = bias_sums(&learner->adaptive->layout, learner->sums);
    switch (learner->step) {
    case STEP_SURVEY:
        return !is_noiseless(model->summary);
    case STEP_BIAS:
        return sums.totals[0] > 0 && sums.noise_grams[0].data[0] >= LEAST_ROWS;
    case STEP_LEVEL:
        return true;
    default:
        return ((const struct trend_sums *)learner->sums)->squares > 0;
    }
}

static moose_status end_step(struct learner *learner, const struct learned_model *model)
{
    struct adaptive *a = learner->adaptive;
    switch (learner->step) {
    case STEP_SURVEY:
        return end_survey(learner, model);
    case STEP_BIAS:
        return end_bias(learner, model);
    case STEP_TRENDS:
        a->mean_noise =
            ((const struct trend_sums *)learner->sums)->squares / learner->grams[0].data[0];
        TRY(step_trend(learner, model, 0, a->trend));
        return step_trend(learner, model, 1, a->log_trend);
    case STEP_LOG_TREND:
        return step_trend(learner, model, 1, a->log_trend);
    default:
        end_level(learner);
        return MOOSE_OK;
    }
}

moose_status moose__advance_learner(struct learner *learner, const struct learned_model *model)
{
    struct adaptive *a = learner->adaptive;
    if (has_evidence(learner, model)) {
        TRY(end_step(learner, model));
        learner->step++;
    } else {
        const double variance = framed_square(model->summary, model->summary->variance);
        a->mean_noise = a->level = variance / mean_weight(model->summary);
        learner->step = STEP_DONE;
    }
    moose__clear_learning_sums(learner, learner->sums);
    return MOOSE_OK;
}

moose_status moose__learn(struct job job, const struct learned_model *model,
                          struct honest_rows rows, struct arena *owner, struct adaptive **adaptive)
{
    static const double ends[STEP_DONE + 1] = {0, 0.1, 0.55, 0.75, 0.87, 1};
    SCRATCH(scratch);
    struct learner *learner = NULL;
    moose__take_row_arrays(scratch, rows.sample.count, 1, (double **[]){&rows.left});
    TRY(moose__learner_new(model->predictors, scratch, &learner));
    while (learner->step != STEP_DONE) {
        const struct job part = moose__job_part(job, ends[learner->step], ends[learner->step + 1]);
        TRY(moose__gather_learning(part, learner, model, &rows, learner->sums));
        TRY(moose__advance_learner(learner, model));
    }
    *adaptive = moose__replace(owner, NULL, &learner->arena, learner->adaptive);
    return moose__report(job, 1);
}
