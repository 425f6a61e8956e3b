/* The report's opening: the error to expect, how that compares with the usual one, and why. */
#include "prose.h"
#include "report.h"
#include "text.h"

#include <math.h>

/* Errors whose ratio is nearer to 1 than this are told as the same: an interval is far wider. */
static const double same_error = 1.05;

static const char *roughly(double value)
{
    char rounded[32];
    (void)snprintf(rounded, sizeof rounded, "%.3g", value);
    return figure(strtod(rounded, NULL), 3);
}

static const char *learned_from(const struct report *report)
{
    return report->learned->monitor ? "reference" : "training";
}

/* The part of the projection that moves it most in that direction, or 0 if none does. */
static moose_part main_cause(const moose_projection *projection, double direction)
{
    moose_part cause = 0;
    double most = 0;
    for (moose_part part = MOOSE_PART_SPECIALIZED_TRAINING; part <= MOOSE_PART_BIAS; part++) {
        const double size = direction * moose_projection_part(projection, part);
        cause = size > most ? part : cause;
        most = fmax(most, size);
    }
    return cause;
}

static const char *reason(const moose_projection *projection, bool higher)
{
    switch (main_cause(projection, higher ? 1 : -1)) {
    case MOOSE_PART_SPECIALIZED_TRAINING:
        return higher ? "these rows lie where the training rows say little"
                      : "these rows lie where the training rows say most";
    case MOOSE_PART_NOISE_SHIFT:
        return higher ? "rows like these have noisier outcomes"
                      : "rows like these have less noisy outcomes";
    case MOOSE_PART_BIAS:
        return "the model is biased for rows like these";
    default:
        return higher ? "the fit has few rows to spare" : "a few odd rows raise the usual error";
    }
}

static void compare_with_usual(const struct report *report, struct paragraph *text, double error)
{
    const double usual = sqrt(report->usual_mse), ratio = error / usual;
    const char *source = report->learned->fit       ? "on training rows left out in turn"
                         : report->learned->monitor ? "on the reference rows"
                                                    : "on new outcomes at the training rows";
    if (!isfinite(ratio)) {
        return;
    }
    if (ratio < same_error && ratio > 1 / same_error) {
        say(text, "That is about the usual error (%s, %s): these rows are no harder or easier.",
            roughly(usual), source);
    } else {
        say(text, "That is %.2f times the usual error (%s, %s), mainly because %s.", ratio,
            roughly(usual), source, reason(report->scoring->projection, ratio > 1));
    }
}

static void tell_actual(const struct report *report, struct paragraph *text)
{
    const struct actual *actual = &report->scoring->actual;
    if (actual->rows == 0) {
        say(text, "The test file has no outcomes, so the actual error is not known.");
    } else if (actual->rows == moose_projection_observations(report->scoring->projection)) {
        say(text, "The test file has the outcomes: the actual error is %s.",
            roughly(sqrt(actual->mse)));
    } else {
        say(text,
            "On the %zu row%s with an outcome, the actual error is %s, where %s was expected.",
            actual->rows, plural(actual->rows), roughly(sqrt(actual->mse)),
            roughly(sqrt(actual->projected_mse)));
    }
}

static void tell_projection(const struct report *report, struct paragraph *text, const char *of)
{
    const moose_projection *projection = report->scoring->projection;
    const size_t rows = moose_projection_observations(projection), all = report->scoring->rows;
    const size_t beyond = moose_projection_extrapolated_rows(projection);
    const double error = sqrt(moose_projection_mse(projection));
    if (isnan(error)) {
        say(text, "No error can be projected for the %zu test row%s: see the notes below.", all,
            plural(all));
    } else {
        say(text, "Expect an error of about %s in %s on", roughly(error), of);
        if (rows < all) {
            say(text, "%zu of", rows);
        }
        say(text, "the %zu test row%s (root mean square; %g%% interval %s to %s).", all,
            plural(all), 100 * report->settings->level, roughly(sqrt(report->lower_mse)),
            roughly(sqrt(report->upper_mse)));
        compare_with_usual(report, text, error);
    }
    if (rows < all) {
        say(text, "%zu cannot be predicted, or ha%s no weight.", all - rows,
            all - rows == 1 ? "s" : "ve");
    }
    if (beyond > 0) {
        say(text, "%zu lie%s beyond the %s rows.", beyond, beyond == 1 ? "s" : "",
            learned_from(report));
    }
    paragraph_end(text);
    tell_actual(report, text);
}

void print_answer(const struct report *report, FILE *file)
{
    struct paragraph text = {.file = file};
    char of[100];
    (void)snprintf(of, sizeof of, "%s", report->outcome ? shown(report->outcome) : "the outcome");
    if (report->scoring != NULL) {
        tell_projection(report, &text, of);
    } else if (!isnan(report->loo_mse)) {
        say(&text, "Expect an error of about %s in %s on rows like the training rows",
            roughly(sqrt(report->loo_mse)), of);
        say(&text, "(root mean square, with each left out in turn).");
    }
    paragraph_end(&text);
    if (report->settings->save != NULL) {
        (void)fprintf(file, "Saved the %s in %s\n", report->learned->monitor ? "monitor" : "model",
                      shown_whole(report->settings->save));
    }
}
