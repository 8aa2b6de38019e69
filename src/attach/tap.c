#include "attach/tap.h"

#include "base/cpu.h"
#include "base/text.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = STORE_PAGE,
    BELL_SIZE = 2 * PAGE,
    SMALLEST_RING = 4 * PAGE,
    SAMPLES_IN_A_RING = 32,
    FEWEST_SAMPLES_IN_A_RING = 4,
    SAMPLE_HEADING = 256, /* at most, beside its stack */
};

/* In the order in which a sample has them. */
#ifdef __x86_64__
static const struct {
    uint8_t perf, dwarf;
} registers[] = {{PERF_REG_X86_AX, 0},   {PERF_REG_X86_BX, 3},   {PERF_REG_X86_CX, 2},
                 {PERF_REG_X86_DX, 1},   {PERF_REG_X86_SI, 4},   {PERF_REG_X86_DI, 5},
                 {PERF_REG_X86_BP, 6},   {PERF_REG_X86_SP, 7},   {PERF_REG_X86_IP, 16},
                 {PERF_REG_X86_R8, 8},   {PERF_REG_X86_R9, 9},   {PERF_REG_X86_R10, 10},
                 {PERF_REG_X86_R11, 11}, {PERF_REG_X86_R12, 12}, {PERF_REG_X86_R13, 13},
                 {PERF_REG_X86_R14, 14}, {PERF_REG_X86_R15, 15}};
#else
static const struct {
    uint8_t perf, dwarf;
} registers[] = {{CPU_PERF_PC}};
#endif

static long kernel_setting(const char *name, long absent)
{
    AUTO_FREE char *path = format_string("/proc/sys/kernel/%s", name);
    char text[32];
    return text_read_file(path, text, sizeof text) ? strtol(text, NULL, 10) : absent;
}

size_t tap_ring_size(size_t threads, size_t stack_size)
{
    struct rlimit own = {0};
    getrlimit(RLIMIT_MEMLOCK, &own);
    double allowed = (double)own.rlim_cur + 1024.0 * (double)sysconf(_SC_NPROCESSORS_ONLN) *
                                                (double)kernel_setting("perf_event_mlock_kb", 516);
    /* A quarter is left for threads that start later. */
    double share = 0.75 * allowed / (double)MAX(threads, 1) - PAGE - BELL_SIZE;
    size_t size = SMALLEST_RING;
    while (size < SAMPLES_IN_A_RING * stack_size && (geteuid() == 0 || 2.0 * (double)size <= share))
        size *= 2;
    return size;
}

static int open_event(struct perf_event_attr attributes, int thread_id)
{
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.size = PERF_ATTR_SIZE_VER4;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    attributes.task = attributes.comm = attributes.watermark = 1;
    return (int)syscall(SYS_perf_event_open, &attributes, thread_id, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int map_ring(int fd, size_t size, int rights, struct perf_event_mmap_page **ring)
{
    void *pages = fd < 0 ? MAP_FAILED : mmap(NULL, size, rights, MAP_SHARED, fd, 0);
    *ring = pages == MAP_FAILED ? NULL : pages;
    return *ring ? 0 : fd >= 0 && errno == EPERM ? ENOMEM : errno;
}

static int open_samples(struct tap *tap, int thread_id, const struct tap_settings *settings)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 1000000000 / settings->rate,
        .sample_type =
            PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_stack_user = (uint32_t)MIN(
            settings->stack_size, tap->ring_size / FEWEST_SAMPLES_IN_A_RING - SAMPLE_HEADING),
        .mmap = 1,
        .mmap2 = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .wakeup_watermark = (uint32_t)(tap->ring_size / 2),
    };
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        attributes.sample_regs_user |= UINT64_C(1) << registers[i].perf;
    tap->samples = open_event(attributes, thread_id);
    return map_ring(tap->samples, PAGE + tap->ring_size, PROT_READ | PROT_WRITE, &tap->ring);
}

int tap_open(struct tap *tap, int thread_id, const struct tap_settings *settings)
{
    /* Waking for each sample would cost the thread more than the sample does, so what must be
     * known at once has an event of its own. Its ring is read-only, which makes it overwrite. */
    *tap = (struct tap){-1, -1, .ring_size = settings->ring_size};
    if (CPU_ELF_MACHINE != EM_X86_64)
        return ENOEXEC;
    tap->bell = open_event(
        (struct perf_event_attr){.config = PERF_COUNT_SW_DUMMY, .wakeup_watermark = 1}, thread_id);
    int error = map_ring(tap->bell, BELL_SIZE, PROT_READ, &tap->bell_ring);
    while (!error && (error = open_samples(tap, thread_id, settings)) == ENOMEM &&
           tap->ring_size > SMALLEST_RING) {
        close(tap->samples);
        tap->ring_size /= 2;
        error = 0;
    }
    if (error)
        tap_close(tap);
    return error;
}

void tap_close(struct tap *tap)
{
    if (tap->ring)
        munmap(tap->ring, PAGE + tap->ring_size);
    if (tap->bell_ring)
        munmap(tap->bell_ring, BELL_SIZE);
    if (tap->samples >= 0)
        close(tap->samples);
    if (tap->bell >= 0)
        close(tap->bell);
    *tap = (struct tap){-1, -1};
}

