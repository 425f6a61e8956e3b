/* A progress bar on standard error, if that is a terminal and a stage is slow enough to need one.
 */
#ifndef MOOSE_COMMAND_PROGRESS_H
#define MOOSE_COMMAND_PROGRESS_H

#include <stdbool.h>

/* `label` is static. */
void progress_begin(const char *label);

/* A moose_progress callback, which needs no context. */
bool progress_show(void *context, double fraction);

/* Wipes the bar, and draws none until the next stage begins. */
void progress_end(void);

#endif
