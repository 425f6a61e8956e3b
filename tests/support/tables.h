/* Brief ways to write tables, and to fit them. */
#ifndef MOOSE_TESTS_TABLES_H
#define MOOSE_TESTS_TABLES_H

#include "support/shorthand.h"

/* A category whose levels are single letters, written as one string. A space is missing. */
struct letters {
    int32_t codes[1024];
};

moose_column letters_column(const char *name, const char *letters, struct letters *room);

static inline moose_column column_of(const char *name, moose_kind kind, const double *numbers)
{
    return (moose_column){name, kind, .numbers = numbers, .stride = 1};
}

#define LETTERS(name, text) letters_column(name, text, &(struct letters){{0}})
#define NUMBERS(name, ...) column_of(name, MOOSE_KIND_NUMBERS, VALUES(__VA_ARGS__))
#define OUTCOME(...) column_of("y", MOOSE_KIND_OUTCOME, VALUES(__VA_ARGS__))
#define WEIGHTS(...) column_of("w", MOOSE_KIND_WEIGHTS, VALUES(__VA_ARGS__))
#define COLUMNS(...) ((const moose_column[]){__VA_ARGS__})
#define TABLE(rows, ...)                                                                           \
    (&(const moose_table){COLUMNS(__VA_ARGS__), COUNT(COLUMNS(__VA_ARGS__)), 0, rows})

/* A training table, ready for any fit. Its outcome must be its last column. */
struct encoded {
    moose_encoding *encoding;
    moose_options *options; /* with the encoding, and the adaptive estimator */
    moose_matrix x;
    moose_vector y, weights;
    size_t *groups;
};

struct encoded encoded_new(const moose_table *table, moose_missing missing);
void encoded_free(struct encoded *encoded);

/* With groups if a column is pooled, and with gaps filled. */
moose_fit *table_fit(const moose_table *table);

moose_projection *table_projection(const moose_model *model, const moose_table *table,
                                   moose_estimator estimator);

#endif
