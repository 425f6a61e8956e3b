/* In coordinates scaled by the weights, H = B + D D'. B gives each row the share c = 1 - keep of
 * its group's mean, and the rows of D are the d. So the traces of H's powers need only the sums of
 * the powers of c, and K_p = D' B^p D.
 *
 * The summary describes a pooled fit as the least squares that it is, with its rows under the
 * dummies: if the effects are random, a residual's variance is 1 - h. Only moose_fit_df() speaks of
 * H as a smoother of the rows of data. */
#include "linear/groups/freedom.h"

#include "linear/coefficients.h"
#include "linear/groups/between.h"

/* The whole matrix over the design, with zeros for its dependent columns. */
static struct panel design_gram(const struct basis *basis, const struct between *between,
                                size_t power)
{
    const struct panel all = between_gram(between, power);
    const struct panel gram =
        panel_of(all.data, basis->layout.size, basis->layout.size, all.stride);
    for (size_t j = 0; j < gram.cols; j++) {
        for (size_t i = 0; i < gram.stride; i++) {
            const bool kept = i <= j && basis->in_design[i] != 0 && basis->in_design[j] != 0;
            column(&gram, j)[i] = kept ? column(&gram, j)[i] : 0;
        }
    }
    moose__mirror(&gram);
    return gram;
}

/* tr(a b), for whole symmetric matrices. */
static double product_trace(const struct panel *a, const struct panel *b)
{
    double trace = 0;
    for (size_t j = 0; j < a->cols; j++) {
        trace += dot(column(a, j), column(b, j), a->rows);
    }
    return trace;
}

/* Spoils the Gram matrices. c is `ratio` times r. */
static void set_traces(moose_model *model, const struct between *between, double ratio,
                       const struct panel k[MOST_POWERS], const struct panel *square)
{
    const struct basis *basis = &model->basis;
    double c[MOST_POWERS];
    for (size_t p = 1; p < MOST_POWERS; p++) {
        c[p] = between_total(between, p - 1) * pow(ratio, (double)p);
    }
    for (size_t p = 0; p + 1 < MOST_POWERS; p++) {
        const double scale = pow(ratio, (double)p);
        for (size_t j = 0; j < square->cols; j++) {
            for (size_t i = 0; i < square->rows; i++) {
                const double whole = p > 0 ? column(&k[p], j)[i] : (i == j) * basis->in_design[j];
                column(&k[p], j)[i] = scale * (whole - ratio * column(&k[p + 1], j)[i]);
            }
        }
    }
    moose__multiply(&k[0], &k[0], square);
    const double second =
        c[2] + 2 * moose__design_trace(basis, &k[1]) + moose__design_trace(basis, square);
    const double fourth = c[4] + 4 * moose__design_trace(basis, &k[3]) +
                          4 * product_trace(&k[0], &k[2]) + 2 * product_trace(&k[1], &k[1]) +
                          4 * product_trace(square, &k[1]) + product_trace(square, square);
    model->summary.trace = c[1] + moose__design_trace(basis, &k[0]);
    model->grouping->variance_df = second;
    model->grouping->satterthwaite_df = fourth > 0 ? second * second / fourth : 0;
}

/* Satterthwaite's, from the expected information about the two variances. `first` and `second` are
 * the traces of the derivative of the rows' covariance in rho, and of its square. */
static moose_status set_testing_df(moose_model *model, const struct panel *slopes, double first,
                                   double second, struct arena *arena)
{
    const size_t size = slopes->cols;
    const struct panel loadings = moose__take_loadings(model, arena);
    const struct panel product = take_panel(arena, size, size);
    double *variances = TAKE(arena, double, padded(size));
    double *growth = TAKE(arena, double, padded(size));
    TRY(moose__arena_status(arena));
    moose__multiply(&loadings, slopes, &product);
    moose__whitened_squares(&model->basis, &loadings, variances);
    moose__kernels()->row_products(&loadings, &product, NULL, growth);
    const double df = model->summary.count - (double)model->basis.rank;
    for (size_t j = 0; j < size; j++) {
        const double rate = growth[j] / variances[j];
        const double found =
            (df * second - first * first) / (second - 2 * rate * first + rate * rate * df);
        model->grouping->testing_df[j] = fmin(fmax(found, 1), df);
    }
    return MOOSE_OK;
}

