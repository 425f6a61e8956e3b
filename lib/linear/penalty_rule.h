/* What ridge paths and splines share in choosing a penalty. */
#ifndef MOOSE_LINEAR_PENALTY_RULE_H
#define MOOSE_LINEAR_PENALTY_RULE_H

#include "base/error.h"

#include <moose/penalty.h>

moose_status moose__check_penalty_rule(moose_penalty_rule rule, double value);

/* Refuses a target tr H outside the limits that infinite and zero penalties give. */
moose_status moose__check_target_df(double target, size_t least, size_t most);

#endif
