// The steps of a check: load a set of data, execute under some conditions, and judge the outputs.
// Each is true if all is well, and otherwise fills the result and the outcome.
#pragma once

#include "check/check_result.h"
#include "check/draws.h"
#include "check/execution.h"
#include "check/judge.h"
#include "ref/references.h"

// A read outside a buffer is reported only if nothing else is wrong, so that it hides nothing.
struct over_read {
    char tensor[32];
    char reason[160]; // empty if there was none
    enum pass pass;
    int round;
    unsigned conditions;
};

struct checker {
    struct trial *trial;
    struct check_result *check;
    struct outcome *outcome;
    struct over_read *over_read;
    unsigned standing_conditions; // that all executions of this trial have
    enum reference_path path;

    struct tally *tallies;   // of each output, over the passes of random data
    uint64_t *first_results; // checksums of the outputs that were judged last
    struct operands operands;
    struct references references; // for the data that is loaded, once an output has needed them
    struct draws draws;
    int64_t row_parts; // these two are as in the recipes so far
    bool hides_terms;
};

// The first five members must be set.
void checker_start(struct checker *checker);
void checker_finish(struct checker *checker);

// Places the buffers for these conditions, and loads one round of a pass into them.
bool checker_load(struct checker *checker, enum pass pass, int round, unsigned conditions);

enum scrutiny {
    SCRUTINY_FULL,
    SCRUTINY_REPEAT,    // the data was judged before, so only an output whose bits differ is now
    SCRUTINY_NO_VALUES, // only what the kernel does beside its results
};

bool checker_execute(struct checker *checker, unsigned conditions, enum scrutiny scrutiny);

// The second half of that, for an execution that the caller has made.
bool checker_judge(struct checker *checker, unsigned conditions, enum poison poison,
                   enum scrutiny scrutiny);

// Fails the case if the library has changed the floating-point state. `during` names the call.
bool checker_keeps_fp_state(struct checker *checker, struct fp_change change, const char *during);
