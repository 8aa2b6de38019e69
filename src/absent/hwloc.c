#include "base/libraries.h"
#include "cli/topology.h"

bool topology_is_available(void)
{
    return false;
}

struct error *topology_write(FILE *out, bool as_json)
{
    (void)out, (void)as_json;
    return library_require(LIBRARY_HWLOC);
}
