#include "assessment/table_rows.h"

/* With nothing else to go by, a column matters as much as each of the others would, if they and the
 * noise had equal shares of y's variance. */
static double typical_effect(const moose_encoding *encoding, const struct summary *summary)
{
    double shares = 1;
    for (size_t c = 0; c < encoding->count; c++) {
        shares += encoding->inputs[c].width > 0 || encoding->inputs[c].role == MOOSE_ROLE_POOLED;
    }
    return fmax(framed_square(summary, summary->tss) / summary->total_weight / shares, ONLY_MARKED);
}

moose_status moose__start_table_rows(struct job job, const moose_encoding *encoding,
                                     const moose_table *table, const struct summary *summary,
                                     struct arena *arena, struct table_rows *rows)
{
    *rows = (struct table_rows){.penalties = TAKE(arena, struct penalties, encoding->count)};
    TRY(moose__match_table(job, encoding, table, arena, &rows->matched));
    rows->matched.table.outcome = NULL;
    const double typical = rows->unknowns.typical = typical_effect(encoding, summary);
    for (size_t c = 0; c < encoding->count; c++) {
        const struct input *input = &encoding->inputs[c];
        rows->penalties[c] =
            (struct penalties){0, has_rare_class(input) ? ONLY_MARKED : typical, typical};
    }
    return table->rows > 0 ? MOOSE_OK : FAIL(MOOSE_ERROR_SHAPE, "the table has no rows");
}

moose_status moose__read_table_rows(struct job job, const struct summary *summary,
                                    struct arena *arena, struct table_rows *rows)
{
    const moose_encoding *encoding = rows->matched.encoding;
    const size_t count = rows->matched.table.rows;
    const struct design design = rows->design = (struct design){
        .x = TAKE_UNSET(arena, double, saturating_product(count, encoding->predictors)),
        .weights = TAKE_UNSET(arena, double, count),
        .groups = encoding->pooled ? TAKE_UNSET(arena, size_t, count) : NULL,
        .penalties = rows->penalties,
        .novel = TAKE(arena, double, count),
        .filled = TAKE(arena, double, count)};
    TRY(moose__arena_status(arena));
    TRY(moose__make_design(job, &rows->matched, &design));
    const double usual = mean_weight(summary);
    for (size_t i = 0; rows->matched.table.weights == NULL && i < count; i++) {
        design.weights[i] *= usual;
    }
    rows->x = (moose_matrix){design.x, count, encoding->predictors, 1, (ptrdiff_t)count};
    rows->weights = (moose_vector){design.weights, count, 1};
    rows->unknowns.novel = design.novel;
    rows->unknowns.filled = design.filled;
    return moose__test_sample(&rows->x, &rows->weights, encoding->predictors, &rows->sample);
}
