// Guesses at what a wrong kernel does. Each is the reference with one mistake put in, and is
// believed only if it reproduces the kernel's output.
#pragma once

#include "check/check_result.h"
#include "check/judge.h"

enum { WRONG_SAMPLES = 32, SAMPLES = 128 };

// The evidence, and the best explanation so far.
struct diagnosis {
    const struct operands *operands;
    const struct argument *argument; // the output that is wrong
    const struct reference *reference;
    const struct tensor *output;
    const struct tally *tally;

    int sample_count, wrong_count; // the wrong ones come first
    int64_t samples[SAMPLES];
    double values[SAMPLES], errors[SAMPLES]; // of the reference's core

    const char *name;
    char advice[sizeof((struct check_result *)0)->advice];
    bool is_ambiguous; // another diagnosis fits too
    // Further guesses are tried after one has fitted, however many outputs agree with it.
    bool is_wary;
};

// Whether more guesses can still change the answer.
bool diagnosis_is_open(const struct diagnosis *diagnosis);

// Tries one guess. `guess` may share its core with the diagnosis's reference.
void diagnosis_try(struct diagnosis *diagnosis, const struct reference *guess, const char *name,
                   const char *advice_format, ...) PRINTF_LIKE(4);

// The families of guesses.
void hypotheses_on_sums(struct diagnosis *diagnosis); // how products are accumulated
void hypotheses_on_epilogue(
    struct diagnosis *diagnosis);                       // the steps after that, and the conversion
void hypotheses_on_inputs(struct diagnosis *diagnosis); // how tensors are read

// Rounds to a float with fewer bits, to nearest or toward zero.
struct narrow_float {
    const char *name;
    double (*round)(double x, double alpha, double beta);
};
enum { NARROW_FLOATS = 6 };
extern const struct narrow_float hypothesis_narrow_floats[NARROW_FLOATS];

// Fills the diagnosis and the advice for an output of a graph, if one explanation fits.
void hypotheses_on_graph(const struct operands *operands, int output, struct check_result *check);
