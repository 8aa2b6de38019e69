// Prints the nanoseconds for each visit in a program of 72 functions that are not inlined and take
// about 50 ns each. The whole run is timed, so the visits before they are retired count too.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <utility>
#include <vector>

namespace
{
constexpr int stage_count = 64, group_size = 8, rounds = 400000;

// A step is a chain of five cycles, so 28 steps take 50 ns at 2.8 GHz.
template <int steps> __attribute__((always_inline)) inline uint64_t mix(uint64_t value)
{
#pragma GCC unroll 64
    for (int i = 0; i < steps; i++)
        value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
    return value;
}

struct Stage {
    virtual ~Stage() = default;
    virtual uint64_t apply(uint64_t value) const = 0;
};

template <int number> struct Leaf : Stage {
    __attribute__((noinline)) uint64_t apply(uint64_t value) const override
    {
        return mix<14 + number % 8 * 4>(value + number);
    }
};

template <int first> struct Group : Stage {
    std::vector<std::unique_ptr<Stage>> members;

    template <int... offsets> explicit Group(std::integer_sequence<int, offsets...>)
    {
        (members.push_back(std::make_unique<Leaf<first + offsets>>()), ...);
    }

    __attribute__((noinline)) uint64_t apply(uint64_t value) const override
    {
        for (const auto &member : members)
            value = member->apply(value);
        return mix<28>(value + first);
    }
};

template <int... numbers> auto make_groups(std::integer_sequence<int, numbers...>)
{
    std::vector<std::unique_ptr<Stage>> groups;
    (groups.push_back(std::make_unique<Group<numbers * group_size>>(
         std::make_integer_sequence<int, group_size>{})),
     ...);
    return groups;
}
} // namespace

int main()
{
    auto groups = make_groups(std::make_integer_sequence<int, stage_count / group_size>{});
    auto start = std::chrono::steady_clock::now();
    uint64_t value = 1;
    for (int round = 0; round < rounds; round++)
        for (const auto &group : groups)
            value = group->apply(value);
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    std::printf("%.3f\n",
                taken.count() / rounds / static_cast<double>(stage_count + groups.size()));
    return value == 0;
}
