// Turns a case that has failed into a finding, or into one more occurrence of one.
#pragma once

#include "fuzz/fuzz.h"

// `results` has one for each library. So has `histories` if jobs gave them; otherwise it is NULL,
// and they must be the last that the workers gave. False if the run cannot go on; a failure is
// recorded even then.
bool triage_case(struct fuzz *fuzz, const struct problem *problem, const struct result *results,
                 const struct words *histories, struct error *error);
