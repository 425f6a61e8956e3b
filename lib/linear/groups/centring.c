#include "linear/groups/centring.h"

void moose__look_up_groups(const struct grouping *grouping, const struct reader *reader)
{
    const struct labels known = grouping->labels;
    const size_t *labels = reader->sweep->labels;
    const size_t rows = labels ? reader->values.rows : 0;
    size_t *index = groups_of(reader).index;
    for (size_t i = 0; i < rows; i++) {
        index[i] = label_code(&known, labels[sample_row(&reader->sample, reader->first + i)]);
    }
    for (size_t i = rows; i < padded(reader->values.rows); i++) {
        index[i] = known.count;
    }
}

static inline double centred(double z, double mean, double keep)
{
    return (z - mean) + keep * mean;
}

struct centring {
    const struct reader *reader;
    double penalty;
    bool training;
};

/* A training row that is alone in its group is its own mean, to the last bit. */
VECTORISED(subtract_means, const struct centring *, centring)
{
    const struct reader *reader = centring->reader;
    const struct row_groups groups = groups_of(reader);
    const size_t rows = padded(reader->values.rows);
    const double penalty = centring->penalty;
    const double sign = centring->training ? 1 : NAN;
    const double *weight = reader->weight;
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        groups.own[i] = own_leverage(penalty, groups.weight[i]);
        groups.keep[i] = kept_share(penalty, groups.own[i]);
        groups.between[i] = groups.own[i] * groups.keep[i];
    }
    for (size_t j = 0; j < reader->values.cols; j++) {
        double *z = column(&reader->values, j);
        const double *means = column(&groups.sums, j);
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            const double mean = means[i];
            const double value = z[i];
            const bool alone = (sign * weight[i] == groups.weight[i]) & (weight[i] > 0);
            z[i] = centred(value, alone ? value : mean, groups.keep[i]);
        }
    }
}

struct placing {
    const struct reader *reader;
    double scale, *squares;
};

VECTORISED(add_own_leverage, const struct placing *, placing)
{
    const struct placing p = *placing;
    const struct row_groups groups = groups_of(p.reader);
    const size_t rows = padded(p.reader->values.rows);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double pooled = p.scale * groups.position[i];
        const double square = p.squares[i];
        groups.position[i] = p.scale > 0 ? pooled : square;
        p.squares[i] = square + groups.own[i];
    }
}

void moose__centre_rows(const moose_model *model, const uint32_t *codes,
                        const struct reader *reader, double *squares)
{
    const struct grouping *grouping = model->grouping;
    const struct row_groups groups = groups_of(reader);
    const struct panel design = design_of(&model->basis, reader);
    const double *weights = table_weights(&grouping->means);
    if (codes != NULL) {
        moose__index_rows(&grouping->means, codes, reader, groups.index);
    } else {
        moose__look_up_groups(grouping, reader);
    }
    if (grouping->position_scale > 0) {
        moose__whitened_squares(&model->basis, &design, groups.position);
    }
    for (size_t i = 0; i < padded(design.rows); i++) {
        groups.weight[i] = weights[groups.index[i]];
    }
    load_table_rows(&grouping->means, groups.index, 0, &groups.sums);
    subtract_means(&(struct centring){reader, grouping->penalty, codes != NULL});
    moose__whitened_squares(&model->basis, &design, squares);
    add_own_leverage(&(struct placing){reader, grouping->position_scale, squares});
}

void moose__share_mean_effect(const struct grouping *grouping, const struct reader *reader)
{
    const double scale = 1 / (grouping->doubts.groups * table_row(&grouping->means, 0)[0]);
    const double *own = groups_of(reader).own;
    double *first = reader->values.data;
    for (size_t i = 0; i < reader->values.rows; i++) {
        first[i] = own[i] * scale;
    }
}

struct freeing {
    const struct assessed_rows *rows;
    const double *squares;
    double tolerance, *free;
};

VECTORISED(find_free, const struct freeing *, freeing)
{
    const struct freeing f = *freeing;
    const struct row_groups groups = groups_of(f.rows->reader);
    const struct row_results out = f.rows->results;
    const size_t rows = padded(f.rows->reader->values.rows);
    const double *weight = f.rows->reader->weight;
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double others = (groups.weight[i] - w) * groups.own[i] + groups.keep[i];
        const double left = others - w * f.squares[i];
        const double h = at_most(w * (groups.own[i] + f.squares[i]), 1);
        const bool predictable = left > f.tolerance * others;
        const double free = w > 0 ? (predictable ? left : 0) : 1;
        out.leverage[i] = w > 0 ? (predictable ? h : 1) : 0;
        out.loo_residuals[i] = out.residuals[i] / (free > 0 ? free : NAN);
        f.free[i] = free;
    }
}

