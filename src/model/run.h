/* A run as analysis and views see it. Times are seconds from the run's start, and NAN if unknown.
 * All strings are valid UTF-8 and live as long as the run. */
#pragma once

#include "base/draft.h"
#include "base/error.h"
#include "base/map.h"
#include "model/event.h"
#include "model/ranks.h"
#include "store/format.h"

enum { ROOT_PATH = 0, UNKNOWN_SITE = 0, NO_COMMUNICATOR = 0 };

/* There is one region for each name. Where a kernel and a function of the host share one, the later
 * gets " (device)" or " (host)" after it. */
struct region { // NOLINT(clang-analyzer-optin.performance.Padding): initialisers rely on the order
    const char *name;
    const char *file; /* null if unknown */
    unsigned line;
    enum store_region_kind kind;
    unsigned flags;
    const char *library; /* of a function; else null */
    enum store_paradigm paradigm;
};

/* A node of the call tree that all locations share. Parents come before their children. The root
 * stands for the time outside every region, and is never shown as one. */
struct path {
    uint32_t parent, region, depth;
};

/* Where a call was made. */
struct site {
    const char *function;
    const char *file;    /* null if unknown */
    const char *library; /* the last part of its path */
    unsigned line;
};

/* The first four are those of enum STORE_BYTES_SENT and on. */
struct metric {
    const char *name, *unit;
    bool is_integer;
    bool unknown;       /* another tool's file does not tell, so it is not 0 but has no values */
    bool has_own_table; /* and so is not listed with the values */
    bool is_counter;
    bool estimated;                  /* scaled up, since the counter took turns with others */
    const char *title, *description; /* for people; either may be null */
    const char *parent;              /* the name of a metric that includes this one, or null */
};

/* What a location did on a path from one site. A location may have several rows for a path. */
struct row {
    uint32_t path, site;
    uint64_t visits; /* begun */
    double exclusive_s;
    double shortest_s, longest_s; /* inclusive, of one visit */
    double off_cpu_s;             /* part of exclusive_s; estimated from samples */
    bool sampled;                 /* visits are not known */
};

struct value {
    uint32_t path, site, metric, bucket;
    uint64_t count;
    double sum, min, max;
};

/* Calls of one kind on one file. Bucket 0 has their number and seconds. The others have those that
 * read or wrote a size of that bucket, and the bytes. */
struct file_access {
    uint32_t file, path, site;
    uint8_t layer, operation, bucket;
    uint64_t count;
    double amount;
};

struct heap_use {
    double allocations, bytes;
    double peak_bytes;              /* held when the process held most */
    double kept_blocks, kept_bytes; /* not freed */
};

struct heap_path {
    uint32_t path, site;
    struct heap_use use;
    double largest;
    bool is_estimate;
};

/* A process's memory. Several of its threads may have the same path. */
struct process_heap {
    struct heap_use use;
    double peak_s; /* from the process's start */
    bool is_exact;
    size_t path_count;
    struct heap_path paths[];
};

/* Sampled time on a source line. */
struct line_time {
    uint32_t site;
    double seconds;
};

/* An executable or library that ran. */
struct module_file {
    const struct store_module *identity;
    const char *path;
    bool is_system; /* libc and its like */
    bool is_stave;
};

/* Sampled CPU time at an address of a module. That in system libraries counts at the call. */
struct address_time {
    uint32_t module, site;
    uint64_t address; /* of any byte of the instruction */
    double seconds;
    bool in_library;
};

/* One sample. */
struct moment {
    int64_t time;
    float weight_s;
    uint32_t path, site;
};

/* A region's inclusive time. */
struct region_time {
    uint32_t region;
    double seconds;
};

struct slice {
    float computing_s, mpi_s, off_cpu_s;
};

/* Something that an open MPI call waits for. */
struct operation {
    enum store_operation_kind kind;
    uint32_t communicator;
    int peer; /* a rank of the communicator, STORE_ANY or STORE_NOBODY */
    int tag;
};

/* OpenSHMEM's transfers that a location made to and from one rank. */
struct partner {
    int rank;
    uint64_t transfers, sent, received;
};

/* Why a location's events end. */
enum trace_end {
    TRACE_WHOLE, /* with the location itself, or a kill */
    TRACE_AT_LIMIT,
    TRACE_DISK_FULL,
    TRACE_DAMAGED,
    TRACE_CUT,
};

/* The part of a location's life that its events cover. */
struct coverage {
    int64_t from, until;
    bool starts_late; /* earlier events were overwritten or cut off */
    enum trace_end end;
    uint64_t bytes; /* that the events take in the run's files */
};

/* A thread's place in one of the run's grids. */
struct grid_place {
    const struct grid_place *next;
    uint32_t grid;
    uint32_t coordinates[];
};

