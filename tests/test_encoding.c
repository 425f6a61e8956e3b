/* From tables to designs. */
#include "base/options.h"
#include "support/draws.h"
#include "support/tables.h"

#include <stdio.h>

static void assert_names(const moose_encoding *encoding, const char *expected)
{
    char joined[256] = "";
    for (const char *const *name = moose_encoding_names(encoding); *name != NULL; name++) {
        const size_t used = strlen(joined);
        (void)snprintf(joined + used, sizeof joined - used, "%s;", *name);
    }
    assert_string_equal(joined, expected);
}

#define SIX_OUTCOMES OUTCOME(1, 2, 4, 8, 16, 32)

TEST(categories_become_dummies_and_gaps_the_weighted_mean_with_an_indicator)
{
    struct encoded e =
        encoded_new(TABLE(6, LETTERS("town", "ba b a"), NUMBERS("age", 1, NAN, 4, 1, NAN, 1),
                          WEIGHTS(1, 1, 3, 1, 1, 1), SIX_OUTCOMES),
                    MOOSE_MISSING_FILL);
    assert_names(e.encoding, "town=b;town (missing);age;age (missing);");
    assert_values(e.x.data, 1e-15, 1, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 1, 2.5, 4, 1, 2.5, 1, 0, 1,
                  0, 0, 1, 0);
    assert_values(e.weights.data, 0, 1, 1, 3, 1, 1, 1);
    assert_memory_equal(moose_encoding_blocks(e.encoding), ((size_t[]){0, 0, 1, 1}),
                        4 * sizeof(size_t));
    assert_close(moose_encoding_fact(e.encoding, 0, MOOSE_FACT_LEVELS), 2, 0);
    assert_close(moose_encoding_fact(e.encoding, 1, MOOSE_FACT_MISSING), 2, 0);
    assert_close(moose_encoding_fact(e.encoding, 1, MOOSE_FACT_MEAN), 2.5, 1e-15);
    assert_nan(moose_encoding_fact(e.encoding, 0, MOOSE_FACT_MEAN));
    assert_string_equal(moose_encoding_column(e.encoding, 0)->levels[1], "b");
    assert_string_equal(moose_encoding_column(e.encoding, 3)->name, "y");
    assert_null(moose_encoding_column(e.encoding, 4));
    encoded_free(&e);
}

TEST(a_later_table_is_matched_by_its_names_and_texts_in_any_run_of_rows)
{
    struct encoded e = encoded_new(
        TABLE(6, LETTERS("town", "aaaabb"), NUMBERS("age", 1, 2, 3, 4, 5, 9), SIX_OUTCOMES),
        MOOSE_MISSING_FILL);
    const moose_column town = {
        "town", MOOSE_KIND_CATEGORIES,       NULL,
        0,      (int32_t[]){0, 2, 1, 3, -1}, (const char *[]){"b", "a", "b", "new"},
        4};
    moose_table later = *TABLE(5, NUMBERS("age", 7, 8, NAN, 1, 2), LETTERS("other", "abcde"), town);
    double x[10];
    assert_ok(moose_encoding_apply(e.encoding, &later, NULL, NULL, NULL, x, 10));
    assert_values(x, 1e-15, 1, 1, 0, 1.0 / 3, 1.0 / 3, 7, 8, 4, 1, 2);
    size_t counts[2][3];
    assert_ok(moose_encoding_count(e.encoding, &later, NULL, counts[0], counts[1], 3));
    assert_memory_equal(counts, ((size_t[]){1, 1, 0, 1, 0, 0}), sizeof counts);
    later.first = 2;
    later.rows = 2;
    assert_ok(moose_encoding_apply(e.encoding, &later, NULL, NULL, NULL, x, 4));
    assert_values(x, 1e-15, 0, 1.0 / 3, 4, 1);
    encoded_free(&e);
}

