/* The first screen's part on what went wrong. */
#pragma once

#include "model/profile.h"
#include "views/screen.h"

void say_problems(const struct run *run, const struct screen *screen);

/* Where each unfinished thread was last. */
void say_positions(const struct profile *profile, const struct screen *screen);
