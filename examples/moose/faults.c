#include "faults.h"

#include "fail.h"
#include "text.h"

#include <math.h>

/* A spreadsheet rounds a total, and what it adds up, to the digits on show. */
static const double rounding_of_a_total = 1e-3;

static const char *name_of(unsigned forms)
{
    if (forms & (FORM_POINT | FORM_COMMA)) {
        return "a number";
    }
    if (forms & FORMS_NUMBER) {
        return forms & FORM_TRUTH ? "TRUE or FALSE" : "a percentage";
    }
    if (forms & FORMS_DATE) {
        return "a date without a time zone";
    }
    return forms & FORM_ZONED ? "a date with a time zone" : "a time";
}

/* What follows the text of a cell that is not in its column's form. */
static const char *explain_form(const struct sheet *sheet, const struct column *column,
                                char *buffer, size_t size)
{
    const bool numeric = column->forms & FORMS_NUMBER;
    double value = 0;
    bool two_ways = false;
    const unsigned forms = sheet_read_cell(sheet, column->fault.text, FORMS_ALL, &value, &two_ways);
    if (numeric && (forms & (FORM_POINT | FORM_COMMA)) &&
        (column->forms & (FORM_POINT | FORM_COMMA))) {
        return "has another decimal mark than was expected; check --decimal";
    }
    if ((forms & FORMS_DATE) && (column->forms & FORMS_DATE)) {
        return "is not written as the other dates are; check --dates";
    }
    (void)snprintf(buffer, size, "is not %s; correct it, or %s", name_of(column->forms),
                   column->inferred ? "use --missing, --category or --ignore" : "use --missing");
    return buffer;
}

static const char *explain(const struct sheet *sheet, const struct column *column, char *buffer,
                           size_t size)
{
    switch (column->fault.cause) {
    case FAULT_TWO_WAYS:
        return column->forms & FORMS_NUMBER
                   ? "could be read two ways; give the decimal mark with --decimal . or --decimal ,"
                   : "could be read two ways; give the order with --dates dmy or --dates mdy";
    case FAULT_MISSING:
        return "is a missing value, which needs a model or monitor that was fitted to a table";
    case FAULT_NEGATIVE:
        return "is a negative weight";
    default:
        return explain_form(sheet, column, buffer, size);
    }
}

void fail_on_faults(const struct sheet *sheet)
{
    char message[2000] = "";
    for (size_t j = 0; j < sheet->count; j++) {
        const struct column *column = &sheet->columns[j];
        if (column->fault.count == 0) {
            continue;
        }
        char buffer[100], more[50] = "";
        if (column->fault.count > 1) {
            (void)snprintf(more, sizeof more, " (the first of %zu)", column->fault.count);
        }
        if (message[0] != '\0') {
            complain("%s", message);
        }
        (void)snprintf(message, sizeof message, "%s, line %zu, column \"%s\": \"%s\"%s %s",
                       shown_whole(sheet->file.source.name), column->fault.line,
                       shown(sheet->file.names[column->field]), shown(column->fault.text), more,
                       explain(sheet, column, buffer, sizeof buffer));
    }
    fail(EXIT_INPUT, "%s", message);
}

void refuse_no_rows(const struct sheet *sheet)
{
    if (sheet->rows > 0) {
        return;
    }
    fail(EXIT_INPUT, "%s has no rows %s", shown_whole(sheet->file.source.name),
         sheet->rows_without_weight    ? "with a positive weight"
         : sheet->rows_without_outcome ? "with an outcome"
                                       : "of data below its header");
}

void refuse_totals(const struct sheet *sheet, size_t line, bool says_total)
{
    /* One column could add up by chance, and so could those of a few rows. */
    size_t signs = says_total;
    for (size_t j = 0; j < sheet->count; j++) {
        const struct column *column = &sheet->columns[j];
        const double last = fabs(column->total.last);
        signs += last > column->total.largest * (1 + 2 * rounding_of_a_total) &&
                 fabs(column->total.last - column->total.sum) <= rounding_of_a_total * last;
    }
    if (signs >= 2 && (says_total || sheet->rows_before + sheet->rows > 5)) {
        fail(EXIT_INPUT, "%s, line %zu holds the totals of the rows above it; remove it",
             shown_whole(sheet->file.source.name), line);
    }
}