TEST(ids_constants_and_empty_columns_are_left_out_and_cost_no_rows)
{
    struct encoded e =
        encoded_new(TABLE(6, LETTERS("id", "abc ee"), NUMBERS("one", 1, 1, 1, 1, 1, 1),
                          LETTERS("same", "aaaaaa"), NUMBERS("none", NAN, NAN, NAN, NAN, NAN, NAN),
                          NUMBERS("x", 1, NAN, 3, 4, 5, 6), OUTCOME(1, 2, 3, 4, 5, 6)),
                    MOOSE_MISSING_DROP);
    const moose_role roles[] = {MOOSE_ROLE_ID, MOOSE_ROLE_CONSTANT, MOOSE_ROLE_CONSTANT,
                                MOOSE_ROLE_EMPTY, MOOSE_ROLE_USED};
    for (size_t j = 0; j < COUNT(roles); j++) {
        assert_int_equal(moose_encoding_role(e.encoding, j), roles[j]);
    }
    assert_values(e.x.data, 0, 1, NAN, 3, 4, 5, 6);
    assert_values(e.weights.data, 0, 1, 0, 1, 1, 1, 1);
    assert_ok(moose_encoding_apply(e.encoding, TABLE(1, NUMBERS("x", 2)), NULL, NULL, NULL,
                                   &(double){0}, 1));
    encoded_free(&e);
}

TEST(rows_without_an_outcome_or_a_weight_teach_nothing)
{
    struct encoded e = encoded_new(
        TABLE(8, LETTERS("town", "aabbcccc"), NUMBERS("x", 1, 2, 3, 6, 9, 9, INFINITY, NAN),
              WEIGHTS(1, 1, 1, 1, 1, NAN, 0, 0), OUTCOME(1, 2, 3, 4, NAN, 6, 7, INFINITY)),
        MOOSE_MISSING_FILL);
    assert_names(e.encoding, "town=b;x;");
    assert_close(moose_encoding_fact(e.encoding, 1, MOOSE_FACT_MEAN), 3, 1e-15);
    assert_values(e.weights.data, 0, 1, 1, 1, 1, 0, 0, 0, 0);
    encoded_free(&e);
}

TEST(without_an_intercept_the_design_spans_one_constant)
{
    const moose_column columns[] = {LETTERS("u", "aabb"), LETTERS("v", "abab"),
                                    NUMBERS("one", 2, 2, 2, 2)};
    const char *const expected[] = {"u=a;u=b;v=b;", "u=b;v=b;one;"};
    for (size_t i = 0; i < 2; i++) {
        moose_encoding *encoding = NULL;
        assert_ok(moose_encoding_new(&(moose_table){columns, 2 + i, 0, 4}, MOOSE_MISSING_ERROR,
                                     true, &(moose_options){.intercept = false}, &encoding));
        assert_names(encoding, expected[i]);
        moose_encoding_free(encoding);
    }
}

TEST(a_lone_level_or_gap_leaves_press_a_number)
{
    const char *const towns[] = {"aaaabbbc", "aaaabbb ", "aaaaaaab", "aaabbbcd"};
    for (size_t t = 0; t < COUNT(towns); t++) {
        const moose_table *table =
            TABLE(8, LETTERS("town", towns[t]), NUMBERS("x", 1, NAN, 2, 7, 1, 8, 2, 8),
                  OUTCOME(3, 1, 4, 1, 5, 9, 2, 6));
        moose_fit *fit = table_fit(table);
        assert_true(moose_fit_press(fit) > moose_fit_rss(fit));
        double predictions[8];
        assert_ok(
            moose_model_predict_table(moose_fit_model(fit), table, NULL, NULL, predictions, 8));
        assert_all_close(predictions, moose_fit_fitted(fit), 8, 1e-13);
        moose_fit_free(fit);
    }
}

enum {
    ROWS = 3000,
    LEVELS = 900
};

/* Two categories of skewed frequencies. */
struct crowd {
    char texts[LEVELS][8];
    const char *levels[LEVELS];
    int32_t codes[2][ROWS];
    double y[ROWS];
    moose_column columns[3];
};

static void fill_crowd(struct crowd *crowd, bool reversed)
{
    uint64_t seed = 5;
    for (size_t l = 0; l < LEVELS; l++) {
        (void)snprintf(crowd->texts[l], sizeof crowd->texts[l], "%u", (unsigned)l);
        crowd->levels[reversed ? LEVELS - 1 - l : l] = crowd->texts[l];
    }
    for (size_t i = 0; i < ROWS; i++) {
        const size_t row = reversed ? ROWS - 1 - i : i;
        for (size_t c = 0; c < 2; c++) {
            const int32_t code = (int32_t)(pow(draw_uniform(&seed), 1.5) * (c ? LEVELS : 800));
            crowd->codes[c][row] = reversed ? LEVELS - 1 - code : code;
        }
        crowd->y[row] = draw_normal(&seed);
    }
    for (size_t c = 0; c < 2; c++) {
        crowd->columns[c] = (moose_column){c ? "many" : "fewer", MOOSE_KIND_CATEGORIES, NULL,  0,
                                           crowd->codes[c],      crowd->levels,         LEVELS};
    }
    crowd->columns[2] = column_of("y", MOOSE_KIND_OUTCOME, crowd->y);
}

