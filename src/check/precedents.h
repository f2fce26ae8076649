// Outputs that were judged right, by the bits of their input. Where an output depends on one input
// of up to 16 bits and on nothing else, the same pair of bits needs no second judging.
#pragma once

#include "check/tally.h"

struct precedent;

// Whether each output of the epilogue depends only on its element of `source`, and there are enough
// outputs to pay for a table.
bool precedents_apply(const struct epilogue *epilogue, const struct tensor *source);

// An empty table, which the caller frees.
struct precedent *precedents_new(const struct tensor *source);

// `outputs` points to the first output of the run. False unless each has a precedent. The tally
// has no extremes and no error share, since those of the precedents were counted.
bool precedents_accept(const struct precedent *table, const struct tensor *source, int64_t start,
                       int64_t count, enum dtype dtype, const void *outputs, struct tally *tally);

// Enters a run that has no wrong output. The last three are the arguments of its tally_run.
void precedents_add(struct precedent *table, const struct tensor *source, enum dtype dtype,
                    const void *outputs, const struct tally_rule *rule, const struct intervals *run,
                    const double *got);
