/* A table as test rows, with what a fit could not learn about them (docs/tables.md). */
#ifndef MOOSE_ASSESSMENT_TABLE_ROWS_H
#define MOOSE_ASSESSMENT_TABLE_ROWS_H

#include "assessment/estimator.h"
#include "tables/design.h"

/* It points into itself, so it cannot be copied. */
struct table_rows {
    struct matched_table matched;
    struct penalties *penalties; /* for each input, in y's frame */
    struct design design;
    moose_matrix x;
    moose_vector weights;
    struct sample sample;
    struct unknowns unknowns;
};

/* Matches the columns, and gives each input the penalties of a column of unknown effect. The caller
 * may then change those, and take columns out of the table. */
moose_status moose__start_table_rows(struct job job, const moose_encoding *encoding,
                                     const moose_table *table, const struct summary *summary,
                                     struct arena *arena, struct table_rows *rows);

/* Makes the design and the sample. */
moose_status moose__read_table_rows(struct job job, const struct summary *summary,
                                    struct arena *arena, struct table_rows *rows);

#endif
