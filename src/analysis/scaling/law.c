#include "analysis/scaling/law.h"

#include <math.h>

/* Extra-P's 42, and nine that fall, for strong scaling. */
const struct growth growths[GROWTH_COUNT] = {
    {0, 1, 0},  {1, 1, 0},  {0, 1, 1},  {0, 1, 2},  {1, 2, 0},  {1, 2, 1},  {1, 2, 2}, {1, 1, 1},
    {1, 1, 2},  {3, 2, 0},  {3, 2, 1},  {3, 2, 2},  {2, 1, 0},  {2, 1, 1},  {2, 1, 2}, {5, 2, 0},
    {3, 1, 0},  {3, 1, 1},  {-1, 1, 0}, {-1, 1, 1}, {-1, 2, 0}, {-2, 1, 0},

    {5, 2, 1},  {5, 2, 2},  {1, 3, 0},  {1, 3, 1},  {1, 3, 2},  {2, 3, 0},  {2, 3, 1}, {2, 3, 2},
    {1, 4, 0},  {1, 4, 1},  {1, 4, 2},  {3, 4, 0},  {3, 4, 1},  {3, 4, 2},  {5, 4, 0}, {5, 4, 1},
    {4, 3, 0},  {4, 3, 1},  {4, 5, 0},  {5, 3, 0},  {7, 4, 0},  {9, 4, 0},  {7, 3, 0}, {8, 3, 0},
    {11, 4, 0}, {-1, 3, 0}, {-2, 3, 0}, {-3, 4, 0}, {-4, 3, 0}, {-3, 2, 0},
};

double growth_at(unsigned index, double x)
{
    const struct growth *growth = &growths[index];
    return index == NO_GROWTH ? 1
                              : pow(x, (double)growth->numerator / growth->denominator) *
                                    pow(log2(x), growth->logs);
}
