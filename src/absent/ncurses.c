#include "base/libraries.h"
#include "views/top/terminal.h"

struct error *terminal_open(struct terminal *terminal)
{
    (void)terminal;
    return library_require(LIBRARY_NCURSES);
}

void terminal_close(struct terminal *terminal)
{
    (void)terminal;
}

size_t terminal_width(void)
{
    return 0;
}

void terminal_show(struct terminal *terminal, const char *text, const char *help)
{
    (void)terminal, (void)text, (void)help;
}

int terminal_key(struct terminal *terminal, double patience_s)
{
    (void)terminal, (void)patience_s;
    return TERMINAL_GONE;
}
