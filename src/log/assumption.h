// What a log does not say, or says in terms that no case has.
#pragma once

enum assumption {
    ASSUMED_VALUES,
    ASSUMED_COMPENSATION,
    ASSUMED_ANY,
    ASSUMED_OUTPUT_SCALE,
    ASSUMED_POST_OP,
    ASSUMED_NO_ATTRIBUTES,
    ASSUMED_BIAS_MASK,
    ASSUMED_FLAT,
    ASSUMED_DENSE,
    ASSUMED_SAME_LAYOUT,
    ASSUMED_MATMUL,
    ASSUMED_ENGINE,
    ASSUMED_WHOLE,
    ASSUMED_EPSILON,
    ASSUMED_LRN_PARAMETERS,
    ASSUMED_SPARSITY,
    ASSUMED_DROPOUT,
    ASSUMED_SLOPE,
    ASSUMED_GAPS,
    ASSUMED_RNN_SCALES,
    ASSUMED_SUM_SCALES,
    ASSUMED_ATTENTION,
    ASSUMED_MASK_SHAPE,
    ASSUMPTION_COUNT
};

// The values that stand in for those of common scales and zero points.
#define ASSUMED_SOURCE_SCALE "0.25"
#define ASSUMED_WEIGHTS_SCALE "0.5"
#define ASSUMED_DESTINATION_SCALE "2"
#define ASSUMED_ZERO_POINT "3"

// One sentence, without its full stop.
const char *assumption_text(enum assumption assumption);
