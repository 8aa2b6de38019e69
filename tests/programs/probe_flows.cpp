// Functions that are entered and left in every way. Each counts its own visits, and the program
// prints the counts. After a function is left abnormally it rests, with no probe firing.
#include <atomic>
#include <csetjmp>
#include <cstdio>
#include <execinfo.h>
#include <stdexcept>
#include <thread>
#include <unistd.h>
#include <vector>

// clang-format off
#define FUNCTIONS(X) \
    X(leaf) X(real) X(recurse) X(tail) X(tail_indirect) X(choose) X(thrower) X(passer) \
    X(catcher) X(jumper) X(sleeper) X(looks_back) X(threaded)
// clang-format on
#define DECLARE(name) static std::atomic<long> name##_visits;
FUNCTIONS(DECLARE)
#define KEEP extern "C" __attribute__((noinline))

enum { REST_US = 300000 };
static volatile long sink, one = 1;
static jmp_buf landing;

KEEP long flow_leaf(long value)
{
    leaf_visits++;
    return value * 3 + 1;
}

KEEP double flow_real(double a, double b, long c, long d, long e, long f, long g, long h, long i)
{
    real_visits++;
    return a / b + double(c + 2 * d + 3 * e + 4 * f + 5 * g + 6 * h + 7 * i);
}

KEEP long flow_recurse(long depth)
{
    recurse_visits++;
    if (!depth)
        return 1;
    long result = flow_recurse(depth - 1);
    sink = result;
    return result + sink;
}

KEEP long flow_tail(long value)
{
    tail_visits++;
    return value & 1 ? flow_leaf(value) : value;
}

KEEP long flow_tail_indirect(long (*volatile *function)(long), long value)
{
    tail_indirect_visits++;
    return (*function)(value);
}

KEEP long flow_choose(long which, long value)
{
    choose_visits++;
    switch (which) {
    case 0:
        return value * value;
    case 1:
        value += sink;
        [[fallthrough]];
    case 2:
        return value ^ 77;
    case 3:
        return value / 7;
    case 4:
        return flow_leaf(value);
    case 5:
        sink = 5;
        [[fallthrough]];
    default:
        return value;
    }
}

KEEP long flow_thrower(long value)
{
    thrower_visits++;
    if (value % 3 == 0)
        throw std::runtime_error("thrown");
    return value;
}

KEEP long flow_passer(long value)
{
    passer_visits++;
    std::vector<long> cleaned(size_t(one), value);
    return flow_thrower(value) + cleaned[0];
}

KEEP long flow_catcher(long value)
{
    catcher_visits++;
    try {
        return flow_passer(value) + 1;
    } catch (const std::runtime_error &) {
        return -1;
    }
}

KEEP void flow_jumper()
{
    jumper_visits++;
    longjmp(landing, 1);
}

KEEP void flow_sleeper()
{
    sleeper_visits++;
    usleep(REST_US / 3);
    sink = 0;
}

KEEP long flow_looks_back()
{
    looks_back_visits++;
    void *callers[32];
    return backtrace(callers, 32);
}

KEEP long flow_threaded(long value)
{
    threaded_visits++;
    return value + 1;
}

int main()
{
    long total = flow_recurse(one * 40) + flow_looks_back();
    long (*volatile function)(long) = flow_leaf;
    for (long i = 0; i < 3000; i++) {
        total += flow_tail(i) + flow_tail_indirect(&function, i) + flow_choose(i % 8, i);
        total += flow_catcher(i) +
                 long(flow_real(double(i), 0.5 * double(one), i, one, i, one, i, one, i));
    }
    try {
        flow_passer(3 * one);
    } catch (const std::exception &) {
        usleep(REST_US);
    }
    if (!setjmp(landing))
        flow_jumper();
    usleep(REST_US);
    flow_tail(one);
    usleep(REST_US);
    flow_sleeper();
    std::vector<std::thread> threads(3);
    for (auto &thread : threads)
        thread = std::thread([] {
            for (long value = 0; value < 500000;)
                value = flow_threaded(value);
        });
    for (auto &thread : threads)
        thread.join();
    std::printf("total %ld\n", total);
#define PRINT(name) std::printf("flow_" #name " %ld\n", name##_visits.load());
    FUNCTIONS(PRINT)
}
