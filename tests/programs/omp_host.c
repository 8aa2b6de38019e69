/* Has no OpenMP, as its weak symbols tell it. Loads the libraries it is given, after a word that
 * says how, and prints the result of each. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

__attribute__((weak)) void GOMP_parallel(void), omp_set_lock(void *);

int main(int argc, char **argv)
{
    printf("%d", GOMP_parallel || omp_set_lock || dlsym(RTLD_DEFAULT, "GOMP_barrier"));
    for (int i = 2; i < argc; i++) {
        void *library = dlopen(argv[i], (strstr(argv[1], "lazy") ? RTLD_LAZY : RTLD_NOW) |
                                            (strstr(argv[1], "global") ? RTLD_GLOBAL : RTLD_LOCAL));
        int (*thread_mask)(void) = library ? (int (*)(void))dlsym(library, "thread_mask") : NULL;
        if (!thread_mask)
            continue;
        printf(" %d", thread_mask());
        if (strstr(argv[1], "close"))
            dlclose(library);
    }
    printf("\n");
    return 0;
}
