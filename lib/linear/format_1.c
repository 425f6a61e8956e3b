#include "linear/format_1.h"

#include "assessment/saving.h"
#include "linear/spread_pass.h"

/* Below this many rows, the saved fields are no evidence of a quiet region. */
static const double LEAST_QUIET_ROWS = 100;

enum {
    ROLE_OF_OUTCOME = 3
};

/* Where a saved column stands today. */
static size_t place_of(const struct layout *layout, size_t j)
{
    return layout->intercept || j < layout->size ? j : layout->constant + layout->outcome - j;
}

static double read_double(struct archive *archive)
{
    double value = 0;
    TRANSFER(archive, &value);
    return value;
}

static void read_part(struct archive *archive, const struct layout *layout, size_t saved,
                      double *values, size_t count)
{
    for (size_t j = 0; j < saved; j++) {
        const double value = read_double(archive);
        if (place_of(layout, j) < count) {
            values[place_of(layout, j)] = value;
        }
    }
}

void moose__read_first_column(struct archive *archive, const struct layout *layout, double *values,
                              size_t count)
{
    read_part(archive, layout, layout->cols, values, count);
}

void moose__read_first_triangle(struct archive *archive, const struct layout *layout,
                                const struct panel *triangle, double *last)
{
    for (size_t j = 0; j < layout->cols; j++) {
        for (size_t i = 0; i <= j; i++) {
            const double value = read_double(archive);
            const size_t row = min_size(place_of(layout, i), place_of(layout, j));
            const size_t col = max_size(place_of(layout, i), place_of(layout, j));
            if (col < triangle->cols) {
                column(triangle, col)[row] = value;
            } else if (last != NULL) {
                last[row] = value;
            }
        }
    }
}

static void read_columns(struct archive *archive, const struct layout *layout,
                         const struct panel *panel)
{
    for (size_t j = 0; j < panel->cols; j++) {
        moose__read_first_column(archive, layout, column(panel, j), panel->rows);
    }
}

static moose_status read_roles(struct archive *archive, moose_model *model)
{
    struct basis *basis = &model->basis;
    basis->settled = model->outcome.settled = moose__transfer_integer(archive, 0, 1);
    for (size_t saved = 0; saved < basis->layout.cols; saved++) {
        const size_t j = place_of(&basis->layout, saved);
        const uint64_t role = moose__transfer_integer(archive, 0, ROLE_OF_OUTCOME);
        const bool twofold = moose__transfer_integer(archive, 0, 1);
        archive->invalid |= (role == ROLE_OF_OUTCOME) != (j == basis->layout.outcome);
        if (j == basis->layout.outcome) {
            model->outcome.twofold = twofold;
        } else {
            basis->role[j] = (uint8_t)role;
            basis->twofold[j] = twofold;
        }
    }
    return moose__index_basis(basis, &model->arena);
}

static void read_basis(struct archive *archive, struct basis *basis, struct outcome *outcome)
{
    const struct layout *layout = &basis->layout;
    moose__read_first_column(archive, layout, outcome->frame.centre, layout->cols);
    moose__read_first_column(archive, layout, outcome->frame.scale, layout->cols);
    for (size_t saved = 0; saved < layout->cols; saved++) {
        const size_t j = place_of(layout, saved);
        *(j == layout->outcome ? &outcome->rounding : &basis->rounding[j]) = read_double(archive);
        basis->frame.centre[j] = outcome->frame.centre[j];
        basis->frame.scale[j] = outcome->frame.scale[j];
    }
    TRANSFER(archive, &outcome->rss, &basis->leverage_tolerance);
    moose__read_first_triangle(archive, layout, &basis->map, outcome->direction);
    for (size_t saved = 0; saved < layout->cols; saved++) {
        const size_t j = place_of(layout, saved);
        if (j == layout->outcome ? outcome->twofold : basis->twofold[j]) {
            read_part(archive, layout, saved + 1,
                      j == layout->outcome ? outcome->direction_low : column(&basis->map_low, j),
                      layout->width);
        }
    }
    if (is_penalised(basis)) {
        moose__read_first_triangle(archive, layout, &basis->overlap, NULL);
    }
}

