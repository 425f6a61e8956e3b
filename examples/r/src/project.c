/* The one call that R makes: a fit and its projection.
 *
 * An R error jumps, and would leak the library's handles. So every R object is made before the
 * first handle, and an error is raised only after the last is freed. */
#define R_NO_REMAP
#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <moose/moose.h>
#include <setjmp.h>

enum {
    WHOLE,
    PARTIAL,
    LEVERAGE,
    SQUARED_ERROR,
    EXTRAPOLATED,
    NEGATIVE_ROWS,
    DEPENDENT,
    NOTES
};

enum {
    FIGURES = 4 /* that copy_figures writes */
};

/* Checking for an interrupt also runs R's event loop. */
static const double seconds_between_interrupt_checks = 0.05;

struct arguments {
    moose_matrix x, test;
    moose_vector y, weights, test_weights;
    bool intercept;
    moose_estimator estimator;
};

/* An interrupt or a time limit makes R jump to its handler. The jump is held here while the library
 * cancels, and goes on once the handles are freed. */
struct held_jump {
    SEXP continuation;
    bool pending;
};

/* An R model matrix starts with its intercept's column, which the library does not take. */
static moose_matrix matrix_view(SEXP matrix, bool intercept)
{
    const size_t rows = (size_t)Rf_nrows(matrix), cols = (size_t)Rf_ncols(matrix);
    return (moose_matrix){REAL(matrix) + intercept * rows, rows, cols - intercept, 1,
                          (ptrdiff_t)rows};
}

static moose_vector vector_view(SEXP vector)
{
    return Rf_isNull(vector) ? (moose_vector){NULL, 0, 1}
                             : (moose_vector){REAL(vector), (size_t)Rf_xlength(vector), 1};
}

static const moose_vector *if_given(const moose_vector *vector)
{
    return vector->data != NULL ? vector : NULL;
}

static SEXP check_interrupt(void *unused)
{
    (void)unused;
    R_CheckUserInterrupt();
    return R_NilValue;
}

static void stop_unwinding(void *target, Rboolean jumping)
{
    if (jumping) {
        longjmp(*(jmp_buf *)target, 1);
    }
}

static bool not_interrupted(void *context, double fraction)
{
    (void)fraction;
    struct held_jump *jump = context;
    jmp_buf target;
    if (setjmp(target) != 0) {
        jump->pending = true;
    } else if (!jump->pending) {
        R_UnwindProtect(check_interrupt, NULL, stop_unwinding, &target, jump->continuation);
    }
    return !jump->pending;
}

static void copy_figures(const moose_projection *projection, double figures[FIGURES])
{
    figures[0] = moose_projection_mse(projection);
    figures[1] = moose_projection_r2(projection);
    figures[2] = moose_projection_test_r2(projection);
    figures[3] = (double)moose_projection_observations(projection);
}

static void copy_results(const moose_model *model, const moose_projection *projection, SEXP result)
{
    copy_figures(projection, REAL(VECTOR_ELT(result, WHOLE)));
    INTEGER(VECTOR_ELT(result, NEGATIVE_ROWS))[0] = (int)moose_projection_negative_rows(projection);
    double *leverage = REAL(VECTOR_ELT(result, LEVERAGE)),
           *errors = REAL(VECTOR_ELT(result, SQUARED_ERROR));
    int *extrapolated = LOGICAL(VECTOR_ELT(result, EXTRAPOLATED));
    for (size_t i = 0; i < moose_projection_rows(projection); i++) {
        extrapolated[i] = moose_projection_extrapolated(projection)[i];
        leverage[i] = moose_projection_leverage(projection)[i];
        errors[i] =
            moose_projection_noise(projection)[i] + moose_projection_estimation(projection)[i];
    }
    for (size_t j = 0; j < moose_model_size(model); j++) {
        LOGICAL(VECTOR_ELT(result, DEPENDENT))[j] = moose_model_dependent(model)[j];
    }
}

