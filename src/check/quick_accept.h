// The fast path of the tally, for a run in which all outputs are judged and right. It works in
// f32, and fails nothing: a run that it does not accept is left to tally_run.
#pragma once

#include "check/tally.h"
#include "ref/prediction.h"

struct quick_rule {
    enum { QUICK_NONE, QUICK_F32, QUICK_NARROW_FLOAT, QUICK_INTEGER } kind; // the output's type
    float zero, lowest, highest;                                            // see tally_rule
    float center, step, relative;
    float limit;          // a magnitude that no end of an interval may reach
    float least_normal;   // of the output's type
    float unit;           // the distance between its values from 1 to 2
    float flushed_below;  // a result of less magnitude may become 0
    float least_ordinary; // below it, the interval of a prediction may be wide
};

// Its kind is QUICK_NONE if the output's type or rounding has no fast path.
struct quick_rule quick_rule_of(const struct epilogue *epilogue, const struct tally_rule *rule);

enum quick_verdict {
    QUICK_DECLINED,
    QUICK_ACCEPTED,
    QUICK_NEEDS_SHARE // accepted, but an output may have a larger error share than `share`
};

// These fill the tally, but for its error share, unless they decline. The intervals are not yet
// rounded.
enum quick_verdict quick_accept_intervals(const struct quick_rule *rule,
                                          const struct intervals *run, const float *got,
                                          double share, struct tally *tally);

// The same for a core's results where no epilogue follows.
enum quick_verdict quick_accept_values(const struct quick_rule *rule, int64_t count,
                                       const double *values, const double *errors, const float *got,
                                       double share, struct tally *tally);

// Accepts outputs that are the correctly rounded results, whose error share is 0.
bool quick_accept_prediction(const struct quick_rule *rule, int64_t count,
                             const struct prediction *prediction, const float *got,
                             struct tally *tally);
