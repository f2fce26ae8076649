// Whether outputs that are all right prove enough.
#pragma once

#include "check/judge.h"
#include "problem/outcome.h"

// Those that are judged closely, and are neither zero nor saturated.
int64_t trust_telling_outputs(const struct tally *tally);

// Sets PASSED or MISTRUSTED, from a tally for each argument. If `row_parts` is not 0, the data
// made all but one in so many outputs zero.
void trust_conclude(const struct problem *problem, const struct signature *signature,
                    const struct tally *tallies, int64_t row_parts, struct outcome *outcome);

// Makes a PASSED case MISTRUSTED if the declared accumulator could hide a lost term.
void trust_narrow_sums(const struct problem *problem, bool hides_terms, struct outcome *outcome);