TEST(the_largest_category_is_pooled_and_another_capped_whatever_the_order)
{
    static struct crowd crowds[2];
    struct encoded e[2];
    for (size_t i = 0; i < 2; i++) {
        fill_crowd(&crowds[i], i);
        e[i] = encoded_new(&(moose_table){crowds[i].columns, 3, 0, ROWS}, MOOSE_MISSING_ERROR);
        assert_int_equal(moose_encoding_role(e[i].encoding, 1), MOOSE_ROLE_POOLED);
        assert_int_equal(e[i].x.cols, 500);
        assert_string_equal(moose_encoding_names(e[i].encoding)[499], "fewer (rare)");
    }
    assert_close(moose_encoding_fact(e[0].encoding, 0, MOOSE_FACT_LEVELS) -
                     moose_encoding_fact(e[0].encoding, 0, MOOSE_FACT_RARE_LEVELS),
                 500, 0);
    const moose_column *pooled = moose_encoding_column(e[0].encoding, 1);
    for (size_t l = 1; l < pooled->level_count; l++) {
        assert_true(strcmp(pooled->levels[l - 1], pooled->levels[l]) < 0);
    }
    size_t differences = 0;
    for (size_t i = 0; i < ROWS; i++) {
        assert_string_equal(pooled->levels[e[0].groups[i]],
                            crowds[0].levels[crowds[0].codes[1][i]]);
        differences += e[0].groups[i] != e[1].groups[ROWS - 1 - i];
        for (size_t j = 0; j < 500; j++) {
            differences += e[0].x.data[j * ROWS + i] != e[1].x.data[j * ROWS + ROWS - 1 - i];
        }
    }
    assert_int_equal(differences, 0);
    assert_fails(moose_fit_new(&e[0].x, &e[0].y, NULL, e[0].options, &(moose_fit *){0}),
                 MOOSE_ERROR_ARGUMENT, "pools column 'many'");
    encoded_free(&e[0]);
    encoded_free(&e[1]);
}

static moose_status learn(const moose_table *table, moose_missing missing)
{
    moose_encoding *encoding = NULL;
    const moose_status status = moose_encoding_new(table, missing, true, NULL, &encoding);
    moose_encoding_free(encoding);
    return status;
}

TEST(bad_training_tables_are_refused_with_their_cause)
{
    const moose_missing fill = MOOSE_MISSING_FILL;
    assert_fails(learn(NULL, fill), MOOSE_ERROR_ARGUMENT, "table is NULL");
    assert_fails(learn(TABLE(1, NUMBERS("x", 1)), 0), MOOSE_ERROR_ARGUMENT, "not a rule");
    assert_fails(learn(TABLE(0, NUMBERS("x", 1)), fill), MOOSE_ERROR_SHAPE, "no rows");
    assert_fails(learn(TABLE(1, NUMBERS(NULL, 1)), fill), MOOSE_ERROR_ARGUMENT, "no name");
    assert_fails(learn(TABLE(1, column_of("x", 0, NULL)), fill), MOOSE_ERROR_ARGUMENT,
                 "not a kind");
    assert_fails(learn(TABLE(1, column_of("x", MOOSE_KIND_GROUPS, NULL)), fill),
                 MOOSE_ERROR_ARGUMENT, "NULL for its codes");
    assert_fails(learn(TABLE(1, NUMBERS("x", 1), LETTERS("x", "a")), fill), MOOSE_ERROR_ARGUMENT,
                 "two columns are named 'x'");
    assert_fails(learn(TABLE(1, OUTCOME(1), OUTCOME(2)), fill), MOOSE_ERROR_ARGUMENT,
                 "two columns of outcomes");
    assert_fails(learn(TABLE(2, NUMBERS("x", 1, INFINITY)), fill), MOOSE_ERROR_VALUE,
                 "row 1 of column 'x' is infinite");
    assert_fails(learn(TABLE(2, WEIGHTS(1, -1)), fill), MOOSE_ERROR_VALUE, "'w' is negative");
    assert_fails(learn(TABLE(3, LETTERS("c", "aa ")), MOOSE_MISSING_ERROR), MOOSE_ERROR_VALUE,
                 "row 2 of column 'c' is missing");
    assert_fails(learn(TABLE(2, NUMBERS("x", 1, NAN), OUTCOME(NAN, 1)), MOOSE_MISSING_ERROR),
                 MOOSE_ERROR_VALUE, "'y' is missing");
    assert_fails(learn(TABLE(2, NUMBERS("u", 1, NAN), NUMBERS("v", NAN, 1)), MOOSE_MISSING_DROP),
                 MOOSE_ERROR_SHAPE, "every row");
    moose_column town = LETTERS("town", "aa");
    town.level_count = 3;
    assert_fails(learn(TABLE(2, town), fill), MOOSE_ERROR_VALUE, "the code 10 in row 0");
    town.level_count = (1 << 24) + 1;
    assert_fails(learn(TABLE(2, town), fill), MOOSE_ERROR_LIMIT, "the limit is 16777216");
    assert_fails(learn(&(moose_table){&town, 20001, 0, 1}, fill), MOOSE_ERROR_LIMIT,
                 "20001 columns");
    assert_fails(learn(&(moose_table){&town, 1, SIZE_MAX, 2}, fill), MOOSE_ERROR_LIMIT, "rows");
}

