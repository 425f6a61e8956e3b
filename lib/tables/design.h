/* Turning a table's rows into a design. */
#ifndef MOOSE_TABLES_DESIGN_H
#define MOOSE_TABLES_DESIGN_H

#include "tables/encoding.h"

/* A table's column for one input. */
struct match {
    const moose_column *column; /* NULL if there is none to read */
    uint32_t *places;           /* of its levels; NULL if they are looked up row by row */
    bool blank;                 /* it is of another kind, but all missing */
};

struct matched_table {
    const moose_encoding *encoding;
    moose_missing missing;
    struct table table;
    struct match *matches; /* for each input */
};

moose_status moose__match_table(struct job job, const moose_encoding *encoding,
                                const moose_table *given, struct arena *arena,
                                struct matched_table *matched);

/* What it adds to a row's squared error that its value of one input is of each of these sorts. */
struct penalties {
    double rare, unseen;
    double gap; /* it is filled, and no indicator or class says so */
};

/* Each array has an element a row, and all but x may be NULL. */
struct design {
    double *x; /* column by column. A row that is dropped is NaN throughout */
    double *weights;
    size_t *groups;
    /* Given these for each input, the rows' penalties are added to the other two. */
    const struct penalties *penalties;
    double *novel, *filled;
};

moose_status moose__make_design(struct job job, const struct matched_table *matched,
                                const struct design *design);

#endif
