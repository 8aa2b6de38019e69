#include <stave/stave.h>

__attribute__((noinline)) void attempt(int i)
{
    stave::Region region("try");
    if (i % 2)
        throw i;
}

int main()
{
    stave::Phase phase("all");
    for (int i = 0; i < 4; i++) {
        try {
            attempt(i);
        } catch (int) {
            stave::Region region("recover");
        }
    }
}
