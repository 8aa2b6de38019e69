/* The runtime's private copies of the routines that compilers call unasked. Libc's use vector
 * registers, which a probe must leave alone, and the program may have replaced them. */
#include "base/compiler.h"

HIDDEN void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
#ifdef __x86_64__
    void *at = to;
    __asm__ volatile("rep movsb" : "+D"(at), "+S"(from), "+c"(size) : : "memory");
#else
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const char *)from)[i];
#endif
    return to;
}

HIDDEN void *memset(void *to, int byte, size_t size)
{
#ifdef __x86_64__
    void *at = to;
    __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
#else
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = (char)byte;
#endif
    return to;
}

HIDDEN int memcmp(const void *left, const void *right, size_t size)
{
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

HIDDEN size_t strlen(const char *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

HIDDEN int strcmp(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return (unsigned char)*a - (unsigned char)*b;
}
