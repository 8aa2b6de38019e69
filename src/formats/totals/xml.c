#include "formats/totals/xml.h"

#include "base/text.h"
#include "formats/totals/import.h"

#include <expat.h>
#include <string.h>
#include <wchar.h>

#define WRAPPER "stave-input"
enum { PIECE = 1 << 20, DEEPEST_ELEMENT = DEEPEST_PATH + 8 };

struct parse {
    XML_Parser parser;
    const struct xml_handler *handler;
    void *context;
    ARRAY(char) text;
    ARRAY(struct element { char name[24]; }) open;
    struct error *error;
};

static void stop_on(struct parse *parse, struct error *error)
{
    parse->error = error;
    if (error)
        XML_StopParser(parse->parser, XML_FALSE);
}

static void on_start(void *data, const char *name, const char **attributes)
{
    struct parse *parse = data;
    if (parse->error)
        return;
    struct element *element = ARRAY_ADD(parse->open);
    struct text copy = text_in(element->name, sizeof element->name);
    text_add(&copy, parse->open.count > 1 ? name : "");
    parse->text.count = 0;
    if (parse->open.count > DEEPEST_ELEMENT)
        stop_on(parse, error_new("elements are nested more than %d deep", DEEPEST_PATH));
    else if (parse->open.count > 1 && parse->handler->start)
        stop_on(parse, parse->handler->start(parse->context, name, attributes));
}

static void on_text(void *data, const char *text, int length)
{
    struct parse *parse = data;
    size_t before = parse->text.count;
    ARRAY_EXTEND(parse->text, before + (size_t)length);
    memcpy(parse->text.items + before, text, (size_t)length);
}

static void on_end(void *data, const char *name)
{
    struct parse *parse = data;
    if (parse->error || !--parse->open.count)
        return;
    ARRAY_PUSH(parse->text, '\0');
    stop_on(parse,
            parse->handler->end(parse->context, parse->open.items[parse->open.count - 1].name, name,
                                parse->text.items));
    parse->text.count = 0;
}

static void replace_forbidden(char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte >= ' ' && byte < 0x80)
            continue;
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text + i, size - i, &(mbstate_t){0});
        if (byte >= 0x80 && length <= 4 && character <= 0x10ffff && (character | 1) != 0xffff)
            i += length - 1;
        else if (byte && !strchr("\t\n\r", byte)) /* a zero is damage, and stays an error */
            text[i] = '?';
    }
}

/* Past a byte order mark and a declaration, since the wrapper must come before them. */
static size_t prolog_size(const char *text, size_t size)
{
    size_t start = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    const char *declaration = memchr(text, '<', size);
    if (!declaration || (size_t)(text + size - declaration) < 5 ||
        memcmp(declaration, "<?xml", 5) != 0)
        return start;
    const char *end = memchr(declaration, '>', (size_t)(text + size - declaration));
    return end ? (size_t)(end + 1 - text) : start;
}

struct error *xml_parse(char *text, size_t size, size_t first_line,
                        const struct xml_handler *handler, void *context)
{
    struct parse parse = {XML_ParserCreate("UTF-8"), handler, context};
    if (!parse.parser)
        return error_new("out of memory");
    replace_forbidden(text, size);
    XML_SetUserData(parse.parser, &parse);
    XML_SetElementHandler(parse.parser, on_start, on_end);
    XML_SetCharacterDataHandler(parse.parser, on_text);
    /* Within an element, no entities can be declared. */
    bool good = XML_Parse(parse.parser, "<" WRAPPER ">", sizeof WRAPPER + 1, false);
    for (size_t done = prolog_size(text, size); good && done < size; done += PIECE)
        good = XML_Parse(parse.parser, text + done, (int)MIN(size - done, PIECE), false);
    bool is_cut = good && !XML_Parse(parse.parser, "</" WRAPPER ">", sizeof WRAPPER + 2, true);
    if (!parse.error && (!good || is_cut))
        parse.error = error_new("%s", is_cut ? "the XML ends too soon"
                                             : XML_ErrorString(XML_GetErrorCode(parse.parser)));
    AUTO_FREE char *place =
        format_string("line %zu", first_line + XML_GetCurrentLineNumber(parse.parser) - 1);
    XML_ParserFree(parse.parser);
    free(parse.text.items);
    free(parse.open.items);
    return error_wrap(parse.error, place);
}
