// Compares an output with its reference, element by element.
#pragma once

#include "ref/reference.h"
#include "tensor/layout.h"

struct tally {
    int64_t total;
    int64_t errors;
    int64_t unjudged;   // nothing can be said of them, or their bounds are too wide to mean much
    int64_t trivial;    // zero or saturated, so right for many wrong reasons
    double least, most; // of the outputs
    double error_share; // see check/error_share.h
};

// Zero-initialise it, and release it with judge_free.
struct judgement {
    struct tally tally;
    uint8_t *wrong;            // for each output, whether it is; NULL if none is
    bool distrusted_fast_path; // it disagreed with the scalar code, which then did all the work
};

// `zero` is the output's zero point.
void judge_output(const struct reference *reference, const struct tensor *output, double zero,
                  enum reference_path path, struct judgement *judgement);

// The same with a smaller audit of the fast path, which must have passed a whole one for this
// output on other data.
void judge_output_again(const struct reference *reference, const struct tensor *output, double zero,
                        enum reference_path path, struct judgement *judgement);

// Whether a sample of the outputs is right: the corners, the tails, and runs at both ends. The
// elements lie in `output` as `layout` has them, unless that is NULL.
bool judge_sample_is_right(const struct reference *reference, const struct tensor *output,
                           const struct layout *layout);

// Lists up to `most` wrong outputs, spread evenly from the first to the last. Returns how many.
int judge_list_wrong(const struct judgement *judgement, int most, int64_t *indices);

// Whether `value` is allowed by the expectation.
bool judge_accepts(const struct allowed_range *allowed, double value);

void judge_add_tally(struct tally *sum, const struct tally *part);
void judge_free(struct judgement *judgement);
