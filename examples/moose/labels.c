#include "labels.h"

#include "text.h"

#include <math.h>
#include <string.h>
#include <strings.h>

bool names_row_labels(const char *name)
{
    static const char *const names[] = {"",          "rownames", "rowname", "row.names",
                                        "row_names", "...1",     NULL};
    return text_is_among(name, names) || strncasecmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0;
}

bool names_an_id(const char *name)
{
    static const char *const names[] = {"id", "pid", "uid", "uuid", "userid", "rowid", NULL};
    const size_t length = strlen(name);
    if (length < 3 || text_is_among(name, names)) {
        return text_is_among(name, names);
    }
    const char before = name[length - 3], *end = name + length - 2;
    const bool camel_case = before >= 'a' && before <= 'z' && end[0] == 'I';
    return (strcasecmp(end, "id") == 0 && (camel_case || strchr("_ .-", before))) ||
           strncasecmp(name, "id_", strlen("id_")) == 0;
}

bool counts_rows(const struct sheet *sheet, const struct column *column)
{
    static const char *const names[] = {"#",       "no",   "no.",    "index",      "order",
                                        "row",     "obs",  "number", "rownumber",  "row_number",
                                        "instant", "s.no", "s.no.",  "serial no.", NULL};
    /* R reads back its row labels as X, but that is also what a lone predictor is called. */
    const bool from_r = strcmp(column->name, "X") == 0 && column->field == 0 && sheet->count > 2;
    if (column->kind != MOOSE_KIND_NUMBERS || !(from_r || text_is_among(column->name, names))) {
        return false;
    }
    const double *numbers = column->numbers;
    size_t row = 0;
    while (row < sheet->rows && numbers[row] == floor(numbers[row]) &&
           (row == 0 || numbers[row] > numbers[row - 1])) {
        row++;
    }
    return row == sheet->rows;
}
