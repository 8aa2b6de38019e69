#define KEPT __attribute__((noinline))

static volatile int sink;

namespace physics
{
template <typename T> struct Grid {
    KEPT void step(T amount) const
    {
        sink = sink + int(amount);
    }
    KEPT int operator()(int index)
    {
        return sink = index;
    }
};
} // namespace physics

KEPT void scale(int n)
{
    sink = n;
}

KEPT void scale(double n)
{
    sink = int(n * 2);
}

int main()
{
    physics::Grid<double> grid;
    grid.step(sink);
    grid(sink);
    scale(sink);
    scale(double(sink));
    return 0;
}
