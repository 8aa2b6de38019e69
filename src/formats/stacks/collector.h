/* Adds up the call stacks that a reader finds, and makes a run's profile of them. */
#pragma once

#include "base/id_map.h"
#include "model/run.h"

/* Limits, far above real use. */
enum { MOST_PATHS = 1 << 24, MOST_COLUMNS = 256, MOST_THREADS = 1 << 20 };
#define LARGEST_AMOUNT 0x1p64
#define TOO_DEEP "a stack is more than 65,536 frames deep, the most that Stave reads"
#define TOO_MANY_PATHS "there are more than 16,777,216 call paths, the most that Stave reads"

/* The numbers only tell threads apart and order them. */
struct thread_place {
    int32_t rank;
    uint32_t process, thread, is_stream;
};

struct collected_thread {
    struct thread_place place;
    const char *command, *host; /* that the run owns, or null */
    uint32_t pid, tid;
    uint32_t location; /* set by collector_finish */
    struct location totals;
    struct id_map rows, values;
};

enum column_use { AS_TIME, AS_VISITS, AS_METRIC };

/* Something that the input measures. */
struct collected_column {
    enum column_use use;
    uint32_t metric;
    double per_second; /* 0 if it is no time */
};

struct collector {
    struct run *run;
    ARRAY(struct collected_thread) threads;
    ARRAY(struct collected_column) columns;
    double per_second; /* of the column that is the run's time; 0 if there is none */
    /* The limit that the input has passed, for the reader to tell with the place; else null. */
    const char *excess;
    struct map thread_index;
};

void collector_start(struct collector *collector, struct run *run);
void collector_free(struct collector *collector);

/* How many of a unit such as "nanoseconds", "ms" or "10ns" make a second; 0 if it is no time. */
double unit_per_second(const char *unit);

/* The first column with a unit of time is the run's time. Without any, the first stands in its
 * place. One that is called "visits" gives those. */
uint32_t collector_column(struct collector *collector, const char *name, const char *unit,
                          const char *title);

/* Its index in `threads`. */
uint32_t collector_thread(struct collector *collector, struct thread_place place);

/* The region of a frame. It is 0 for the name that stands for the time outside all regions. */
uint32_t collector_region(struct collector *collector, struct region region);

/* The path one frame further in. Region 0 leaves it as it is. */
uint32_t collector_step(struct collector *collector, uint32_t path, uint32_t region);

void collector_add(struct collector *collector, uint32_t thread, uint32_t path, uint32_t column,
                   double amount);

/* Gives the run its processes and locations, of which there is then at least one. */
void collector_finish(struct collector *collector);

/* A symbol as Stave itself would name it: demangled, and MPI_Send for PMPI_Send. The caller frees
 * the result. */
char *frame_name(const char *symbol);
