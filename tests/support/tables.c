#include "support/tables.h"

#include "support/draws.h"

moose_column letters_column(const char *name, const char *letters, struct letters *room)
{
    /* Out of order, so that nothing can rely on that. */
    static const char *const levels[] = {"z", "y", "x", "h", "g", "f", "e", "d", "c", "b", "a"};
    for (size_t i = 0; letters[i] != '\0'; i++) {
        room->codes[i] = -1;
        for (size_t l = 0; l < COUNT(levels); l++) {
            room->codes[i] = levels[l][0] == letters[i] ? (int32_t)l : room->codes[i];
        }
    }
    return (moose_column){name, MOOSE_KIND_CATEGORIES, NULL, 0, room->codes, levels, COUNT(levels)};
}

struct encoded encoded_new(const moose_table *table, moose_missing missing)
{
    const size_t n = table->rows;
    struct encoded e = {.y = {table->columns[table->cols - 1].numbers, n, 1}};
    assert_ok(moose_encoding_new(table, missing, true, NULL, &e.encoding));
    assert_ok(moose_options_new(&e.options));
    assert_ok(moose_options_set_encoding(e.options, e.encoding));
    assert_ok(moose_options_set_adaptive(e.options, true));
    const size_t p = moose_encoding_predictors(e.encoding);
    double *x = doubles(n * (p + 1));
    e.x = (moose_matrix){x, n, p, 1, (ptrdiff_t)n};
    e.weights = (moose_vector){x + n * p, n, 1};
    e.groups = (size_t *)doubles(n);
    assert_ok(moose_encoding_apply(e.encoding, table, NULL, x + n * p, e.groups, x, n * p));
    return e;
}

void encoded_free(struct encoded *encoded)
{
    free(encoded->groups);
    free((double *)encoded->x.data);
    moose_options_free(encoded->options);
    moose_encoding_free(encoded->encoding);
}

moose_fit *table_fit(const moose_table *table)
{
    struct encoded e = encoded_new(table, MOOSE_MISSING_FILL);
    bool pooled = false;
    for (size_t j = 0; j < table->cols; j++) {
        pooled |= moose_encoding_role(e.encoding, j) == MOOSE_ROLE_POOLED;
    }
    moose_fit *fit = NULL;
    assert_ok(pooled ? moose_fit_new_grouped(&e.x, &e.y, &e.weights, e.groups, table->rows,
                                             MOOSE_EFFECTS_POOLED, e.options, &fit)
                     : moose_fit_new(&e.x, &e.y, &e.weights, e.options, &fit));
    encoded_free(&e);
    return fit;
}

moose_projection *table_projection(const moose_model *model, const moose_table *table,
                                   moose_estimator estimator)
{
    moose_projection *projection = NULL;
    assert_ok(moose_model_project_table(model, table, NULL, estimator, NULL, &projection));
    return projection;
}
