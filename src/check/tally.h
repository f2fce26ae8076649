// Counts what the outputs of a run show, once their intervals are known.
#pragma once

#include "ref/reference.h"

struct tally {
    int64_t total;
    int64_t errors;
    int64_t unjudged;   // nothing can be said of them, or their bounds are too wide to mean much
    int64_t trivial;    // zero or saturated, so right for many wrong reasons
    double least, most; // of the outputs
    double error_share; // see check/error_share.h
};

// What makes an output trivial, and an interval too wide.
struct tally_rule {
    double zero, lowest, highest;
    double center, step, relative;
};

// `zero` is the output's zero point.
struct tally_rule tally_rule_of(const struct reference *reference, enum dtype dtype, double zero);

// The specification, for intervals that are rounded to the output's type. It leaves the error
// share at 0.
struct tally tally_run(const struct tally_rule *rule, const struct intervals *run,
                       const double *got);

// The same for the output at `place` of the run alone.
struct tally tally_one(const struct tally_rule *rule, const struct intervals *run,
                       const double *got, int64_t place);

void tally_join(struct tally *sum, const struct tally *part);
