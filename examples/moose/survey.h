/* Settles what each column of a sheet holds, and how that is written. */
#ifndef MOOSE_COMMAND_SURVEY_H
#define MOOSE_COMMAND_SURVEY_H

#include "sheet.h"

/* Sets each column's forms, and its kind if that is inferred, from the file's head or all of it.
 * Forms that the cells cannot tell apart all stay. */
void survey(struct sheet *sheet, bool head_only);

#endif
