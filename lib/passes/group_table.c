#include "passes/group_table.h"

#include <string.h>

enum {
    /* With this many rows a group in each block, merging its table costs little. */
    BLOCK_ROWS_PER_GROUP = 16,
    /* Beyond this, copies of a table would crowd each other out of the cache. */
    MOST_COPIED_DOUBLES = 1 << 19,
    CLEARED_DOUBLES = 1 << 20, /* between reports: fresh memory is slow to touch */
    VISIT_ROWS = 128
};

/* A block reports no progress, so it must end well within half a second. */
static const double MOST_BLOCK_PRODUCTS = 1e9;

struct group_table moose__take_table(struct arena *arena, size_t count, size_t cols, size_t rows)
{
    struct group_table table = {NULL, count, cols, padded(cols), false};
    const size_t doubles = saturating_product(count + ROW_GROUP, table.stride + 1);
    const double block = BLOCK_ROWS_PER_GROUP * (double)count;
    table.in_place = doubles > MOST_COPIED_DOUBLES || block > (double)rows / 2 ||
                     block * (double)cols * (double)cols > MOST_BLOCK_PRODUCTS;
    table.data = TAKE_UNSET(arena, double, doubles);
    return table;
}

moose_status moose__clear_table(struct job job, const struct group_table *table)
{
    const size_t doubles = table_doubles(table);
    for (size_t done = 0; done < doubles; done += CLEARED_DOUBLES) {
        memset(table->data + done, 0, min_size(CLEARED_DOUBLES, doubles - done) * sizeof(double));
        TRY(moose__report(job, 0));
    }
    return MOOSE_OK;
}

moose_status moose__scatter_sweep(struct job job, struct sweep *sweep,
                                  const struct group_table *table)
{
    moose_options room;
    TRY(moose__clear_table(job, table));
    if (table->in_place) {
        return moose__sweep(on_one_thread(job, &room), sweep);
    }
    sweep->sums_bytes += table_doubles(table) * sizeof(double);
    sweep->least_block = BLOCK_ROWS_PER_GROUP * table->count;
    return moose__sweep(job, sweep);
}

void moose__index_rows(const struct group_table *table, const uint32_t *codes,
                       const struct reader *reader, size_t *index)
{
    const struct group_table own = *table;
    const struct sample sample = reader->sample;
    const size_t first = reader->first;
    const size_t rows = reader->values.rows;
    for (size_t i = 0; i < rows; i++) {
        index[i] = codes[sample_row(&sample, first + i)];
        __builtin_prefetch(table_row(&own, index[i]));
        __builtin_prefetch(table_row(&own, index[i] + 1) - 1);
    }
    for (size_t i = rows; i < padded(rows); i++) {
        index[i] = own.count;
    }
}

struct visiting {
    const struct group_table *table;
    struct table_visit visit;
};

static moose_status visit_block(void *context, const struct block *block)
{
    const struct visiting *visiting = context;
    const struct group_table *table = visiting->table;
    const size_t height = min_size(table->count, VISIT_ROWS);
    struct panel all = panel_over(block->scratch, height, table->cols + 2);
    for (size_t done = 0; done < block->count; done += height) {
        all.rows = min_size(height, block->count - done);
        const struct panel rows = columns(&all, 0, table->cols);
        const struct panel spare = columns(&all, table->cols, 2);
        load_table_rows(table, NULL, block->first + done, &rows);
        visiting->visit.visit(visiting->visit.context, block->first + done, &rows, &spare,
                              block->sums);
    }
    return MOOSE_OK;
}

static void merge_block(void *context, const void *sums)
{
    const struct table_visit *visit = &((const struct visiting *)context)->visit;
    moose__add_array(sums, visit->sum_doubles, visit->sums);
}

moose_status moose__visit_table(struct job job, const struct group_table *table,
                                struct table_visit visit)
{
    const double cols = (double)table->cols;
    const size_t height = min_size(table->count, VISIT_ROWS);
    const struct task task = {
        .count = table->count,
        .block_size = (size_t)VISIT_ROWS * (table->cols < VISIT_ROWS ? 8 : 1),
        .nanoseconds = moose__is_wide(table->cols) ? 0 : 2 + cols * (0.3 + 0.024 * cols),
        .scratch_bytes = panel_doubles(height, table->cols + 2) * sizeof(double),
        .sums_bytes = visit.sum_doubles * sizeof(double),
        .context = &(struct visiting){table, visit},
        .work = visit_block,
        .merge = visit.sums ? merge_block : NULL};
    return moose__run(job, &task);
}

struct moving {
    const struct group_table *table;
    const struct panel *triangle;
    const double *border;
};

static void move_rows(const void *context, size_t first, const struct panel *rows,
                      const struct panel *spare, double *sums)
{
    (void)spare;
    (void)sums;
    const struct moving *moving = context;
    moose__apply_bordered(rows, moving->triangle, moving->border);
    moose__transpose(rows, PANEL(table_row(moving->table, first), rows->cols, rows->rows,
                                 moving->table->stride));
}

moose_status moose__move_table(struct job job, const struct group_table *table,
                               const struct panel *triangle, const double *border)
{
    const struct moving moving = {table, triangle, border};
    return moose__visit_table(job, table, (struct table_visit){move_rows, &moving, NULL, 0});
}

static void add_products(const void *context, size_t first, const struct panel *rows,
                         const struct panel *spare, double *sums)
{
    (void)context;
    (void)first;
    const struct panel gram = panel_over(sums, rows->cols, rows->cols);
    for (size_t i = 0; i < padded(rows->rows); i++) {
        spare->data[i] = 1;
    }
    moose__kernels()->add_dots(rows, spare->data, column(&gram, gram.cols));
    moose__add_gram(rows, &gram);
}

moose_status moose__add_table_gram(struct job job, const struct group_table *table,
                                   const struct panel *sums)
{
    const size_t doubles = panel_doubles(table->cols, table->cols + 1);
    return moose__visit_table(job, table,
                              (struct table_visit){add_products, NULL, sums->data, doubles});
}
