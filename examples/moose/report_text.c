/* The report for people: the answer, the least reliable rows, the figures, and what was done. */
#include "prose.h"
#include "report.h"
#include "text.h"

#include <float.h>
#include <math.h>

static void print_least_reliable(const struct report *report, FILE *file)
{
    const struct scoring *scoring = report->scoring;
    const bool known = scoring->actual.rows > 0;
    (void)fprintf(file, "\nLeast reliable rows (* is extrapolated)\n%8s  %11s %11s %11s %11s",
                  "row", "prediction", "error", "from", "to");
    if (known) {
        (void)fprintf(file, " %11s", "actual");
    }
    (void)fputs(scoring->batch->id ? "  id\n" : "\n", file);
    bool outside = false;
    for (size_t i = 0; i < scoring->least_reliable_count; i++) {
        const struct scored_row *row = &scoring->least_reliable[i];
        /* Enough digits to show the error. */
        const double scale = log10(fabs(row->prediction) / sqrt(row->error));
        const int digits = scale > 2 ? (int)fmin(scale + 3, DBL_DIG) : 4;
        outside |= row->prediction < row->lower || row->prediction > row->upper;
        (void)fprintf(file, "%8zu%c %11s %11s %11s %11s", row->number,
                      row->extrapolated ? '*' : ' ', figure(row->prediction, digits),
                      figure(sqrt(row->error), 3), figure(row->lower, digits),
                      figure(row->upper, digits));
        if (known) {
            (void)fprintf(file, " %11s", figure(row->outcome, digits));
        }
        (void)fprintf(file, "%s%s\n", row->id ? "  " : "", row->id ? shown(row->id) : "");
    }
    if (outside) {
        (void)fputs(
            "An interval allows for the model's bias, so it need not hold the prediction.\n", file);
    }
}

/* A line with neither figure is left out. */
static void print_line(FILE *file, const char *label, double first, double second)
{
    if (isnan(first) && isnan(second)) {
        return;
    }
    (void)fprintf(file, "  %-30s %12s", label, figure(first, 6));
    if (!isnan(second)) {
        (void)fprintf(file, " %12s", figure(second, 6));
    }
    (void)fputc('\n', file);
}

static void print_test_figures(const struct report *report, FILE *file)
{
    static const char *const parts[] = {
        [MOOSE_PART_TRAINING] = "  on the rows learned from",
        [MOOSE_PART_FORBIDDEN_KNOWLEDGE] = "  + forbidden knowledge",
        [MOOSE_PART_SPECIALIZED_TRAINING] = "  + specialized training",
        [MOOSE_PART_NOISE_SHIFT] = "  + noise shift",
        [MOOSE_PART_BIAS] = "  + bias"};
    const moose_projection *projection = report->scoring->projection;
    const struct actual *actual = &report->scoring->actual;
    const bool known = actual->rows > 0;
    char heading[40];
    (void)snprintf(heading, sizeof heading, "By the %s estimator",
                   estimator_names[moose_projection_estimator(projection)]);
    (void)fprintf(file, "\n%-32s %12s%s\n", heading, "projected", known ? "       actual" : "");
    print_line(file, "Mean squared error", moose_projection_mse(projection),
               known ? actual->mse : NAN);
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_BIAS; part++) {
        const double value = moose_projection_part(projection, part);
        print_line(file, parts[part], value != 0 ? value : NAN, NAN);
    }
    print_line(file, "Mean absolute error", moose_projection_mae(projection),
               known ? actual->mae : NAN);
    print_line(file, "R2", moose_projection_test_r2(projection), report->actual_r2);
    print_line(file, "Share of rows in their interval", report->settings->level,
               known ? actual->coverage : NAN);
}

static void print_training_figures(const struct report *report, FILE *file)
{
    (void)fputs("\nOn the training rows\n", file);
    print_line(file, "Mean squared error", report->training_mse, NAN);
    print_line(file, "  with each left out in turn", report->loo_mse, NAN);
    print_line(file, "R2", moose_fit_r2(report->learned->fit), NAN);
}

static void print_notes(const struct report *report, FILE *file)
{
    struct paragraph text = {.file = file, .indent = 2};
    for (uint32_t flag = 1; flag != 0; flag <<= 1) {
        if (report->flags & flag & NOTED_FLAGS) {
            say(&text, "Note: %s", moose_flag_message((moose_flag)flag));
            paragraph_end(&text);
        }
    }
    if (report->learned->ridge > 0) {
        say(&text,
            "Note: with no more rows than coefficients, this is ridge regression on standardised "
            "columns. Its penalty, %s, has the least left-out error",
            figure(report->learned->ridge, 3));
        paragraph_end(&text);
    }
    const size_t rows = moose_model_observations(report->learned->model);
    if (report->loo_rows > 0 && report->loo_rows < rows) {
        say(&text, "Note: the left-out error is over the %zu rows that the others can predict",
            report->loo_rows);
        paragraph_end(&text);
    }
}

void report_print_text(const struct report *report, FILE *file)
{
    if (report->selection != NULL) {
        print_candidates(report, file);
        (void)fputc('\n', file);
    }
    print_answer(report, file);
    if (report->scoring != NULL) {
        print_least_reliable(report, file);
        print_test_figures(report, file);
    } else if (report->learned->fit != NULL) {
        print_training_figures(report, file);
    }
    (void)fputc('\n', file);
    print_columns(report, file);
    print_notes(report, file);
}