struct location {
    uint32_t process;
    uint32_t thread; /* numbered within the process, in order of their start */
    enum store_location_kind kind;
    uint32_t system_id; /* of a stream: its number. Work that overlaps takes several locations */
    uint32_t device;    /* of a stream: an index into its process's, if that has any */
    const char *cpus;   /* that it might run on, when last seen; null if unknown */
    const char *name;   /* that another tool's file gives a thread, or null */
    const struct grid_place *grid_places;
    bool idles_outside; /* its file shows no work outside its regions */
    bool ended;         /* by itself, before its process */
    double start_s, end_s;
    ARRAY(struct row) rows;
    ARRAY(struct value) values;
    ARRAY(struct file_access) accesses;
    ARRAY(struct partner) partners;
    /* As another tool's profile gives them, since its call paths may be too short to tell. */
    ARRAY(struct region_time) inclusive_times;

    /* For the thread that started MPI, these leave out start-up and shutdown. */
    double slice_origin_s, slice_width_s;
    ARRAY(struct slice) slices;
    double computing_s, mpi_s, off_cpu_s;
    bool queue_known;
    double queued_s; /* ready to run, but without a CPU */

    /* Where it was last. */
    uint32_t open_path, open_site;
    double open_for_s;
    ARRAY(struct operation) operations;

    enum store_sampling sampling;
    unsigned sample_rate;    /* as asked for */
    uint64_t sample_signals; /* a long run keeps only some */
    uint64_t samples;
    uint64_t unwound_samples; /* those outside library calls */
    uint64_t broken_samples;  /* those of them that did not reach their root */
    double cpu_s;
    ARRAY(struct line_time) lines;
    ARRAY(struct moment) moments;
    ARRAY(struct address_time) spots;
    double sampled_cpu_s; /* that all its samples stand for */

    uint64_t events;
    struct coverage coverage;
    double overhead_s; /* an estimate */

    /* Null unless its arrays lie in the run's depot. `rows` and `values` then have only their
     * counts, and rows.h reads them from these. */
    struct depot_block *block;
    struct brief_row *brief_rows;
    struct brief_value *brief_values;
};

enum process_outcome {
    PROCESS_FINISHED,
    PROCESS_RUNNING,
    PROCESS_KILLED,
    PROCESS_ABORTED,
    PROCESS_UNFINALIZED,
};

/* A device as one process used it. */
struct device {
    const char *name;
    enum store_paradigm paradigm;
    uint32_t number;
    double busy_s; /* any of its streams worked; NAN if only the locations tell */
    uint64_t dropped;
    double allocations, allocated_bytes, peak_bytes;
};

struct process {
    uint32_t job;
    int rank; /* a child has its parent's; 0 without MPI */
    int world_size;
    int pid;
    bool uses_mpi;
    enum process_outcome outcome;
    int abort_code;
    const char *host, *command, *cpus, *mpi_library; /* the last two may be null */
    double start_s, end_s, mpi_start_s, mpi_stop_s;
    uint32_t first_location, location_count;
    const struct process_heap *heap; /* null without --memory */
    struct device *devices;          /* another tool's file may have streams without any */
    uint32_t device_count;
};

/* The members from `position` on are the world ranks of `range`. */
struct members {
    int position;
    struct store_range range;
};

struct group {
    int size;
    ARRAY(struct members) parts; /* in order; with gaps where ranks were not measured */
};

struct dimension {
    int size;
    bool periodic;
};

enum { MOST_GRID_DIMENSIONS = 16 };

/* A Cartesian topology that the program lays over its threads. */
struct grid {
    const char *name;
    uint32_t dimension_count;
    struct dimension dimensions[MOST_GRID_DIMENSIONS];
    const char *dimension_names[MOST_GRID_DIMENSIONS];
};

/* In a neighbourhood collective, the member `to` receives from the member `from`. */
struct link {
    int from, to;
};

struct communicator {
    const char *name; /* MPI_COMM_WORLD, MPI_COMM_SELF or the constructor */
    uint32_t job, parent;
    struct group sides[2]; /* the second is empty unless it is an inter-communicator */
    bool ambiguous;
    ARRAY(struct dimension) dimensions; /* if it is Cartesian; members are in row-major order */
    ARRAY(struct link) links;           /* if it has any topology; sorted by `to` */
    const char *label;                  /* that the program gave it, or null */
    bool is_shmem;                      /* a team or an active set, which has one window */
};

/* For one-sided communication. */
struct window {
    uint32_t communicator;
    const char *constructor; /* such as MPI_Win_allocate; null if unknown */
};

struct problem {
    const char *kind, *message;
    const char *file; /* null if it has no place */
    unsigned line;
    struct rank_set ranks;
    const struct fault *fault; /* with the details, if `stave check` found it; else null */
};

struct fact {
    const char *name, *value;
};

