// Guesses at what a wrong kernel does. Each is the reference with one mistake put in, and is
// believed only if it reproduces the kernel's output.
#pragma once

#include "check/check_result.h"
#include "check/judge.h"
#include "check/trial.h"

enum { WRONG_SAMPLES = 32, SAMPLES = 128 };

// The evidence, and the best explanation so far.
struct diagnosis {
    const struct trial *trial;
    const struct operands *operands;
    const struct argument *argument; // the output that is wrong
    const struct reference *reference;
    const struct tensor *output;
    const struct judgement *judgement;

    int sample_count, wrong_count; // the wrong ones come first
    int64_t samples[SAMPLES];
    double values[SAMPLES], errors[SAMPLES]; // of the reference's core

    const char *name;
    char advice[sizeof((struct check_result *)0)->advice];
    int mistake;       // of the op's, if that is what has fitted; 0 for none
    bool is_ambiguous; // another diagnosis fits too
    // Further guesses are tried after one has fitted, however many outputs agree with it.
    bool is_wary;
    bool has_wide_guesses; // their bounds may be wide enough to hold the right values too
};

// Whether more guesses can still change the answer.
bool diagnosis_is_open(const struct diagnosis *diagnosis);

// Tries one guess. `guess` may share its core with the diagnosis's reference.
void diagnosis_try(struct diagnosis *diagnosis, const struct reference *guess, const char *name,
                   const char *advice_format, ...) PRINTF_LIKE(4);

// Names a cause that was found in another way.
void diagnosis_name(struct diagnosis *diagnosis, const char *name, const char *advice_format, ...)
    PRINTF_LIKE(3);

// Tries the whole reference on other tensors, one for each argument.
void diagnosis_try_tensors(struct diagnosis *diagnosis, const struct tensor *tensors,
                           const char *name, const char *subject, const char *predicate);

// The same where only one differs.
void diagnosis_try_tensor(struct diagnosis *diagnosis, int place, const struct tensor *tensor,
                          const char *name, const char *predicate);

// The families of guesses.
void hypotheses_on_sums(struct diagnosis *diagnosis); // how products are accumulated
void hypotheses_on_epilogue(
    struct diagnosis *diagnosis);                       // the steps after that, and the conversion
void hypotheses_on_inputs(struct diagnosis *diagnosis); // how values are read
void hypotheses_on_memory(
    struct diagnosis *diagnosis); // where in their buffers they are looked for
void hypotheses_on_history(struct diagnosis *diagnosis); // inputs of an earlier execution
void hypotheses_on_indices(struct diagnosis *diagnosis); // which scale, bias or operand is taken
void hypotheses_on_accumulator(struct diagnosis *diagnosis); // in what type partial sums are kept
void hypotheses_on_terms(struct diagnosis *diagnosis);       // which terms are left out or repeated

// These name what the wrong outputs have in common.
void symptoms_of_special_values(struct diagnosis *diagnosis);
void symptoms_of_conversion(struct diagnosis *diagnosis);
void symptoms_of_function_range(struct diagnosis *diagnosis);

// Rounds to a float with fewer bits, to nearest or toward zero.
struct narrow_float {
    const char *name;
    double (*round)(double x, double alpha, double beta);
};
enum { NARROW_FLOATS = 6 };
extern const struct narrow_float hypothesis_narrow_floats[NARROW_FLOATS];

// Fills the diagnosis and the advice for an output of a graph, if one explanation fits.
void hypotheses_on_graph(const struct operands *operands, int output, struct check_result *check);