/* There are no residuals by trend, so the trend's own line stands in for them, as far down as its
 * standard error and its overshoot below 0 allow. */
static void infer_quiet(const struct summary *summary, struct shrunk *shrunk)
{
    const double least = (shrunk->least[1] + shrunk->trend_mean) / 2;
    const double doubt = deviation_doubt(summary, shrunk) / 4 * (summary->trace + 2);
    for (size_t knot = 0; knot < QUIET_KNOTS; knot++) {
        const double deviation = fmax(quiet_knot(knot), fabs(least));
        const double share = (deviation * deviation + doubt) / (NOISE_FLOOR * NOISE_FLOOR);
        shrunk->quiet.logs[knot] = share < 1 ? log(share) : 0;
    }
}

/* A standardised ridge fit ignores a constant column, which was marked only as dependent. */
static void ignore_constant_columns(struct basis *basis)
{
    for (size_t j = basis->layout.first; j < basis->layout.size; j++) {
        bool constant = basis->role[j] == ROLE_DEPENDENT;
        for (size_t i = basis->layout.first; i < j; i++) {
            constant &= column(&basis->map, j)[i] == 0;
        }
        basis->rounding[j] = constant ? INFINITY : basis->rounding[j];
    }
}

moose_status moose__read_first_model(struct archive *archive, moose_model *model)
{
    const struct layout *layout = &model->basis.layout;
    struct summary *summary = &model->summary;
    struct shrunk *s = &model->shrunk;
    moose__transfer_doubles(archive, model->coefficients, layout->size);
    moose__transfer_doubles(archive, model->standard_errors, layout->size);
    (void)moose__read_first_summary(archive, summary);
    TRY(read_roles(archive, model));
    read_basis(archive, &model->basis, &model->outcome);
    read_columns(archive, layout, &model->forms);
    moose__read_first_triangle(archive, layout, &model->sandwich, NULL);
    TRANSFER(archive, &s->deviation_scale, &s->trend_mean, &s->least[0], &s->least[1],
             &s->greatest[0], &s->greatest[1], &s->slope[0], &s->slope[1], &s->base, &s->level,
             &s->estimation);
    summary->about_mean = layout->intercept;
    summary->regression = true;
    summary->unit = model->outcome.unit = 1 / model->outcome.frame.scale[layout->outcome];
    moose__set_model_growth(model);
    if ((s->slope[0] != 0 || s->slope[1] != 0) && summary->count >= LEAST_QUIET_ROWS) {
        infer_quiet(summary, s);
    }
    if (is_penalised(&model->basis)) {
        ignore_constant_columns(&model->basis);
    }
    return MOOSE_OK;
}

/* It has neither the weight of the rows of leverage 1, nor the range of h / w: the mean weight
 * serves. */
void moose__read_first_residual_sums(struct archive *archive, const moose_model *model,
                                     const struct residual_sums *sums)
{
    const double weight = mean_weight(&model->summary);
    struct row_totals *t = sums->totals;
    double ranges[8];
    double unused = 0;
    moose__transfer_doubles(archive, ranges, 8);
    TRANSFER(archive, &t->rss, &t->press, &t->trace, &t->variance_df, &t->residual_df, &t->noise,
             &t->seen_noise, &t->estimation, &t->noise_squares, &t->deviation,
             &t->weighted_deviation, &unused, &t->unpredictable, &t->log_weights, &t->total_weight,
             &unused);
    t->predictable_weight = t->total_weight - t->unpredictable * weight;
    t->variances = (struct range){ranges[0] / weight, ranges[1] / weight};
    read_columns(archive, &model->basis.layout, &sums->cross);
    moose__read_first_triangle(archive, &model->basis.layout, &sums->gram, NULL);
}