struct run {
    const char *format; /* the title of another tool's; null for Stave's own */
    const char *directory, *command, *working_directory, *version;
    const char *data_directory; /* of Stave's own files; `directory` is what the user named */
    struct draft unpacked;      /* that directory, if it lasts only as long as the run */
    const char *processor, *vector_unit; /* null if unknown */
    int64_t start_unix_s;
    double wall_s;
    bool complete, is_live;
    bool is_attached; /* its processes were sampled from outside, for a part of their lives */
    /* Read from a profile, which tells how long things took but not when: everything starts at 0.
     */
    bool totals_only;
    uint32_t measure;        /* 1 plus the metric that run_choose_measure chose; else 0 */
    bool clocks_settled;     /* they have been repaired, or are to stay as recorded */
    int exit_status, signal; /* of the command; -1 and 0 if there is none */
    uint32_t job_count;
    uint64_t events;
    ARRAY(struct fact) environment;
    ARRAY(struct fact) parameters;    /* from `stave run --param` */
    ARRAY(struct fact) counter_facts; /* `counter` and `derived`, as docs/format.md has them */
    ARRAY(const char *) hosts;
    ARRAY(struct process) processes;  /* by rank, then by start */
    ARRAY(struct location) locations; /* in the order of their processes */
    ARRAY(struct region) regions;
    ARRAY(struct path) paths;
    ARRAY(struct site) sites;
    ARRAY(struct module_file) modules;
    ARRAY(struct metric) metrics;
    ARRAY(struct communicator) communicators;
    ARRAY(struct window) windows;
    ARRAY(struct grid) grids;
    ARRAY(struct group) groups; /* that events name */
    ARRAY(struct problem) problems;
    ARRAY(const char *) files;
    bool has_io;                /* its locations' accesses were recorded */
    struct trace_source *trace; /* null if it has none, or it was not asked for */
    bool has_unread_trace;      /* it has one, but only the locations' coverage was loaded */
    struct depot *depot;        /* null if every location owns its arrays */
    struct check *check;        /* see faults.h; null unless `stave check` made the run */

    struct arena arena;
    struct map region_index, path_index, site_index, metric_index, problem_index;
    struct map file_index;
};

struct run *run_new(void);
void run_free(struct run **run);
#define AUTO_RUN CLEANUP(run_free) struct run
void location_free(struct location *location);

/* As fmin and fmax, without the call. */
static inline double lesser(double a, double b)
{
    return __builtin_isnan(a) || b < a ? b : a;
}

static inline double greater(double a, double b)
{
    return __builtin_isnan(a) || b > a ? b : a;
}

static inline bool run_is_traced(const struct run *run)
{
    return run->trace || run->has_unread_trace;
}

/* A copy of foreign text that the run owns. Passes null through. */
const char *run_text(struct run *run, const char *text);

/* Each returns the index of the equal item, which it adds if need be. They copy the strings. */
uint32_t run_region(struct run *run, struct region region);
uint32_t run_path(struct run *run, uint32_t parent, uint32_t region);
uint32_t run_site(struct run *run, struct site site);
uint32_t run_metric(struct run *run, struct metric metric);

/* Problems with the same message are one, for all their ranks. `rank` may be -1. */
struct problem *run_problem(struct run *run, const char *kind, int rank, const char *format, ...)
    PRINTF(4, 5);

static inline const struct region *run_path_region(const struct run *run, uint32_t path)
{
    return &run->regions.items[run->paths.items[path].region];
}

/* Time on a path that is known only from samples. */
struct row sampled_row(uint32_t path, double seconds);

/* Time off the CPU outside all regions gets a region of its own, for there is none to show it on.
 */
#define OFF_CPU_NAME "(off CPU)"
void location_add_off_cpu(struct run *run, struct location *location, double seconds);

/* The names on a path from the root down, as an array or a string. The caller frees the result. */
const char **run_path_names(const struct run *run, uint32_t path);
char *run_path_text(const struct run *run, uint32_t path, const char *separator);

static inline bool region_is_on_device(const struct region *region)
{
    return region->flags & STORE_REGION_ON_DEVICE;
}

static inline bool location_is_thread(const struct location *location)
{
    return location->kind == STORE_THREAD;
}

/* A process's threads come before its streams. */
uint32_t process_thread_count(const struct run *run, const struct process *process);

/* Whether it stands for the time in which recording was off. */
bool region_is_pause(const struct region *region);

/* Whether this is the C, C++ or Fortran runtime library. `name` may be null. */
bool is_system_library(const char *name);
bool is_stave_library(const char *name);
bool is_openmp_library(const char *name);

/* An error if none of these ranks was measured, and a problem if a whole entry of the list matches
 * none. `typed` is how the user gave them. */
MUST_USE struct error *run_check_ranks(struct run *run, const struct rank_set *ranks,
                                       const char *typed);

/* What --io and --memory add are totals over the whole run, and no part of an interval. */
void run_forget_resources(struct run *run);

/* Null if no process used MPI. */
const char *run_mpi_library(const struct run *run);

const char *sampling_method_name(enum store_sampling method);
const char *region_kind_name(enum store_region_kind kind);
/* In lower case, as "opencl". Null for STORE_PARADIGM_NONE. */
const char *paradigm_name(enum store_paradigm paradigm);
const char *process_outcome_name(enum process_outcome outcome);
