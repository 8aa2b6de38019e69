#include "base/libraries.h"
#include "formats/totals/xml.h"
#include "model/engines/readers.h"

struct error *xml_parse(char *text, size_t size, size_t first_line,
                        const struct xml_handler *handler, void *context)
{
    (void)text, (void)size, (void)first_line, (void)handler, (void)context;
    return library_require(LIBRARY_EXPAT);
}

void read_valgrind(struct sightings *sightings, const struct engine_log *log)
{
    struct error *error = library_require(LIBRARY_EXPAT);
    run_unchecked(sightings->run, log->rank, "all that %s has found: %s", log->engine,
                  error->message);
    error_free(error);
}
