#include "base/proc.h"

#include "base/text.h"

size_t proc_read(int pid, const char *name, char *buffer, size_t capacity)
{
    char path[64];
    struct text text = text_in(path, sizeof path);
    text_add(&text, "/proc/");
    text_add_number(&text, (uint64_t)pid, 10);
    text_add(&text, "/");
    text_add(&text, name);
    return text_read_file(path, buffer, capacity);
}

bool proc_status(int pid, struct proc_status *status)
{
    enum { STATE_FIELD = 3, PARENT_FIELD = 4, START_TIME_FIELD = 22 };
    char line[512];
    size_t length = proc_read(pid, "stat", line, sizeof line);
    /* Field 2 is the program's name in parentheses, and may hold anything. */
    while (length && line[length - 1] != ')')
        length--;
    if (!length)
        return false;
    int field = 2;
    for (const char *at = line + length; *at;) {
        if (*at++ != ' ')
            continue;
        if (++field == STATE_FIELD)
            status->zombie = *at == 'Z';
        else if (field == PARENT_FIELD)
            status->parent = (int)text_take_number(&at, 10);
        else if (field == START_TIME_FIELD)
            status->birth = text_take_number(&at, 10);
    }
    return field >= START_TIME_FIELD;
}
