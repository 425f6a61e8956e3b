/* The saved fields that every kind of fit shares (docs/format.md). */
#ifndef MOOSE_ASSESSMENT_SAVING_H
#define MOOSE_ASSESSMENT_SAVING_H

#include "assessment/summary.h"
#include "base/archive.h"

/* Column by column: down to the diagonal, or whole. */
void moose__transfer_triangle(struct archive *archive, const struct panel *triangle);
void moose__transfer_columns(struct archive *archive, const struct panel *panel);

/* Its own section. */
void moose__transfer_summary(struct archive *archive, struct summary *summary);
void moose__transfer_results(struct archive *archive, const struct row_results *results,
                             size_t rows);

/* Reads the summary of format 1. Returns the weight that the rows share, or NaN. */
double moose__read_first_summary(struct archive *archive, struct summary *summary);

#endif
