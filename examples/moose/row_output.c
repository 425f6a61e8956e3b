#include "row_output.h"

#include "fail.h"
#include "text.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Whether a spreadsheet would run the text as a formula, or turn it into a number or a date that it
 * then shows or saves as other text. Quotation marks stop neither. */
static bool needs_guard(const char *text)
{
    const char *digits = text + (text[0] == '-');
    const size_t count = strspn(digits, "0123456789");
    if (count > 0 && digits[count] == '\0') {
        return count > DBL_DIG || (digits[0] == '0' && text[1] != '\0');
    }
    if (text[0] == '\0') {
        return false;
    }
    bool has_form = false;
    for (unsigned form = 1; form & FORMS_ALL; form <<= 1) {
        double value = 0;
        has_form |= read_cell(text, form, &value);
    }
    return has_form || strchr("=+-@'\t\r\n", text[0]) != NULL ||
           (count > 0 && text[strspn(text, "0123456789+-/:., eE")] == '\0');
}

static void write_text(FILE *file, const char *text)
{
    const size_t length = strlen(text), guard = needs_guard(text);
    char *cell = allocate(length + 2, 1);
    cell[0] = '\'';
    memcpy(cell + guard, text, length + 1);
    (void)csv_fwrite(file, cell, guard + length);
    free(cell);
}

static void write_number(FILE *file, double value)
{
    (void)fputc(',', file);
    if (isfinite(value)) {
        (void)fprintf(file, "%.*g", DBL_DIG, value);
    }
}

void write_row_header(FILE *file, const struct batch *batch)
{
    static const char *const taken[] = {"",      "row",   "prediction",   "projected_rmse",
                                        "lower", "upper", "extrapolated", "actual",
                                        NULL};
    (void)fputs("row,", file);
    if (batch->id != NULL) {
        write_text(file, text_is_among(batch->id->name, taken) ? "id" : batch->id->name);
        (void)fputc(',', file);
    }
    (void)fprintf(file, "prediction,projected_rmse,lower,upper,extrapolated%s\n",
                  sheet_column(&batch->sheet, MOOSE_KIND_OUTCOME) ? ",actual" : "");
}

void write_row(FILE *file, const struct scored_row *row, bool with_outcome)
{
    (void)fprintf(file, "%zu", row->number);
    if (row->id != NULL) {
        (void)fputc(',', file);
        write_text(file, row->id);
    }
    write_number(file, row->prediction);
    write_number(file, sqrt(row->error));
    write_number(file, row->lower);
    write_number(file, row->upper);
    (void)fputs(row->extrapolated ? ",1" : ",0", file);
    if (with_outcome) {
        write_number(file, row->outcome);
    }
    (void)fputc('\n', file);
}
