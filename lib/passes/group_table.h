/* A row of sums for each group, which a sweep fills and later sweeps look up.
 *
 * While a table is small, each block of rows fills a copy, and the copies merge in order. A large
 * one is filled in place, on one thread. The choice depends on the data's shape alone, so results
 * have the same bits for any number of threads. */
#ifndef MOOSE_PASSES_GROUP_TABLE_H
#define MOOSE_PASSES_GROUP_TABLE_H

#include "kernels/kernels.h"
#include "passes/sweep.h"

/* After the groups' rows comes one for the rows of data that belong to none. */
struct group_table {
    double *data; /* row-major, and then a weight for each row */
    size_t count, cols, stride;
    bool in_place;
};

/* Not yet cleared, for a sweep of so many `rows`. The caller checks the arena. */
struct group_table moose__take_table(struct arena *arena, size_t count, size_t cols, size_t rows);

moose_status moose__clear_table(struct job job, const struct group_table *table);

static inline size_t table_doubles(const struct group_table *table)
{
    return (table->count + 1) * table->stride + padded(table->count + 1);
}

static inline double *table_row(const struct group_table *table, size_t g)
{
    return table->data + g * table->stride;
}

static inline double *table_weights(const struct group_table *table)
{
    return table_row(table, table->count + 1);
}

/* Clears the table, and makes a sweep in which each block's sums go on, after sweep->sums_bytes,
 * with its table. */
moose_status moose__scatter_sweep(struct job job, struct sweep *sweep,
                                  const struct group_table *table);

/* What such a block fills, given where its own sums end. */
static inline struct group_table block_table(const struct group_table *table, const double *end)
{
    struct group_table own = *table;
    own.data = table->in_place ? table->data : (double *)end;
    return own;
}

/* Fills a padded index with the codes of the reader's rows, and starts to fetch their sums. */
void moose__index_rows(const struct group_table *table, const uint32_t *codes,
                       const struct reader *reader, size_t *index);

static inline void scatter_rows(const struct panel *a, const size_t *index,
                                const struct group_table *table)
{
    moose__kernels()->scatter(a, &(struct scatter){table->data, table->stride, index, NULL});
}

/* Fills out's rows from the table's leading columns: by an index, or else in order from `first`. */
static inline void load_table_rows(const struct group_table *table, const size_t *index,
                                   size_t first, const struct panel *out)
{
    const moose_matrix matrix = {table->data, table->count + 1, out->cols, (ptrdiff_t)table->stride,
                                 1};
    moose__kernels()->load(&(struct source){matrix, index, first, NULL, NULL}, out);
}

/* Does the groups from `first`, whose rows are a copy. `spare` is two columns. */
typedef void (*table_visitor)(const void *context, size_t first, const struct panel *rows,
                              const struct panel *spare, double *sums);

struct table_visit {
    table_visitor visit;
    const void *context;
    double *sums; /* added to; may be NULL */
    size_t sum_doubles;
};

moose_status moose__visit_table(struct job job, const struct group_table *table,
                                struct table_visit visit);

/* Applies moose__apply_bordered to the groups' rows. */
moose_status moose__move_table(struct job job, const struct group_table *table,
                               const struct panel *triangle, const double *border);

/* `sums` has a column more than the table. Adds the products of the groups' rows to the upper
 * triangle of the others, and the rows themselves to that one. */
moose_status moose__add_table_gram(struct job job, const struct group_table *table,
                                   const struct panel *sums);

#endif
