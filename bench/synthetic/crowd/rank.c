#include "rank.h"

#include "code.h"

#include <stdio.h>
#include <string.h>

enum { STEPS = 1000, ROW = 16, SLOW_KERNEL = 7, NOISE_US = 32, SLICES = 128, STACK_FRAMES = 32 };
enum { PATHS_OUTSIDE_STAGES = 5, PATHS_OF_STAGE = 20, PATHS_BESIDE_KERNELS = 6 };
enum { WORLD = 1, SELF, OWN_ROW };
#define MICROSECOND INT64_C(1000)
#define SETUP_NS (20000 * MICROSECOND)
#define CALL_NS (500 * MICROSECOND)
#define SLOWNESS_NS (500000 * MICROSECOND)
#define HANG_NS (10000000 * MICROSECOND)

enum call { INIT, FINALIZE, SPLIT, IRECV, ISEND, WAITALL, ALLREDUCE, RECV, CALLS };
static const char *const call_names[CALLS] = {"MPI_Init",      "MPI_Finalize", "MPI_Comm_split",
                                              "MPI_Irecv",     "MPI_Isend",    "MPI_Waitall",
                                              "MPI_Allreduce", "MPI_Recv"};

/* A node that samples may fall in. */
struct target {
    uint32_t node;
    unsigned function; /* 0 in MPI */
    bool has_callee;
    int64_t until; /* the time of this and all earlier targets */
};

struct writing {
    const struct crowd *crowd;
    const struct node *node;
    int rank;
    struct store_stream definitions, tree;
    uint32_t node_count;
    int64_t computing, in_mpi;
    size_t target_count;
    struct target targets[MOST_PATHS];
};

static unsigned stage_count(const struct crowd *crowd)
{
    return (unsigned)(crowd->paths - PATHS_OUTSIDE_STAGES + PATHS_OF_STAGE - 1 -
                      PATHS_BESIDE_KERNELS) /
           PATHS_OF_STAGE;
}

static unsigned kernel_count(const struct crowd *crowd)
{
    return (unsigned)crowd->paths - PATHS_OUTSIDE_STAGES -
           stage_count(crowd) * PATHS_BESIDE_KERNELS;
}

static int64_t least_kernel_time(unsigned kernel)
{
    return 4000 * MICROSECOND * (1 + kernel % 3);
}

/* From the end of MPI_Init to the end of the last step. */
static int64_t working_time(const struct crowd *crowd)
{
    int64_t time = SLOWNESS_NS + CALL_NS * (1 + 4 * stage_count(crowd));
    for (unsigned kernel = 0; kernel < kernel_count(crowd); kernel++)
        time += least_kernel_time(kernel) + NOISE_US * MICROSECOND;
    return time;
}

int64_t crowd_lifetime(const struct crowd *crowd)
{
    return SETUP_NS + working_time(crowd) + (crowd->hangs ? HANG_NS : SETUP_NS);
}

static bool is_slow(const struct writing *self)
{
    long ranks = self->crowd->ranks;
    return self->rank >= ranks / 2 && self->rank < ranks / 2 + MAX(ranks / 100, 1);
}

static int64_t delay_in(const struct writing *self, unsigned kernel)
{
    return MICROSECOND * ((7 * (int64_t)self->rank + 13 * (int64_t)kernel) % NOISE_US) +
           (kernel == SLOW_KERNEL && is_slow(self) ? SLOWNESS_NS : 0);
}

static void add_text(struct writing *self, enum store_type type, const void *fixed, size_t size,
                     const char *first, const char *second)
{
    bool fits = store_append_text(&self->definitions, type, fixed, size, first, second);
    stamped(self->node, &self->definitions, fits ? self : NULL);
}

static void add_fact(struct writing *self, const char *name, const char *value)
{
    add_text(self, STORE_FACT, &(struct store_fact){0}, sizeof(struct store_fact), name, value);
}