/* Records consist of whole words, and wrap around the ring's end. */
static void copy_out(const struct tap *tap, size_t offset, void *to, size_t size)
{
    const char *data = (const char *)tap->ring + PAGE;
    size_t start = (tap->ring->data_tail + offset) & (tap->ring_size - 1);
    size_t first = MIN(size, tap->ring_size - start);
    memcpy(to, data + start, first);
    memcpy((char *)to + first, data, size - first);
}

static uint64_t word_at(const struct tap *tap, size_t offset)
{
    uint64_t word;
    copy_out(tap, offset, &word, sizeof word);
    return word;
}

uint64_t tap_next_time(const struct tap *tap)
{
    if (OBSERVE(tap->ring->data_head) == tap->ring->data_tail)
        return UINT64_MAX;
    struct perf_event_header header;
    copy_out(tap, 0, &header, sizeof header);
    return word_at(tap, header.type == PERF_RECORD_SAMPLE ? sizeof header
                                                          : header.size - sizeof(uint64_t));
}

static uint64_t scratch[(UINT16_MAX + 1) / sizeof(uint64_t)];

static void read_sample(const struct tap *tap, struct news *news)
{
    struct {
        struct perf_event_header header;
        uint64_t time, count, abi, registers[COUNT_OF(registers)], stack_room;
    } sample;
    copy_out(tap, 0, &sample, sizeof sample);
    if (sample.abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    news->kind = NEWS_SAMPLE;
    news->count = sample.count;
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        news->snapshot.registers[registers[i].dwarf] = sample.registers[i];
    if (!sample.stack_room || sample.abi != PERF_SAMPLE_REGS_ABI_64)
        return;
    news->snapshot.stack = (const char *)scratch;
    news->snapshot.stack_size = word_at(tap, sizeof sample + sample.stack_room);
    copy_out(tap, sizeof sample, scratch, news->snapshot.stack_size);
}

static void read_side_record(const struct perf_event_header *header, struct news *news)
{
    const struct {
        struct perf_event_header header;
        uint32_t pid, thread_id;
        uint64_t start, size, file_offset, device, inode, generation;
        uint32_t rights, flags;
        char path[];
    } *mapped = (const void *)header;
    switch (header->type) {
    case PERF_RECORD_MMAP2:
        news->kind = NEWS_MAPPING;
        news->mapping = (struct mapping){mapped->start, mapped->start + mapped->size,
                                         mapped->file_offset, mapped->inode, mapped->path};
        break;
    case PERF_RECORD_FORK:
        news->kind = NEWS_FORK;
        news->count = mapped->pid; /* in the same place */
        break;
    case PERF_RECORD_EXIT:
        news->kind = NEWS_EXIT;
        break;
    case PERF_RECORD_COMM:
        news->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? NEWS_EXEC : NEWS_OTHER;
        break;
    case PERF_RECORD_LOST:
        news->kind = NEWS_LOSS;
        news->count = ((const uint64_t *)header)[2]; /* after the event's id */
        break;
    default:
        break;
    }
}

void tap_take(struct tap *tap, struct news *news)
{
    struct perf_event_header header;
    copy_out(tap, 0, &header, sizeof header);
    *news = (struct news){NEWS_OTHER, tap_next_time(tap)};
    if (header.type == PERF_RECORD_SAMPLE) {
        read_sample(tap, news);
    } else {
        copy_out(tap, 0, scratch, header.size);
        read_side_record((const void *)scratch, news);
    }
    PUBLISH(tap->ring->data_tail, tap->ring->data_tail + header.size);
}

uint64_t tap_cpu_ns(const struct tap *tap)
{
    uint64_t count;
    return read(tap->samples, &count, sizeof count) == sizeof count ? count : 0;
}

static char *explain_refusal(int pid)
{
    AUTO_FREE char *process = format_string("/proc/%d", pid);
    AUTO_FREE char *memory = format_string("/proc/%d/mem", pid);
    struct stat owner, inside;
    long level = kernel_setting("perf_event_paranoid", 2);
    if (!stat(process, &owner) && owner.st_uid != geteuid()) {
        const struct passwd *user = getpwuid(owner.st_uid);
        return user ? format_string("it belongs to %s; attach as that user", user->pw_name)
                    : format_string("it belongs to user %u; attach as that user", owner.st_uid);
    }
    if (level > 2)
        return format_string("kernel.perf_event_paranoid is %ld; ask for 2, or start the program "
                             "under `stave run`, which works without perf_event",
                             level);
    if (!stat(memory, &inside) && inside.st_uid != geteuid())
        return format_string("it is set-user-ID or has made itself undumpable, so only root may");
    return format_string(
        "the system forbids it: the process has another group or more "
        "capabilities, or a container blocks perf_event; `stave run` works without");
}

char *tap_explain(int error, int pid)
{
    switch (error) {
    case ENOEXEC:
        return format_string("only x86-64 has that; start the program under `stave run`");
    case ESRCH:
        return format_string("it has ended");
    case EACCES:
    case EPERM:
        return explain_refusal(pid);
    case ENOMEM:
        return format_string("no more memory may be locked for samples; raise `ulimit -l`, or "
                             "attach to fewer processes");
    case EMFILE:
    case ENFILE:
        return format_string("too many files are open; raise `ulimit -n`, or attach to fewer "
                             "processes");
    default:
        return format_string("this kernel's perf_event cannot sample stacks (%s); start the "
                             "program under `stave run`",
                             strerror(error));
    }
}
