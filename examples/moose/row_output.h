/* The CSV file of --output. Whoever opened it checks for errors. */
#ifndef MOOSE_COMMAND_ROW_OUTPUT_H
#define MOOSE_COMMAND_ROW_OUTPUT_H

#include "scoring.h"

void write_row_header(FILE *file, const struct batch *batch);
void write_row(FILE *file, const struct scored_row *row, bool with_outcome);

#endif