static void define_process(struct writing *self, int cpu)
{
    const struct crowd *crowd = self->crowd;
    uint64_t started = FIRST_TICK + SETUP_NS, worked = started + (uint64_t)working_time(crowd);
    store_stream_open(&self->definitions, &self->node->file);
    struct store_process process = {.id = self->definitions.id,
                                    .job = 1,
                                    .pid = self->rank + 1,
                                    .rank = self->rank,
                                    .size = (int32_t)crowd->ranks,
                                    .state = crowd->hangs ? STORE_RUNNING : STORE_EXITED,
                                    .mpi_state =
                                        crowd->hangs ? STORE_MPI_ACTIVE : STORE_MPI_FINALIZED,
                                    .started = FIRST_TICK,
                                    .ended = crowd->hangs ? 0 : worked + SETUP_NS,
                                    .mpi_started = started,
                                    .mpi_stopping = crowd->hangs ? 0 : worked,
                                    .read_cost = 256 * 10};
    APPEND(self->node, &self->definitions, STORE_PROCESS, process, 0);
    char text[64];
    snprintf(text, sizeof text, "%d", cpu);
    add_fact(self, "argument", "synthetic");
    add_fact(self, "cpus", text);
    snprintf(text, sizeof text, "%d 0", process.pid);
    add_fact(self, "queued_from", text);
    add_fact(self, "queued_until", text);
}

static void define_code(struct writing *self)
{
    static const char *const libraries[] = {"/lib/libc.so.6", "/lib/libm.so.6", "/lib/libmpi.so.40",
                                            "/lib/libfabric.so.1", "/lib/libblas.so.3"};
    const size_t size = offsetof(struct store_module, path);
    add_text(self, STORE_MODULE, &self->crowd->program, size, self->crowd->program_path, "");
    for (uint32_t i = 0; i < COUNT_OF(libraries); i++)
        add_text(self, STORE_MODULE,
                 &(struct store_module){.id = PROGRAM_MODULE + 1 + i, .build_id_size = 20}, size,
                 libraries[i], "");
    for (enum call call = 0; call < CALLS; call++)
        add_text(self, STORE_REGION,
                 &(struct store_region){.id = STORE_FIRST_DEFINED_REGION + call,
                                        .kind = STORE_KIND_MPI,
                                        .flags = call <= FINALIZE ? STORE_REGION_SETUP : 0},
                 offsetof(struct store_region, text), call_names[call], "");
}

static void define_communicators(struct writing *self)
{
    int rank = self->rank, size = (int)self->crowd->ranks;
    const struct store_communicator all[] = {
        {0, WORLD, WORLD, STORE_COMM_WORLD, .rank = rank, .size = size},
        {0, SELF, SELF, STORE_COMM_SELF, .size = 1},
        {0, OWN_ROW, OWN_ROW, STORE_COMM_DERIVED, STORE_FIRST_DEFINED_REGION + SPLIT, WORLD,
         .rank = rank % ROW, .size = MIN(size - rank / ROW * ROW, ROW), .colour = rank / ROW,
         .key = rank}};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        APPEND(self->node, &self->definitions, STORE_COMMUNICATOR, all[i], 0);
}

static uint32_t add_node(struct writing *self, uint32_t parent, uint64_t key, uint64_t place,
                         int64_t sum, uint64_t visits)
{
    uint32_t index = self->node_count++;
    int64_t each = visits ? sum / (int64_t)visits : 0;
    struct store_node node = {0, parent, {index, index}, key, place, sum, visits, each, each};
    APPEND(self->node, &self->tree, STORE_NODE, node, 0);
    return index;
}

static uint32_t add_function(struct writing *self, uint32_t parent, unsigned function, int64_t time,
                             uint64_t visits)
{
    uint64_t place = place_in(function, 0);
    return add_node(self, parent, STORE_KEY(STORE_TAG_FUNCTION, place), place, time, visits);
}

static uint32_t add_call(struct writing *self, uint32_t parent, unsigned caller, enum call call,
                         int64_t time, uint64_t visits)
{
    uint64_t place = place_in(caller, MAX(call, 1));
    return add_node(self, parent, STORE_KEY(STORE_FIRST_DEFINED_REGION + call, place), place, time,
                    visits);
}

static void add_messages(struct writing *self, uint32_t call, unsigned metric, uint64_t size,
                         unsigned bucket)
{
    add_node(self, call, STORE_CELL_KEY(metric, bucket), 0, (int64_t)(STEPS * size), STEPS);
}

static void add_target(struct writing *self, struct target target, int64_t time)
{
    *(target.function ? &self->computing : &self->in_mpi) += time;
    target.until = self->computing + self->in_mpi;
    self->targets[self->target_count++] = target;
}