TEST(a_later_table_must_have_the_columns_and_their_kinds)
{
    struct encoded e = encoded_new(
        TABLE(6, column_of("t", MOOSE_KIND_DATES, VALUES(1, 2, 3, 4, 5, 6)), SIX_OUTCOMES),
        MOOSE_MISSING_ERROR);
    double x = 0;
    assert_fails(
        moose_encoding_apply(e.encoding, TABLE(1, NUMBERS("u", 1)), NULL, NULL, NULL, &x, 1),
        MOOSE_ERROR_MISMATCH, "lacks the training column 't'");
    assert_fails(
        moose_encoding_apply(e.encoding, TABLE(1, NUMBERS("t", 1)), NULL, NULL, NULL, &x, 1),
        MOOSE_ERROR_MISMATCH, "holds numbers, but held dates");
    assert_fails(
        moose_encoding_apply(e.encoding, TABLE(1, LETTERS("t", " ")), NULL, NULL, NULL, &x, 1),
        MOOSE_ERROR_VALUE, "is missing");
    assert_fails(moose_options_set_missing(e.options, 4), MOOSE_ERROR_ARGUMENT, "not a rule");
    assert_ok(moose_options_set_missing(e.options, MOOSE_MISSING_FILL));
    assert_ok(moose_encoding_apply(e.encoding, TABLE(1, LETTERS("t", " ")), e.options, NULL, NULL,
                                   &x, 1));
    assert_close(x, 3.5, 1e-15);
    moose_fit *fit = NULL;
    assert_fails(moose_fit_new(MATRIX(2, 1, 2), VECTOR(1), NULL, e.options, &fit),
                 MOOSE_ERROR_SHAPE, "makes 1 columns but x has 2");
    assert_ok(moose_options_set_encoding(e.options, NULL));
    assert_ok(moose_fit_new(MATRIX(2, 1, 2), VECTOR(1), NULL, e.options, &fit));
    moose_fit_free(fit);
    encoded_free(&e);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(categories_become_dummies_and_gaps_the_weighted_mean_with_an_indicator),
        cmocka_unit_test(a_later_table_is_matched_by_its_names_and_texts_in_any_run_of_rows),
        cmocka_unit_test(ids_constants_and_empty_columns_are_left_out_and_cost_no_rows),
        cmocka_unit_test(rows_without_an_outcome_or_a_weight_teach_nothing),
        cmocka_unit_test(without_an_intercept_the_design_spans_one_constant),
        cmocka_unit_test(a_lone_level_or_gap_leaves_press_a_number),
        cmocka_unit_test(the_largest_category_is_pooled_and_another_capped_whatever_the_order),
        cmocka_unit_test(bad_training_tables_are_refused_with_their_cause),
        cmocka_unit_test(a_later_table_must_have_the_columns_and_their_kinds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