static void set_typical_leverage(moose_model *model, double between_share)
{
    const struct basis *basis = &model->basis;
    struct grouping *grouping = model->grouping;
    const struct group_table *means = &grouping->means;
    const double within = fmax((double)basis->rank - between_share, 0);
    double weighted = 0;
    for (size_t g = 0; g < means->count; g++) {
        double square = 0;
        for (size_t j = 0; j < basis->layout.size; j++) {
            square +=
                basis->in_design[j] != 0 ? table_row(means, g)[j] * table_row(means, g)[j] : 0;
        }
        grouping->doubts.between_leverage += square / (double)means->count;
        weighted += table_weights(means)[g] * square;
    }
    grouping->doubts.within_leverage = within / model->summary.total_weight;
    grouping->position_scale = basis->rank > 0 ? (double)basis->rank / (within + weighted) : 1;
}

static moose_status set_pooled_df(struct job job, moose_model *model)
{
    const struct basis *basis = &model->basis;
    struct grouping *grouping = model->grouping;
    SCRATCH(scratch);
    const struct between between = moose__take_between(&grouping->means, MOST_POWERS, scratch);
    const struct panel square = take_panel(scratch, basis->layout.size, basis->layout.size);
    TRY(moose__arena_status(scratch));
    TRY(moose__sum_between(job, &between, grouping->penalty));
    struct panel grams[MOST_POWERS];
    for (size_t power = 0; power < MOST_POWERS; power++) {
        grams[power] = design_gram(basis, &between, power);
    }
    set_typical_leverage(model, moose__design_trace(basis, &grams[0]));

    const double all = between_total(&between, 0);
    const double first = fmax(all - moose__design_trace(basis, &grams[1]), ROUNDING * all);
    const double second = between_total(&between, 1) - 2 * moose__design_trace(basis, &grams[2]) +
                          product_trace(&grams[1], &grams[1]);
    if (!(model->summary.flags & MOOSE_FLAG_FEW_GROUPS)) {
        const double df = fmin(fmax(first * first / second, 1), grouping->doubts.groups);
        grouping->doubts.between_df = df;
        grouping->doubts.between_scale = df / first / between.unit;
        TRY(set_testing_df(model, &grams[1], first, second, scratch));
    }
    if (grouping->penalty < INFINITY) {
        set_traces(model, &between, between.unit / grouping->penalty, grams, &square);
    }
    return MOOSE_OK;
}

moose_status moose__set_group_df(struct job job, bool has_between_df, moose_model *model)
{
    struct summary *summary = &model->summary;
    struct grouping *grouping = model->grouping;
    const double groups = (double)grouping->labels.count;
    const double rank = (double)model->basis.rank;
    const bool pooled = is_pooled(grouping);
    const double slopes = rank - model->basis.layout.intercept;
    summary->trace = pooled ? rank : groups + slopes;
    grouping->variance_df = grouping->satterthwaite_df = summary->trace;
    grouping->doubts = (struct group_doubts){.pooled = pooled,
                                             .groups = groups,
                                             .rank = rank,
                                             .within_leverage = slopes / summary->total_weight};
    for (size_t j = 0; j < model->basis.layout.size; j++) {
        grouping->testing_df[j] = summary->count - summary->trace;
    }
    /* With no df within groups, the one variance is the sum of both, and serves for new groups. */
    grouping->doubts.between_df = has_between_df ? summary->count - rank : 0;
    TRY(pooled ? set_pooled_df(job, model) : MOOSE_OK);
    summary->variance_df = summary->satterthwaite_df = summary->trace;
    summary->residual_df = summary->count - summary->trace;
    return MOOSE_OK;
}

moose_status moose__set_slopes_test(moose_model *model)
{
    const struct layout *layout = &model->basis.layout;
    SMALL_SCRATCH(scratch);
    double *effects = TAKE(scratch, double, layout->size);
    TRY(moose__arena_status(scratch));
    TRY(moose__find_effects(&model->basis, &model->outcome, effects));
    const double *slopes = effects + layout->first;
    const double count = (double)model->basis.rank - layout->intercept;
    model->summary.flags |= count > 0 ? 0U : MOOSE_FLAG_NO_PREDICTORS;
    model->grouping->f_statistic =
        dot(slopes, slopes, layout->predictors) / count / framed_variance(model);
    return MOOSE_OK;
}