static void add_stage(struct writing *self, uint32_t step, unsigned number, int64_t waiting)
{
    enum { KERNELS = PATHS_OF_STAGE - PATHS_BESIDE_KERNELS };
    unsigned function = FIRST_STAGE + number, first = number * KERNELS;
    unsigned end =
        number + 1 < stage_count(self->crowd) ? first + KERNELS : kernel_count(self->crowd);
    uint32_t stage = add_function(self, step, function, 0, STEPS);
    for (unsigned kernel = first; kernel < end; kernel++) {
        int64_t time = least_kernel_time(kernel) + delay_in(self, kernel);
        uint32_t node = add_function(self, stage, FIRST_KERNEL + kernel, time, STEPS);
        add_target(self, (struct target){node, FIRST_KERNEL + kernel, kernel == first}, time);
    }
    for (enum call call = IRECV; call <= ALLREDUCE; call++) {
        int64_t time = CALL_NS + (call == ALLREDUCE ? waiting : 0);
        uint32_t node =
            add_call(self, stage, function, call, time, call <= ISEND ? 2 * STEPS : STEPS);
        add_target(self, (struct target){node}, time);
        unsigned metric = call == ISEND ? STORE_BYTES_SENT : STORE_BYTES_RECEIVED;
        for (uint64_t size = 8; (call == ISEND || call == WAITALL) && size <= 4096; size *= 512)
            add_messages(self, node, metric, size, store_bucket(size));
        for (metric = STORE_BYTES_SENT; call == ALLREDUCE && metric <= STORE_BYTES_RECEIVED;
             metric++)
            add_messages(self, node, metric, 8 * (uint64_t)self->crowd->ranks, 0);
    }
}

/* Returns the location, with its root and an empty stack. */
static struct store_location *start_thread(struct writing *self, uint32_t id, int64_t idle,
                                           uint16_t slices, struct store_stack **stack)
{
    uint64_t end = FIRST_TICK + (uint64_t)crowd_lifetime(self->crowd);
    store_stream_open(&self->tree, &self->node->file);
    struct store_location fields = {.process = self->definitions.id,
                                    .last = end,
                                    .started = FIRST_TICK,
                                    .system_id = id,
                                    .slice_count = slices};
    struct store_location *location = APPEND(self->node, &self->tree, STORE_LOCATION, fields,
                                             slices * sizeof(struct store_slice));
    self->node_count = 0;
    add_node(self, 0, STORE_KEY(STORE_TAG_REGION, STORE_REGION_ROOT), 0, idle, 0);
    add_node(self, 0, STORE_KEY(STORE_TAG_REGION, STORE_REGION_LOST), 0, 0, 0);
    *stack = APPEND(self->node, &self->tree, STORE_STACK, (struct store_stack){0},
                    STACK_FRAMES * sizeof(struct store_frame));
    location->top = (uintptr_t)(*stack)->frames;
    return location;
}

/* The steps are short, so every slice has the same mixture. */
static void fill_slices(const struct writing *self, struct store_location *location)
{
    uint64_t whole = (uint64_t)(self->computing + self->in_mpi);
    location->slice_origin = FIRST_TICK + SETUP_NS;
    location->sliced = location->slice_origin + whole;
    location->slices_closed = self->crowd->hangs ? 0 : location->sliced;
    while (whole >> location->slice_shift >= SLICES)
        location->slice_shift++;
    uint64_t done = 0, computed = 0;
    for (struct store_slice *slice = location->slices; done < whole; slice++) {
        uint64_t length = MIN(whole - done, UINT64_C(1) << location->slice_shift);
        done += length;
        slice->computing = done * (uint64_t)self->computing / whole - computed;
        slice->mpi = length - slice->computing;
        computed += slice->computing;
    }
}

