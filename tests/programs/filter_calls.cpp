// main > "set up" > outer > physics::Cell::Cell, middle > "step" > leaf
#include <stave/stave.h>

#define KEEP __attribute__((noinline))
static volatile int sink;

namespace physics
{
struct Cell {
    KEEP explicit Cell(int value);
};

Cell::Cell(int value)
{
    sink = value;
}
} // namespace physics

#line 1 "library/leaf.cpp"
extern "C" KEEP void leaf()
{
    sink = 1;
}
#line 25 "filter_calls.cpp"

KEEP void middle(int, double)
{
    stave_region_begin("step");
    leaf();
    stave_region_end("step");
    sink = 2;
}

extern "C" KEEP void outer()
{
    physics::Cell cell(sink);
    for (int i = 0; i < 100; i++)
        middle(sink, sink);
    sink = 3;
}

int main()
{
    stave_region_begin("set up");
    outer();
    stave_region_end("set up");
}
