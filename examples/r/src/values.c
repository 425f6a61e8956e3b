/* R's values as the library's, and back. */
#include "call.h"

#include <string.h>

SEXP argument(const struct call *call, const char *name)
{
    SEXP names = Rf_getAttrib(call->arguments, R_NamesSymbol);
    for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
        if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) {
            return VECTOR_ELT(call->arguments, i);
        }
    }
    return R_NilValue;
}

double number_argument(const struct call *call, const char *name)
{
    SEXP value = argument(call, name);
    return Rf_isNull(value) ? 0 : Rf_asReal(value);
}

size_t count_argument(const struct call *call, const char *name)
{
    const double count = number_argument(call, name);
    return count < (double)SIZE_MAX ? (size_t)count : SIZE_MAX;
}

size_t length_of(const struct call *call, const char *name)
{
    return (size_t)Rf_xlength(argument(call, name));
}

const moose_matrix *matrix_argument(const struct call *call, const char *name)
{
    SEXP value = argument(call, name);
    if (Rf_isNull(value)) {
        return NULL;
    }
    /* A model matrix starts with its intercept's column, which the library does not take. */
    const size_t skipped = number_argument(call, "intercept") != 0;
    const size_t rows = (size_t)Rf_nrows(value), cols = (size_t)Rf_ncols(value) - skipped;
    moose_matrix *view = (moose_matrix *)R_alloc(1, sizeof *view);
    *view = (moose_matrix){REAL_RO(value) + skipped * rows, rows, cols, 1, (ptrdiff_t)rows};
    return view;
}

const moose_vector *vector_argument(const struct call *call, const char *name)
{
    SEXP value = argument(call, name);
    if (Rf_isNull(value)) {
        return NULL;
    }
    moose_vector *view = (moose_vector *)R_alloc(1, sizeof *view);
    *view = (moose_vector){REAL_RO(value), (size_t)Rf_xlength(value), 1};
    return view;
}

const size_t *labels_argument(const struct call *call, const char *name)
{
    const size_t count = length_of(call, name);
    if (count == 0) {
        return NULL;
    }
    const int *codes = INTEGER_RO(argument(call, name));
    size_t *labels = (size_t *)R_alloc(count, sizeof *labels);
    for (size_t i = 0; i < count; i++) {
        labels[i] = (size_t)codes[i];
    }
    return labels;
}

const size_t *folds_argument(const struct call *call)
{
    const size_t folds = count_argument(call, "fold_count"), rows = length_of(call, "y");
    if (folds == 0) {
        return labels_argument(call, "folds");
    }
    size_t *labels = (size_t *)R_alloc(rows, sizeof *labels);
    check(call, moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, folds, count_argument(call, "seed"),
                                  labels, rows));
    return labels;
}

const moose_model *model_argument(struct call *call)
{
    check(call,
          moose_model_load(RAW(argument(call, "model")), length_of(call, "model"), &call->model));
    return call->model;
}

SEXP put(struct call *call, const char *name, SEXPTYPE type, size_t count)
{
    const R_xlen_t place = call->result_count++;
    SET_STRING_ELT(Rf_getAttrib(call->results, R_NamesSymbol), place, Rf_mkChar(name));
    return SET_VECTOR_ELT(call->results, place, Rf_allocVector(type, (R_xlen_t)count));
}

double *put_room(struct call *call, const char *name, size_t count)
{
    return REAL(put(call, name, REALSXP, count));
}

void put_number(struct call *call, const char *name, double value)
{
    *put_room(call, name, 1) = value;
}

void put_numbers(struct call *call, const char *name, const double *values, size_t count)
{
    if (values != NULL) {
        memcpy(put_room(call, name, count), values, count * sizeof *values);
    }
}

void put_marks(struct call *call, const char *name, const bool *marks, size_t count)
{
    int *logicals = LOGICAL(put(call, name, LGLSXP, count));
    for (size_t i = 0; i < count; i++) {
        logicals[i] = marks[i];
    }
}

void put_notes(struct call *call, uint32_t flags)
{
    flags &= ~(uint32_t)(MOOSE_FLAG_DEPENDENT_COLUMNS | MOOSE_FLAG_ZERO_WEIGHTS |
                         MOOSE_FLAG_NO_PREDICTORS);
    SEXP notes = put(call, "notes", STRSXP, (size_t)__builtin_popcount(flags));
    for (R_xlen_t i = 0; flags != 0; i++, flags &= flags - 1) {
        SET_STRING_ELT(notes, i, Rf_mkChar(moose_flag_message((moose_flag)(flags & -flags))));
    }
}
