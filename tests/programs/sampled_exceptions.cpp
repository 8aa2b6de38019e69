// Throws 400,000 exceptions through three frames, and prints how many it caught.
#include <cstdio>
#include <stdexcept>

__attribute__((noinline)) static void descend(int depth)
{
    if (depth == 0)
        throw std::runtime_error("planned");
    descend(depth - 1);
    __asm__ volatile("");
}

int main()
{
    int caught = 0;
    for (int i = 0; i < 400000; i++) {
        try {
            descend(2);
        } catch (const std::exception &) {
            caught++;
        }
    }
    std::printf("%d\n", caught);
    return 0;
}