void moose__free_leverage(const moose_model *model, const struct assessed_rows *rows, double *free)
{
    const struct panel design = design_of(&model->basis, rows->reader);
    moose__whitened_squares(&model->basis, &design, free);
    find_free(&(struct freeing){rows, free, model->basis.leverage_tolerance, free});
}

void moose__add_group_form(const moose_model *model, const struct reader *reader, enum form form,
                           double *values)
{
    const struct group_table noise = model->grouping->noise;
    const struct row_groups groups = groups_of(reader);
    const size_t j = model->basis.layout.size + form;
    for (size_t i = 0; i < groups.sums.rows; i++) {
        values[i] += groups.own[i] * table_row(&noise, groups.index[i])[j];
    }
}

const double *moose__take_trend_offsets(const moose_model *model, struct arena *arena)
{
    const struct grouping *grouping = model->grouping;
    const struct layout *layout = &model->basis.layout;
    double *offsets = TAKE(arena, double, grouping->labels.count + 1);
    for (size_t g = 0; offsets != NULL && g < grouping->labels.count; g++) {
        const double weight = table_weights(&grouping->means)[g];
        const double at_mean =
            dot(table_row(&grouping->means, g), column(&model->forms, FORM_TREND), layout->width);
        offsets[g] = own_leverage(grouping->penalty, weight) *
                     (table_row(&grouping->noise, g)[layout->size + FORM_TREND] - weight * at_mean);
    }
    return offsets;
}

/* `cross` is d times the group's sum of w s d. The last term is that of the row under its dummy. */
static double group_sandwich(const moose_model *model, double own, double keep, double cross,
                             double noise)
{
    return own * (2 * cross + own * noise + keep * framed_variance(model));
}

void moose__add_group_sandwich(const moose_model *model, const struct reader *reader,
                               double *sandwich)
{
    const struct row_groups groups = groups_of(reader);
    const struct panel design = design_of(&model->basis, reader);
    const struct panel sums = columns(&groups.sums, 0, design.cols + FORM_NOISE + 1);
    const double *noise = column(&sums, design.cols + FORM_NOISE);
    double *cross = column(&sums, sums.cols);
    load_table_rows(&model->grouping->noise, groups.index, 0, &sums);
    moose__kernels()->row_products(&design, &sums, model->basis.in_design, cross);
    for (size_t i = 0; i < design.rows; i++) {
        sandwich[i] += group_sandwich(model, groups.own[i], groups.keep[i], cross[i], noise[i]);
    }
}

void moose__mark_positions(const moose_model *model, const struct reader *reader, double *marks)
{
    const double *position = groups_of(reader).position;
    const double limit = extrapolating_leverage(&model->summary);
    for (size_t i = 0; i < reader->values.rows; i++) {
        marks[i] = position[i] > limit ? 1 : marks[i];
    }
}

struct group_terms moose__centre_row(const moose_model *model, const size_t *label, double *z)
{
    const struct grouping *grouping = model->grouping;
    const struct basis *basis = &model->basis;
    const size_t size = basis->layout.size;
    const size_t g = label ? label_code(&grouping->labels, *label) : grouping->labels.count;
    const double *sums = table_row(&grouping->noise, g);
    const double own = own_leverage(grouping->penalty, table_weights(&grouping->means)[g]);
    const double keep = kept_share(grouping->penalty, own);
    double before = 0, after = 0, cross = 0;
    for (size_t j = 0; j < basis->layout.cols; j++) {
        const double whole = z[j];
        z[j] = centred(whole, table_row(&grouping->means, g)[j], keep);
        if (basis->in_design[j] != 0) {
            before += whole * whole;
            after += z[j] * z[j];
            cross += z[j] * sums[j];
        }
    }
    const double position = is_pooled(grouping) ? grouping->position_scale * before : after;
    struct group_terms terms = {
        .own = own,
        .between = own * keep,
        .sandwich = group_sandwich(model, own, keep, cross, sums[size + FORM_NOISE]),
        .estimable = g < grouping->labels.count || predicts_new_groups(grouping),
        .extrapolated = position > extrapolating_leverage(&model->summary)};
    for (enum form form = 0; form < FORM_COUNT; form++) {
        terms.forms[form] = own * sums[size + form];
    }
    return terms;
}
