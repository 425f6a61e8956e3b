#include "assessment/saving.h"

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
