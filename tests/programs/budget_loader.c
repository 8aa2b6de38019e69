/* budget_loader LIBRARY CALLS...: opens, runs and closes each library in turn. Fails if it notices
 * a child process. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    signal(SIGCHLD, _exit);
    for (int i = 1; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW);
        long (*run)(long) = (long (*)(long))dlsym(library, "plugin_run");
        printf("%ld\n", run(atol(argv[i + 1])));
        dlclose(library);
    }
    return waitpid(-1, NULL, WNOHANG | __WALL) != -1;
}
