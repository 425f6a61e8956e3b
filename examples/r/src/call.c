/* Runs a job, so that it can be interrupted and leaks nothing. */
#include "call.h"

#include <R_ext/Rdynload.h>
#include <setjmp.h>
#include <string.h>

enum {
    MOST_RESULTS = 32
};

/* Checking for an interrupt also runs R's event loop. */
static const double seconds_between_interrupt_checks = 0.05;

static const struct {
    const char *name;
    void (*job)(struct call *);
} jobs[] = {{"fit", fit_job},         {"influence", influence_job},
            {"tests", tests_job},     {"covariance", covariance_job},
            {"monitor", monitor_job}, {"predict", predict_job},
            {"project", project_job}, {"score", score_job},
            {"cv", cv_job},           {"subsets", subsets_job},
            {"ridge", ridge_job}};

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
    struct call *call = context;
    jmp_buf target;
    if (setjmp(target) != 0) {
        call->jump_is_held = true;
    } else if (!call->jump_is_held) {
        R_UnwindProtect(check_interrupt, NULL, stop_unwinding, &target, call->held_jump);
    }
    return !call->jump_is_held;
}

void check(const struct call *call, moose_status status)
{
    if (call->jump_is_held) {
        R_ContinueUnwind(call->held_jump);
    }
    if (status != MOOSE_OK) {
        Rf_errorcall(R_NilValue, "%s", moose_last_error());
    }
}

static SEXP do_job(void *context)
{
    struct call *call = context;
    check(call, moose_options_new(&call->options));
    moose_options *options = call->options;
    (void)moose_options_set_intercept(options, number_argument(call, "intercept") != 0);
    (void)moose_options_set_adaptive(options, number_argument(call, "adaptive") != 0);
    (void)moose_options_set_standardise(options, number_argument(call, "standardise") != 0);
    (void)moose_options_set_progress(options, not_interrupted, call);
    (void)moose_options_set_progress_interval(options, seconds_between_interrupt_checks);
    check(call, moose_options_set_ridge(options, number_argument(call, "penalty")));
    call->job(call);
    return R_NilValue;
}

static void free_handles(void *context)
{
    const struct call *call = context;
    moose_ridge_path_free(call->path);
    moose_candidates_free(call->candidates);
    moose_search_free(call->search);
    moose_cv_free(call->cv);
    moose_scores_free(call->scores);
    moose_projection_free(call->partial);
    moose_projection_free(call->projection);
    moose_monitor_free(call->monitor);
    moose_model_free(call->model);
    moose_fit_free(call->fit);
    moose_options_free(call->options);
}

static SEXP run(SEXP name, SEXP arguments)
{
    struct call call = {.arguments = arguments};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(jobs[i].name, CHAR(Rf_asChar(name))) == 0) {
            call.job = jobs[i].job;
        }
    }
    if (call.job == NULL) {
        Rf_error("there is no job '%s'", CHAR(Rf_asChar(name)));
    }
    call.held_jump = PROTECT(R_MakeUnwindCont());
    call.results = PROTECT(Rf_allocVector(VECSXP, MOST_RESULTS));
    Rf_setAttrib(call.results, R_NamesSymbol, PROTECT(Rf_allocVector(STRSXP, MOST_RESULTS)));
    R_ExecWithCleanup(do_job, &call, free_handles, &call);
    SEXP results = Rf_xlengthgets(call.results, call.result_count);
    UNPROTECT(3);
    return results;
}

void R_init_libmoose(DllInfo *library);

void R_init_libmoose(DllInfo *library)
{
    static const R_CallMethodDef calls[] = {{"run", (DL_FUNC)(void (*)(void))run, 2},
                                            {NULL, NULL, 0}};
    R_registerRoutines(library, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
