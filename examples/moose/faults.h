/* Refusing a sheet, in words that name the cause and the cure. */
#ifndef MOOSE_COMMAND_FAULTS_H
#define MOOSE_COMMAND_FAULTS_H

#include "sheet.h"

/* Names every column that has a fault. */
_Noreturn void fail_on_faults(const struct sheet *sheet);

void refuse_no_rows(const struct sheet *sheet);

/* Fails if the last row, which is on that line, is the sum of the others. */
void refuse_totals(const struct sheet *sheet, size_t line, bool says_total);

#endif
