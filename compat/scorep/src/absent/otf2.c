#include "base/libraries.h"
#include "measuring/measuring.h"

struct error *score_execute(char **words, int *status)
{
    (void)words, (void)status;
    return library_require(LIBRARY_OTF2);
}
