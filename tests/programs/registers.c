/* Every way to pass a value must survive the probes, on their fast and their slow paths. */
#include <complex.h>
#include <errno.h>
#include <immintrin.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#define KEPT __attribute__((noinline))
#define CHECK(condition) (void)((condition) || puts(#condition))

static volatile double one = 1;

KEPT double doubles(double a, double b, double c, double d, double e, double f, double g, double h)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

KEPT __int128 integers(long a, long b, long c, long d, long e, long f)
{
    return (__int128)(a + 2 * b + 3 * c) << 64 | (4 * d + 5 * e + 6 * f);
}

KEPT long double extended(long double a)
{
    return a * 3;
}

KEPT double complex pair(double complex a)
{
    return a + a;
}

KEPT double variadic(int count, ...)
{
    va_list rest;
    va_start(rest, count);
    double sum = 0;
    while (count--)
        sum += va_arg(rest, double);
    va_end(rest);
    return sum;
}

#ifdef __AVX__
KEPT __m256d vectors(__m256d a, __m256d b)
{
    return a + b;
}
#endif

KEPT long nesting(long outer)
{
#ifdef __clang__
    return 2 * outer + 3;
#else
    KEPT long nested(long inner)
    {
        return outer += inner;
    }
    long first = nested(1);
    return first + nested(1);
#endif
}

/* Has no probe, so the callee that `first` picks gives a new thread its first event. */
__attribute__((no_instrument_function)) static void *check_all(void *first)
{
    for (long i = 0; i < 14; i++) {
        double x = one;
        long n = (long)x;
        errno = EDOM;
        switch (((long)first + i) % 7) {
        case 0:
            CHECK(doubles(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7) == 204);
            break;
        case 1:
            CHECK(integers(n, n + 1, n + 2, n + 3, n + 4, n + 5) == ((__int128)14 << 64 | 77));
            break;
        case 2:
            CHECK(extended(x / 2) == 1.5L);
            break;
        case 3:
            CHECK(pair(x + 2 * x * I) == 2 + 4 * I);
            break;
        case 4:
            CHECK(variadic(3, x, x + 1, x + 2) == 6);
            break;
        case 5:
            CHECK(nesting(n) == 5);
            break;
#ifdef __AVX__
        case 6: {
            __m256d sum = vectors((__m256d){x, 2, 3, 4 * x}, (__m256d){10, 20, 30 * x, 40});
            CHECK(sum[0] == 11 && sum[1] == 22 && sum[2] == 33 && sum[3] == 44);
        }
#endif
        }
        CHECK(errno == EDOM);
    }
    return NULL;
}

int main(void)
{
    for (long first = 0; first < 7; first++) {
        pthread_t thread;
        pthread_create(&thread, NULL, check_all, (void *)first);
        pthread_join(thread, NULL);
    }
    check_all(NULL);
    return 0;
}
