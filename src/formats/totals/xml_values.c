#include "formats/totals/xml.h"

#include <string.h>

const char *xml_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (!strcasecmp(attributes[0], name))
            return attributes[1];
    return "";
}

bool text_to_index(const char *text, uint32_t most, uint32_t *index)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    bool good = end != text && !end[strspn(end, " \t\r\n")] && number >= 0 && number <= most;
    *index = good ? (uint32_t)number : 0;
    return good;
}
