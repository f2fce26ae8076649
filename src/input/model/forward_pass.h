// The kernel calls of one forward pass of a decoder, for one sequence.
#pragma once

#include "base/words.h"
#include "input/model/decoder.h"

enum model_part { PART_PROJECTIONS, PART_ATTENTION, PART_NORMS, PART_HEAD, PART_COUNT };

enum { MOST_PASS_STEPS = 16 };

// Calls that are the same case.
struct pass_step {
    enum model_part part;
    char line[256]; // a driver, its options and a descriptor without a name
    char name[128]; // the modules that make these calls, joined by '+'
    int64_t calls;
    int64_t parameters; // of one call
};

struct forward_pass {
    int64_t tokens;  // the new ones
    int64_t context; // all that the last of them may attend to, the new ones included
    int64_t weights; // elements of all matrices
    int64_t cached;  // elements of all keys and values
    int count;
    struct pass_step steps[MOST_PASS_STEPS];
};

// A context that is shorter than the tokens grows to hold them.
struct forward_pass forward_pass_make(const struct decoder *decoder, int64_t tokens,
                                      int64_t context);

const char *forward_pass_part_name(enum model_part part);

// Those of the pass's cases, and the embeddings.
int64_t forward_pass_count_parameters(const struct decoder *decoder);

// Adds the work of a real pass for which there is no case.
void forward_pass_list_omissions(const struct decoder *decoder, struct words *omissions);
