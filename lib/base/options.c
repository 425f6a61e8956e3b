#include "base/options.h"

#include "base/names.h"
#include "base/views.h"

#include <math.h>

static const moose_options DEFAULTS = {.intercept = true};

const moose_options *moose__options_or_defaults(const moose_options *options)
{
    return options ? options : &DEFAULTS;
}

moose_status moose_options_new(moose_options **options)
{
    CLEAR_OUTPUT(options);
    SCRATCH(scratch);
    moose_options *made = NEW(scratch, moose_options);
    TRY(moose__arena_status(scratch));
    made->intercept = DEFAULTS.intercept;
    *options = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_options_free(moose_options *options)
{
    free_handle(options);
}

moose_status moose_options_set_intercept(moose_options *options, bool intercept)
{
    REQUIRE(options);
    options->intercept = intercept;
    return MOOSE_OK;
}

moose_status moose_options_set_threads(moose_options *options, size_t threads)
{
    REQUIRE(options);
    options->threads = threads;
    return MOOSE_OK;
}

moose_status moose_options_set_ridge(moose_options *options, double penalty)
{
    REQUIRE(options);
    if (!isfinite(penalty) || penalty < 0) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "the penalty is %g, but must be finite and not negative",
                    penalty);
    }
    options->ridge = penalty;
    return MOOSE_OK;
}

moose_status moose_options_set_standardise(moose_options *options, bool standardise)
{
    REQUIRE(options);
    options->standardise = standardise;
    return MOOSE_OK;
}

moose_status moose_options_set_adaptive(moose_options *options, bool adaptive)
{
    REQUIRE(options);
    options->adaptive = adaptive;
    return MOOSE_OK;
}

moose_status moose_options_set_penalty_matrix(moose_options *options, const moose_matrix *matrix)
{
    REQUIRE(options);
    if (matrix != NULL) {
        TRY(moose__check_matrix(matrix, "penalty"));
        if (matrix->rows != matrix->cols) {
            return FAIL(MOOSE_ERROR_SHAPE, "the penalty matrix has %zu rows but %zu columns",
                        matrix->rows, matrix->cols);
        }
        TRY(moose__check_finite_matrix(matrix, "penalty"));
    }
    const size_t size = matrix ? matrix->rows : 0;
    SCRATCH(scratch);
    struct arena *room = NEW(scratch, struct arena);
    TRY(moose__arena_status(scratch));
    double *part = TAKE_UNSET(room, double, (size * size));
    TRY(moose__arena_status(room));
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j <= i; j++) {
            const double scale =
                sqrt(fabs(matrix_at(matrix, i, i))) * sqrt(fabs(matrix_at(matrix, j, j)));
            TRY(moose__symmetric_element(matrix, i, j, scale, "penalty", &part[i * size + j]));
            part[j * size + i] = part[i * size + j];
        }
    }
    options->penalty_room = moose__replace(&options->arena, options->penalty_room, scratch, room);
    options->penalty_matrix = matrix ? part : NULL;
    options->penalty_size = size;
    return MOOSE_OK;
}

moose_status moose_options_set_names(moose_options *options, const char *const *names, size_t count)
{
    REQUIRE(options);
    SCRATCH(scratch);
    struct arena *room = NEW(scratch, struct arena);
    const char **copy = NULL;
    TRY(moose__arena_status(scratch));
    TRY(names ? moose__copy_names(names, count, room, &copy) : MOOSE_OK);
    options->name_room = moose__replace(&options->arena, options->name_room, scratch, room);
    options->names = copy;
    options->name_count = count;
    return MOOSE_OK;
}

moose_status moose_options_set_progress(moose_options *options, moose_progress progress,
                                        void *context)
{
    REQUIRE(options);
    options->progress = progress;
    options->progress_context = context;
    return MOOSE_OK;
}

moose_status moose_options_set_progress_interval(moose_options *options, double seconds)
{
    REQUIRE(options);
    if (!(seconds >= 0)) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "the interval is %g seconds, but must be 0 or more",
                    seconds);
    }
    options->progress_interval = seconds;
    return MOOSE_OK;
}
