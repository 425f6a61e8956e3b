/* A system may promise memory that it does not have, and kill the process that then uses it. So a
 * large job asks first. */
#ifndef MOOSE_BASE_MEMORY_H
#define MOOSE_BASE_MEMORY_H

#include "base/error.h"

/* Refuses a job that needs at least so many doubles at once, if the process can never have them. */
moose_status moose__check_memory(double doubles);

#endif
