/* Prints a line for each SIGUSR1 or SIGTERM, until its input ends. */
#include <signal.h>
#include <unistd.h>

static void note(int number)
{
    if (write(1, number == SIGTERM ? "TERM\n" : "USR1\n", 5) < 0)
        _exit(1);
}

int main(void)
{
    char byte;
    signal(SIGUSR1, note);
    signal(SIGTERM, note);
    if (write(1, "ready\n", 6) < 0)
        return 1;
    return (int)read(0, &byte, 1);
}
