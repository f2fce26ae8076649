// Compares an output with its reference, element by element.
#pragma once

#include "check/tally.h"
#include "tensor/layout.h"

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

// One of those two on the fast path, for elements that lie in `output` as `layout` has them. False
// if one is wrong, or if the caller had better extract them all; the judgement is then of no use.
bool judge_buffer_is_right(const struct reference *reference, const struct tensor *output,
                           const struct layout *layout, double zero, bool is_first,
                           struct judgement *judgement);

// Whether a sample of the outputs is right: the corners, the tails, and runs at both ends. The
// elements lie in `output` as `layout` has them, unless that is NULL.
bool judge_sample_is_right(const struct reference *reference, const struct tensor *output,
                           const struct layout *layout);

// Lists up to `most` wrong outputs, spread evenly from the first to the last. Returns how many.
int judge_list_wrong(const struct judgement *judgement, int most, int64_t *indices);

// Whether `value` is allowed by the expectation.
bool judge_accepts(const struct allowed_range *allowed, double value);

void judge_free(struct judgement *judgement);
