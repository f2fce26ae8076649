// Test data for sums of products, for an op that has a `summation`.
#pragma once

#include "data/datagen.h"

// Sets the two factors, and returns the deviation of their scaled sum.
double products_choose_factors(const struct datagen *datagen);

// The same, and then the epilogue.
void products_choose_data(const struct datagen *datagen);

// Narrows integers until their root mean square is at most `rms`, or they are at `fewest` steps.
void products_narrow(struct fill_rule *rule, double rms, double fewest);

// Keeps integer weights to what such a kernel multiplies without loss.
void products_respect_limits(struct fill_rule *wei, struct arithmetic arithmetic);
