#include "base/libraries.h"
#include "counters/catalog.h"

struct error *catalog_read_file(struct catalog *catalog, const char *path)
{
    (void)catalog, (void)path;
    return library_require(LIBRARY_INIH);
}
