/* The first argument picks a use of the user API, right or wrong. */
#include <math.h>
#include <stave/stave.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

KEPT static void work(void)
{
    usleep(1000);
}

KEPT static void nested(void)
{
    char name[16];
    stave_phase_begin("stage");
    for (int i = 0; i < 4; i++) {
        snprintf(name, sizeof name, "step %d", i % 2);
        stave_region_begin(name);
        work();
        stave_region_end(name);
    }
    stave_region_begin(NULL);
    stave_region_end("");
    stave_phase_end("stage");
}

KEPT static void overlapping(void)
{
    stave_region_begin("first");
    stave_region_begin("second");
    stave_region_end("first");
    work();
    stave_region_end("second");
    work();
}

KEPT static void not_begun(void)
{
    stave_region_end("ghost");
    work();
}

KEPT static void start_timer(void)
{
    stave_region_begin("timer");
}

KEPT static void stop_timer(void)
{
    stave_region_end("timer");
}

KEPT static void helpers(void)
{
    for (int i = 0; i < 3; i++) {
        start_timer();
        work();
        stop_timer();
    }
    work();
}

KEPT static void not_ended(void)
{
    for (int i = 0; i < 100; i++)
        start_timer();
}

KEPT static void values(void)
{
    double numbers[] = {2.5, -1, NAN, 4, INFINITY};
    for (int i = 0; i < 5; i++)
        stave_value("residual", numbers[i]);
    stave_value("bytes_sent", 7);
}

KEPT static void paused(void)
{
    work();
    stave_recording_off();
    printf("%d", stave_is_recording());
    work();
    stave_region_begin("unseen");
    stave_value("unseen", 1);
    usleep(200000);
    stave_recording_on();
    stave_region_end("unseen");
    printf("%d", stave_is_recording());
    work();
}

int main(int argc, char **argv)
{
#define CASE(name)               \
    if (!strcmp(argv[1], #name)) \
    name()
    CASE(nested);
    CASE(overlapping);
    CASE(not_begun);
    CASE(helpers);
    CASE(not_ended);
    CASE(values);
    CASE(paused);
    /* Further arguments are names. */
    for (int i = 2; i < argc; i++) {
        stave_phase_begin(argv[i]);
        stave_value(argv[i], i);
        stave_phase_end(argv[i]);
    }
    return 0;
}
