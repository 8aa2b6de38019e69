/* Laws in the performance model normal form: a constant, plus terms that are each a product of
 * x^i * log2(x)^j for the variables x. */
#pragma once

#include "base/compiler.h"

enum { MOST_VARIABLES = 3, MOST_TERMS = 3, GROWTH_COUNT = 52, NO_GROWTH = 0 };

/* x^(numerator / denominator) * log2(x)^logs */
struct growth {
    int numerator, denominator, logs;
};

/* The first COMMON_GROWTHS have whole or half exponents. */
extern const struct growth growths[GROWTH_COUNT];
enum { COMMON_GROWTHS = 22, LINEAR_GROWTH = 1 };

double growth_at(unsigned growth, double x);

struct term {
    uint8_t growths[MOST_VARIABLES];
};

struct shape {
    bool has_constant;
    uint8_t term_count;
    struct term terms[MOST_TERMS];
};

struct law {
    struct shape shape;
    double constant, coefficients[MOST_TERMS];
};
