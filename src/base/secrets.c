#include "base/secrets.h"

#include "base/text.h"

#include <string.h>
#include <unistd.h>

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* A telling word must end a part of the name: API_KEY and --password count, --keyspace does not. */
static bool names_secret(const char *name, size_t length)
{
    static const char *const telling[] = {
        "password",    "passwd", "passphrase", "secret", "token", "key",  "credential",
        "credentials", "auth",   "cookie",     "jwt",    "_pass", "_pwd", "_pat"};
    for (size_t end = 1; end <= length; end++) {
        if (end < length && is_letter(name[end]))
            continue;
        for (size_t i = 0; i < COUNT_OF(telling); i++) {
            size_t left = strlen(telling[i]), at = end;
            while (left && at && (name[at - 1] | 0x20) == (telling[i][left - 1] | 0x20))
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

static bool holds(const char *string, char wanted)
{
    return string[length_before(string, wanted)];
}

static bool is_variables_name(const char *word)
{
    while ((*word >= 'A' && *word <= 'Z') || (*word >= '0' && *word <= '9') || *word == '_')
        word++;
    return !*word;
}

/* As --password, or the variable in `mpirun -genv API_KEY value`. In `mpirun -x API_KEY ./app`, a
 * program follows. */
static bool announces_secret(const char *previous, const char *word)
{
    bool is_variable = is_variables_name(previous) && word[0] != '/' && !text_after(word, "./");
    return (previous[0] == '-' || is_variable) && !holds(previous, '=') &&
           names_secret(previous, strlen(previous));
}

/* The shell puts the value of $API_TOKEN where no name gives it away. A short value or a path may
 * be there by chance. */
static size_t length_before_secret_value(const char *word, size_t length)
{
    enum { SHORTEST = 8 };
    for (char *const *setting = environ; setting && *setting && length; setting++) {
        size_t name = length_before(*setting, '=');
        const char *value = *setting + name + ((*setting)[name] == '=');
        size_t at = *value && *value != '/' ? 0 : length;
        while (at < length && (word[at] != *value || !text_after(word + at, value)))
            at++;
        if (at < length && strlen(value) >= SHORTEST && names_secret(*setting, name))
            length = at;
    }
    return length;
}

static size_t length_before_named_secret(const char *word)
{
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

size_t secret_safe_length(const char *previous, const char *word)
{
    if (word[0] != '-' && announces_secret(previous, word))
        return 0;
    return length_before_secret_value(word, length_before_named_secret(word));
}
