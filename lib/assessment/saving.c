#include "assessment/saving.h"

#include "assessment/projection.h"

void moose__transfer_triangle(struct archive *archive, const struct panel *triangle)
{
    for (size_t j = 0; j < triangle->cols; j++) {
        moose__transfer_doubles(archive, column(triangle, j), j + 1);
    }
}

void moose__transfer_columns(struct archive *archive, const struct panel *panel)
{
    for (size_t j = 0; j < panel->cols; j++) {
        moose__transfer_doubles(archive, column(panel, j), panel->rows);
    }
}

void moose__transfer_summary(struct archive *archive, struct summary *s)
{
    moose__section(archive, "SUMMARY");
    TRANSFER_INTEGER(archive, s->flags, UINT32_MAX);
    TRANSFER_INTEGER(archive, s->about_mean, 1);
    TRANSFER_INTEGER(archive, s->regression, 1);
    TRANSFER(archive, &s->unit, &s->count, &s->total_weight, &s->log_weights, &s->mean, &s->tss,
             &s->rss, &s->press, &s->partial_rows, &s->partial_loo_mse, &s->variance, &s->trace,
             &s->variance_df, &s->satterthwaite_df, &s->residual_df, &s->noise, &s->seen_noise,
             &s->estimation, &s->dispersion, &s->max_leverage);
    check_count(archive, s->count);
    check_count(archive, s->partial_rows);
}

void moose__transfer_results(struct archive *archive, const struct row_results *results,
                             size_t rows)
{
    moose__transfer_doubles(archive, results->fitted, rows);
    moose__transfer_doubles(archive, results->residuals, rows);
    moose__transfer_doubles(archive, results->leverage, rows);
    moose__transfer_doubles(archive, results->loo_residuals, rows);
}

double moose__read_first_summary(struct archive *archive, struct summary *s)
{
    double common_weight = 0;
    double unused = 0;
    TRANSFER_INTEGER(archive, s->flags, UINT32_MAX);
    TRANSFER(archive, &s->count, &s->total_weight, &common_weight, &s->log_weights, &s->mean,
             &s->tss, &s->rss, &s->press, &s->variance, &s->trace, &s->variance_df,
             &s->satterthwaite_df, &s->residual_df, &s->noise, &s->seen_noise, &s->estimation,
             &s->dispersion, &unused, &s->max_leverage);
    check_count(archive, s->count);
    s->partial_rows = isnan(s->press) ? 0 : s->count;
    s->partial_loo_mse = s->press / s->total_weight;
    return common_weight;
}

/* Projections */

static void transfer_totals(struct archive *archive, struct projection_totals *t)
{
    TRANSFER(archive, &t->count, &t->total_weight, &t->noise, &t->estimation, &t->signal, &t->total,
             &t->leverage, &t->squares, &t->negative, &t->inestimable, &t->extrapolated,
             &t->uncounted);
    check_count(archive, t->count);
    check_count(archive, t->negative);
    check_count(archive, t->inestimable);
    check_count(archive, t->extrapolated);
}

/* Format 1 counted the rows that are not estimable, and its total needed equal weights. */
static void read_first_totals(struct archive *archive, moose_projection *projection)
{
    struct projection_totals *totals = projection->totals;
    const double common_weight = moose__read_first_summary(archive, &projection->summary);
    double weights[8];
    moose__transfer_doubles(archive, weights, 8);
    transfer_totals(archive, totals);
    moose__transfer_doubles(archive, (double[4]){0}, 4);
    if (weights[0] != common_weight || weights[1] != common_weight) {
        totals->total = totals->noise + fmax(0, totals->signal - totals->estimation);
    }
    totals->total_weight *= 1 - totals->inestimable / totals->count;
    totals->count -= totals->inestimable;
    totals->gap = NAN;
    check_count(archive, totals->count);
}

static void transfer_projection(struct archive *archive, moose_projection *projection)
{
    if (archive->version == 1) {
        read_first_totals(archive, projection);
    } else {
        moose__transfer_summary(archive, &projection->summary);
        moose__section(archive, "TOTALS");
        transfer_totals(archive, projection->totals);
        TRANSFER(archive, &projection->totals->gap);
    }
    moose__transfer_doubles(archive, projection->z_sum, projection->size);
    moose__transfer_doubles(archive, projection->z_image, projection->size);
}

static void transfer_shape(struct archive *archive, moose_projection *projection)
{
    moose__section(archive, "SHAPE");
    TRANSFER_INTEGER(archive, projection->size, MAX_COLUMNS + 1);
    TRANSFER_INTEGER(archive, projection->estimator, MOOSE_ESTIMATOR_SHRUNK);
    archive->invalid |= projection->estimator < MOOSE_ESTIMATOR_ROHLFS;
}

static moose_status write_projection(struct archive *archive, void *projection)
{
    transfer_shape(archive, projection);
    transfer_projection(archive, projection);
    return MOOSE_OK;
}

static moose_status read_projection(struct archive *archive, struct arena *owner, void **handle)
{
    moose_projection shape = {0};
    moose_projection *made = NULL;
    transfer_shape(archive, &shape);
    TRY(moose__expect_words(archive, 2 * shape.size));
    TRY(moose__projection_new(&shape.summary, shape.estimator, shape.size, 0, owner, &made));
    transfer_projection(archive, made);
    *handle = made;
    return MOOSE_OK;
}

static const struct format PROJECTION = {ARCHIVE_PROJECTION, write_projection, read_projection};

moose_status moose_projection_save(const moose_projection *projection, void *buffer,
                                   size_t capacity, size_t *size)
{
    REQUIRE(projection);
    return moose__save(&PROJECTION, projection, buffer, capacity, size);
}

moose_status moose_projection_load(const void *buffer, size_t size, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    return moose__load(&PROJECTION, buffer, size, projection);
}
