// The exact pass, for a kernel that declares a narrow accumulator. The bound of a long sum would
// hide a lost term, so each round has only a few terms that are not zero, and all rounds together
// have every term.
#pragma once

#include "data/datagen.h"

// For sums of products, whose values are so small that the accumulator holds each partial sum.

// How many units each float factor may have, for sums of this many terms.
double narrow_sums_steps(const struct problem *problem, double terms);

// Call it when the factors, the bias and the old dst have their rules.
void narrow_sums_choose(const struct datagen *datagen);

// Zeroes the elements that belong to other rounds than the recipe's.
void narrow_sums_thin(const struct recipe *recipe, struct tensor *tensors);

// For sums along rows. The rule's `live` is 0 unless this thins them, which it does in the exact
// pass and the later ones. `offset` then counts the rows of earlier rounds.
void narrow_sums_choose_rows(const struct datagen *datagen, struct fill_rule *rule, int64_t rows,
                             int64_t length);

// Whether a term of such a row counts. The first row has the last one.
bool narrow_sums_is_live(const struct fill_rule *rule, int64_t row, int64_t place, int64_t length);

// For sums of so many terms with random signs, which are not thinned.
void narrow_sums_note_length(const struct datagen *datagen, int64_t terms);
