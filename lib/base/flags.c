#include <moose/status.h>

const char *moose_flag_message(moose_flag flag)
{
    switch (flag) {
    case MOOSE_FLAG_DEPENDENT_COLUMNS:
        return "some columns depend on earlier ones and were left out";
    case MOOSE_FLAG_LEVERAGE_ONE:
        return "a row has leverage 1, so the other rows cannot predict it";
    case MOOSE_FLAG_NO_RESIDUAL_DF:
        return "no rows are left over to estimate the noise";
    case MOOSE_FLAG_CONSTANT_OUTCOME:
        return "the outcome's variance is not positive, so R2 is undefined";
    case MOOSE_FLAG_NOT_ESTIMABLE:
        return "a row lies outside the span of the training rows and cannot be predicted";
    case MOOSE_FLAG_NEGATIVE_MSE:
        return "Rohlfs's estimate is negative for this sample; the shrunk estimator never is";
    case MOOSE_FLAG_PENALISED:
        return "the fit is penalised, so tests, likelihoods and scaled influence are undefined";
    case MOOSE_FLAG_PERFECT_FIT:
        return "the fit is exact, so there is no noise to test against";
    case MOOSE_FLAG_ZERO_WEIGHTS:
        return "some rows have weight 0 and were not counted";
    case MOOSE_FLAG_NO_PREDICTORS:
        return "the model has no slope, so there is no F test";
    case MOOSE_FLAG_FEW_GROUPS:
        return "the groups are too few, or too small, to estimate the variance between them";
    }
    return NULL;
}
