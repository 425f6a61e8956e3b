/* Columns that name their rows, and so predict nothing. */
#ifndef MOOSE_COMMAND_LABELS_H
#define MOOSE_COMMAND_LABELS_H

#include "sheet.h"

/* As R and pandas call their row labels. The empty name is one. */
bool names_row_labels(const char *name);

/* Such as Id, store_id or CustomerID. Its numbers are codes, which may well repeat. */
bool names_an_id(const char *name);

/* Whether it has a name such as No or index, and whole numbers that only go up. */
bool counts_rows(const struct sheet *sheet, const struct column *column);

#endif
