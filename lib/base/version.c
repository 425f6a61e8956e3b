#include <moose/status.h>

const char *moose_version(void)
{
    return MOOSE_VERSION;
}
