// Two threads take turns at a std::mutex.
#include <mutex>
#include <thread>
#include <unistd.h>

static std::mutex mutex;

__attribute__((noinline)) static void take_turn()
{
    std::lock_guard<std::mutex> guard(mutex);
    usleep(200000);
}

int main()
{
    std::thread other(take_turn);
    take_turn();
    other.join();
}
