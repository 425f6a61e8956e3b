/* The layout and names of an encoding's design, and its getters. */
#include "tables/encoding.h"

#include <stdio.h>
#include <string.h>

static const char MISSING_LEVEL[] = "(missing)";

moose_status moose__start_encoding(size_t count, struct arena *owner, moose_encoding **encoding)
{
    moose_encoding *made = *encoding = NEW(owner, moose_encoding);
    TRY(moose__arena_status(owner));
    made->count = count;
    made->inputs = TAKE(&made->arena, struct input, count);
    return moose__arena_status(&made->arena);
}

/* NULL if the arena fails. */
static const char *join(const char *name, const char *link, const char *rest, struct arena *arena)
{
    const size_t lengths[] = {strlen(name), strlen(link), strlen(rest)};
    char *text = TAKE_UNSET(arena, char, lengths[0] + lengths[1] + lengths[2] + 1);
    if (text != NULL) {
        memcpy(text, name, lengths[0] + 1);
        memcpy(text + lengths[0], link, lengths[1] + 1);
        memcpy(text + lengths[0] + lengths[1], rest, lengths[2] + 1);
    }
    return text;
}

static void name_columns(const struct input *input, const char **names, struct arena *arena)
{
    const char *name = input->column.name;
    for (size_t j = 0; j < input->width; j++) {
        const bool indicator = input->has_indicator && j + 1 == input->width;
        const bool rare = input->class_of != NULL && j + input->has_reference >= input->common;
        names[j] =
            indicator || rare ? join(name, " ", rare ? "(rare)" : MISSING_LEVEL, arena) : name;
    }
    for (size_t l = 0; input->class_of != NULL && l <= input->levels.count; l++) {
        const size_t effect = input->class_of[l];
        if (effect < input->classes && effect >= input->has_reference) {
            names[effect - input->has_reference] =
                join(name, l < input->levels.count ? "=" : " ", input->levels.texts[l], arena);
        }
    }
}

moose_status moose__finish_encoding(moose_encoding *encoding)
{
    for (size_t c = 0; c < encoding->count; c++) {
        struct input *input = &encoding->inputs[c];
        input->first = encoding->predictors;
        input->width = input->class_of ? input->classes - input->has_reference
                                       : (size_t)input->varies + input->has_indicator;
        encoding->predictors += input->width;
        encoding->pooled = input->role == MOOSE_ROLE_POOLED ? input : encoding->pooled;
        if (input->levels.texts != NULL) {
            input->levels.texts[input->levels.count] = MISSING_LEVEL;
            input->column.levels = input->levels.texts;
            input->column.level_count = input->levels.count;
        }
    }
    TRY(moose__check_matrix(&(moose_matrix){.cols = encoding->predictors}, "the design"));
    encoding->names = TAKE(&encoding->arena, const char *, encoding->predictors + 1);
    encoding->blocks = TAKE(&encoding->arena, size_t, encoding->predictors);
    TRY(moose__arena_status(&encoding->arena));
    for (size_t c = 0; c < encoding->count; c++) {
        const struct input *input = &encoding->inputs[c];
        name_columns(input, encoding->names + input->first, &encoding->arena);
        for (size_t j = 0; j < input->width; j++) {
            encoding->blocks[input->first + j] = c;
        }
    }
    return moose__arena_status(&encoding->arena);
}

moose_status moose__plain_encoding(const char *const *names, const double *means, size_t count,
                                   struct arena *owner, moose_encoding **encoding)
{
    TRY(moose__start_encoding(count, owner, encoding));
    (*encoding)->missing = MOOSE_MISSING_ERROR;
    for (size_t c = 0; c < count; c++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%u", (unsigned)c);
        const char *name = names ? names[c] : join("x", "", number, &(*encoding)->arena);
        (*encoding)->inputs[c] =
            (struct input){.column = {.name = name, .kind = MOOSE_KIND_NUMBERS},
                           .role = MOOSE_ROLE_USED,
                           .mean = means[c],
                           .varies = true};
    }
    TRY(moose__arena_status(&(*encoding)->arena));
    return moose__finish_encoding(*encoding);
}

void moose_encoding_free(moose_encoding *encoding)
{
    free_handle(encoding);
}

moose_missing moose_encoding_missing(const moose_encoding *encoding)
{
    return encoding ? encoding->missing : 0;
}

size_t moose_encoding_columns(const moose_encoding *encoding)
{
    return encoding ? encoding->count : 0;
}

const moose_column *moose_encoding_column(const moose_encoding *encoding, size_t column)
{
    return column < moose_encoding_columns(encoding) ? &encoding->inputs[column].column : NULL;
}

moose_role moose_encoding_role(const moose_encoding *encoding, size_t column)
{
    return column < moose_encoding_columns(encoding) ? encoding->inputs[column].role : 0;
}

double moose_encoding_fact(const moose_encoding *encoding, size_t column, moose_fact fact)
{
    if (column >= moose_encoding_columns(encoding)) {
        return NAN;
    }
    const struct input *input = &encoding->inputs[column];
    const bool coded = has_levels(input->column.kind);
    switch (fact) {
    case MOOSE_FACT_MISSING:
        return input->missing;
    case MOOSE_FACT_MEAN:
        return !coded && is_read(input) ? input->mean : NAN;
    case MOOSE_FACT_LEVELS:
        return coded ? input->level_count : NAN;
    case MOOSE_FACT_RARE_LEVELS:
        return coded ? input->rare_levels : NAN;
    default:
        return NAN;
    }
}

size_t moose_encoding_predictors(const moose_encoding *encoding)
{
    return encoding ? encoding->predictors : 0;
}

const char *const *moose_encoding_names(const moose_encoding *encoding)
{
    return encoding ? encoding->names : NULL;
}

const size_t *moose_encoding_blocks(const moose_encoding *encoding)
{
    return encoding ? encoding->blocks : NULL;
}