static moose_status fit_and_project(const struct arguments *given, struct held_jump *jump,
                                    SEXP result, uint32_t *flags)
{
    moose_options *options = NULL;
    moose_fit *fit = NULL;
    moose_projection *projection = NULL, *partial = NULL;
    moose_status status = moose_options_new(&options);
    if (status == MOOSE_OK) {
        (void)moose_options_set_intercept(options, given->intercept);
        (void)moose_options_set_adaptive(options, given->estimator == MOOSE_ESTIMATOR_ADAPTIVE);
        (void)moose_options_set_progress(options, not_interrupted, jump);
        (void)moose_options_set_progress_interval(options, seconds_between_interrupt_checks);
        status = moose_fit_new(&given->x, &given->y, if_given(&given->weights), options, &fit);
    }
    if (status == MOOSE_OK) {
        status =
            moose_projection_new(moose_fit_model(fit), &given->test, if_given(&given->test_weights),
                                 given->estimator, options, &projection);
    }
    if (status == MOOSE_OK) {
        status = moose_projection_partial(projection, &partial);
    }
    if (status == MOOSE_OK) {
        copy_figures(partial, REAL(VECTOR_ELT(result, PARTIAL)));
        copy_results(moose_fit_model(fit), projection, result);
        *flags = moose_projection_flags(projection);
    }
    moose_projection_free(partial);
    moose_projection_free(projection);
    moose_fit_free(fit);
    moose_options_free(options);
    return status;
}

/* The flags that can be the cause of a NaN, as sentences. */
static SEXP explain(uint32_t flags)
{
    flags &= ~(uint32_t)(MOOSE_FLAG_DEPENDENT_COLUMNS | MOOSE_FLAG_ZERO_WEIGHTS);
    SEXP notes = PROTECT(Rf_allocVector(STRSXP, __builtin_popcount(flags)));
    for (R_xlen_t i = 0; flags != 0; i++, flags &= flags - 1) {
        SET_STRING_ELT(notes, i, Rf_mkChar(moose_flag_message((moose_flag)(flags & -flags))));
    }
    UNPROTECT(1);
    return notes;
}

static SEXP project(SEXP x, SEXP y, SEXP weights, SEXP test, SEXP test_weights, SEXP intercept,
                    SEXP estimator)
{
    const bool has_intercept = Rf_asLogical(intercept);
    const struct arguments given = {.x = matrix_view(x, has_intercept),
                                    .test = matrix_view(test, has_intercept),
                                    .y = vector_view(y),
                                    .weights = vector_view(weights),
                                    .test_weights = vector_view(test_weights),
                                    .intercept = has_intercept,
                                    .estimator = (moose_estimator)Rf_asInteger(estimator)};

    const char *names[] = {"whole",    "partial",   "hat",   "error", "extrapolated",
                           "negative", "dependent", "notes", ""};
    SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
    SET_VECTOR_ELT(result, WHOLE, Rf_allocVector(REALSXP, FIGURES));
    SET_VECTOR_ELT(result, PARTIAL, Rf_allocVector(REALSXP, FIGURES));
    SET_VECTOR_ELT(result, LEVERAGE, Rf_allocVector(REALSXP, Rf_nrows(test)));
    SET_VECTOR_ELT(result, SQUARED_ERROR, Rf_allocVector(REALSXP, Rf_nrows(test)));
    SET_VECTOR_ELT(result, EXTRAPOLATED, Rf_allocVector(LGLSXP, Rf_nrows(test)));
    SET_VECTOR_ELT(result, NEGATIVE_ROWS, Rf_allocVector(INTSXP, 1));
    SET_VECTOR_ELT(result, DEPENDENT, Rf_allocVector(LGLSXP, Rf_ncols(x)));

    struct held_jump jump = {PROTECT(R_MakeUnwindCont()), false};
    uint32_t flags = 0;
    const moose_status status = fit_and_project(&given, &jump, result, &flags);
    if (jump.pending) {
        R_ContinueUnwind(jump.continuation);
    }
    if (status != MOOSE_OK) {
        Rf_errorcall(R_NilValue, "%s", moose_last_error());
    }
    SET_VECTOR_ELT(result, NOTES, explain(flags));
    UNPROTECT(2);
    return result;
}

void R_init_libmoose(DllInfo *library);

void R_init_libmoose(DllInfo *library)
{
    static const R_CallMethodDef calls[] = {{"project", (DL_FUNC)(void (*)(void))project, 7},
                                            {NULL, NULL, 0}};
    R_registerRoutines(library, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
