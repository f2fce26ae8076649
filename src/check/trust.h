// Whether outputs that are all right prove enough.
#pragma once

#include "check/judge.h"
#include "problem/outcome.h"

// Those that are judged closely, and are neither zero nor saturated.
int64_t trust_telling_outputs(const struct tally *tally);

// Sets PASSED or MISTRUSTED, from a tally for each argument.
void trust_conclude(const struct problem *problem, const struct signature *signature,
                    const struct tally *tallies, struct outcome *outcome);
