#include "linear/penalty_rule.h"

#include "base/options.h"

moose_status moose__check_penalty_rule(moose_penalty_rule rule, double value)
{
    if (rule < MOOSE_PENALTY_GIVEN || rule > MOOSE_PENALTY_DF) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not a rule for choosing a penalty", (int)rule);
    }
    moose_options trial = {0};
    return rule == MOOSE_PENALTY_GIVEN ? moose_options_set_ridge(&trial, value) : MOOSE_OK;
}

moose_status moose__check_target_df(double target, size_t least, size_t most)
{
    if (!(target >= (double)least && target <= (double)most)) {
        return FAIL(MOOSE_ERROR_ARGUMENT,
                    "the target is %g degrees of freedom, but penalties give from %zu to %zu",
                    target, least, most);
    }
    return MOOSE_OK;
}
