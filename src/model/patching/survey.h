/* What a whole binary says about each of its functions: where they lie, how deep their stacks are,
 * and where control can come into them from elsewhere. */
#pragma once

#include "model/patching/image.h"

/* The code that one entry of the unwind table covers. */
struct unwound_range {
    uint64_t start, end;
    uint64_t exception_table; /* or 0 */
};

/* Something that looks like a jump to `target`, or like a pointer to it. */
struct reference {
    uint64_t target;
    uint64_t source; /* 0 for a pointer in data */
};

struct survey {
    const struct image *image;
    Dwarf_CFI *rules;
    ARRAY(struct unwound_range) ranges; /* sorted */
    ARRAY(struct reference) references; /* sorted by target; none to the start of a range */
};

typedef ARRAY(uint64_t) address_list;

void survey_open(struct survey *survey, const struct image *image);
void survey_close(struct survey *survey);

/* The position of the first range that ends after the address. */
size_t survey_first_range(const struct survey *survey, uint64_t address);
const struct unwound_range *survey_range_at(const struct survey *survey, uint64_t address);

size_t survey_first_reference(const struct survey *survey, uint64_t target);

/* Whether the return address is on top of the stack before the instruction at this address. */
bool survey_is_frameless(const struct survey *survey, uint64_t address);

/* Adds the places at which exceptions enter the range. False if its table cannot be read. */
bool survey_landing_pads(const struct survey *survey, const struct unwound_range *range,
                         address_list *pads);
