#include "base/secrets.h"

#include "base/text.h"

#include <string.h>

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* A telling word must end a part of the name: API_KEY and --password count, --keyspace does not. */
static bool names_secret(const char *name, size_t length)
{
    static const char *const telling[] = {"password", "passwd", "passphrase", "secret",
                                          "token",    "key",    "credential", "credentials",
                                          "auth",     "cookie"};
    for (size_t end = 1; end <= length; end++) {
        if (end < length && is_letter(name[end]))
            continue;
        for (size_t i = 0; i < COUNT_OF(telling); i++) {
            size_t left = strlen(telling[i]), at = end;
            while (left && at && (name[at - 1] | 0x20) == telling[i][left - 1])
                left--, at--;
            if (!left)
                return true;
        }
    }
    return false;
}

static size_t length_before(const char *string, char stop)
{
    size_t length = 0;
    while (string[length] && string[length] != stop)
        length++;
    return length;
}

size_t secret_safe_length(const char *previous, const char *word)
{
    size_t option = length_before(previous, '=');
    if (previous[0] == '-' && !previous[option] && word[0] != '-' && names_secret(previous, option))
        return 0;
    size_t name = 0, length = 0;
    for (; word[length]; length++) {
        const char *login = text_after(word + length, "://");
        if (login && length_before(login, '@') < length_before(login, '/'))
            return (size_t)(login - word);
        if (word[length] == '=' && names_secret(word + name, length - name))
            return length + 1;
        /* An option and its value in one word, as after sh -c. */
        if (word[length] == ' ' && word[name] == '-' && word[length + 1] != '-' &&
            names_secret(word + name, length - name))
            return length + 1;
        if (word[length] == '=' || word[length] == ' ')
            name = length + 1;
    }
    return length;
}
