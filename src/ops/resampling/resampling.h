// Resampling: images scaled to another size, by the nearest element or by linear interpolation. The
// sizes are the inputs and outputs of the problem's window.
#pragma once

#include "problem/op.h"

enum resampling_algorithm { RESAMPLING_NEAREST, RESAMPLING_LINEAR };

struct resampling_params {
    enum resampling_algorithm algorithm;
};

static inline bool resampling_is_linear(const struct problem *problem) {
    return PARAMS_OF(problem, resampling_params)->algorithm == RESAMPLING_LINEAR;
}

enum resampling_mistake {
    RESAMPLING_ALIGNS_CORNERS = 1,
    RESAMPLING_LACKS_HALF,
    RESAMPLING_ROUNDS_TIES_DOWN,
    RESAMPLING_PADS_WITH_ZEROS,
    RESAMPLING_TAKES_OTHER_ALGORITHM,
};

extern const struct syntax resampling_syntax;

// How many elements of the input go into an average output.
double resampling_terms(const struct problem *problem);

bool resampling_reference(const struct operands *operands, struct references *references);
