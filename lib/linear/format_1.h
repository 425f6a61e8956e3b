/* Reading the parts of format 1 that differ from today's (docs/format.md). Its basis had y as a
 * column, which without an intercept came before the constant. */
#ifndef MOOSE_LINEAR_FORMAT_1_H
#define MOOSE_LINEAR_FORMAT_1_H

#include "base/archive.h"
#include "linear/residual_pass.h"

/* Reads a value for each column, and keeps the first `count` in today's order. */
void moose__read_first_column(struct archive *archive, const struct layout *layout, double *values,
                              size_t count);
/* The same for a triangle, whose column for y goes in `last` unless that is NULL. */
void moose__read_first_triangle(struct archive *archive, const struct layout *layout,
                                const struct panel *triangle, double *last);

moose_status moose__read_first_model(struct archive *archive, moose_model *model);
void moose__read_first_residual_sums(struct archive *archive, const moose_model *model,
                                     const struct residual_sums *sums);

#endif