/* Each sample stands for an equal part of the time, and falls somewhere in it. */
static void add_samples(struct writing *self)
{
    uint64_t count = (uint64_t)self->crowd->samples;
    uint64_t weight = (uint64_t)(self->computing + self->in_mpi) / count;
    struct store_stream stream;
    store_stream_open(&stream, &self->node->file);
    APPEND(self->node, &stream, STORE_CHANNEL, (struct store_channel){.location = self->tree.id},
           0);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t luck = ((uint64_t)self->rank << 20 | i) * HASH_MULTIPLIER;
        luck = (luck ^ luck >> 32) * HASH_MULTIPLIER >> 16;
        int64_t at = (int64_t)(i * 7919 % count * weight + luck % weight);
        const struct target *target =
            &self->targets[BISECT(k, self->target_count - 1, self->targets[k].until <= at)];
        uint64_t places[2];
        uint16_t depth = 0;
        if (target->has_callee && luck >> 40 & 1)
            places[depth++] = place_in(FUNCTION_INTERPOLATE, 1 + (luck >> 41) % DEEPEST_INSIDE);
        if (target->function)
            places[depth++] = place_in(target->function, 1 + (luck >> 44) % DEEPEST_INSIDE);
        struct store_sample *sample =
            stamped(self->node, &stream,
                    store_begin(&stream, STORE_SAMPLE, sizeof *sample + depth * sizeof *places));
        *sample =
            (struct store_sample){sample->head,
                                  target->node,
                                  FIRST_TICK + SETUP_NS + (i + 1) * weight,
                                  weight,
                                  .flags = depth ? STORE_SAMPLE_COMPLETE : STORE_SAMPLE_IN_CALL,
                                  depth};
        memcpy(sample->places, places, depth * sizeof *places);
        store_commit(&stream, sample);
    }
    store_stream_close(&stream);
}

static void hang(struct writing *self, struct store_location *location, struct store_stack *stack,
                 uint32_t main)
{
    uint32_t call = add_call(self, main, FUNCTION_MAIN, RECV, 0, 1);
    stack->frames[1] = (struct store_frame){.entered = FIRST_TICK, .id = {main, main}};
    stack->frames[2] = (struct store_frame){.entered = location->sliced, .id = {call, call}};
    location->top = (uintptr_t)&stack->frames[2];
    location->last = location->sliced;
    location->blocking[0] = (struct store_operation){
        WORLD, (int32_t)((self->rank + 1) % self->crowd->ranks), .kind = STORE_OP_RECEIVE};
}

static void write_main_thread(struct writing *self)
{
    const struct crowd *crowd = self->crowd;
    struct store_stack *stack;
    struct store_location *location =
        start_thread(self, (uint32_t)self->rank + 1, 0, SLICES, &stack);
    /* The runtime sets room aside when MPI starts. */
    store_stream_reserve(&self->definitions, 12 << 10);
    add_fact(self, "mpi", "an imaginary MPI");
    store_stream_reserve(&self->tree, 60 << 10);
    uint32_t main = add_function(self, 0, FUNCTION_MAIN, 0, 1);
    add_call(self, main, FUNCTION_MAIN, INIT, SETUP_NS, 1);
    add_target(self, (struct target){add_call(self, main, FUNCTION_MAIN, SPLIT, CALL_NS, 1)},
               CALL_NS);
    uint32_t step = add_function(self, main, FUNCTION_STEP, 0, STEPS);
    int64_t waiting = SLOWNESS_NS;
    for (unsigned kernel = 0; kernel < kernel_count(crowd); kernel++)
        waiting += NOISE_US * MICROSECOND - delay_in(self, kernel);
    for (unsigned stage = 0; stage < stage_count(crowd); stage++)
        add_stage(self, step, stage, stage ? 0 : waiting);
    fill_slices(self, location);
    if (crowd->hangs)
        hang(self, location, stack, main);
    else
        add_call(self, main, FUNCTION_MAIN, FINALIZE, SETUP_NS, 1);
    location->cpu_ns = (uint64_t)crowd_lifetime(crowd);
    if (crowd->samples) {
        location->sampling = STORE_SAMPLED_BY_EVENT;
        location->sample_signals = (uint64_t)crowd->samples;
        location->sample_rate = (uint32_t)(1e9 * (double)crowd->samples / (double)location->cpu_ns);
        add_samples(self);
    }
    store_stream_close(&self->tree);
}

void write_rank(const struct crowd *crowd, const struct node *node, int rank, int cpu)
{
    struct writing self = {crowd, node, rank};
    define_process(&self, cpu);
    define_code(&self);
    define_communicators(&self);
    write_main_thread(&self);
    for (long helper = 1; helper <= crowd->helpers; helper++) {
        struct store_stack *stack;
        start_thread(&self, (uint32_t)(helper << 24 | rank), crowd_lifetime(crowd), SLICES / 2,
                     &stack);
        store_stream_close(&self.tree);
    }
    store_stream_close(&self.definitions);
}
