// Test data for ops in which no long sum hides a single value.
#pragma once

#include "data/datagen.h"

// The magnitudes of floats in the mirrored pass. The main pass has ordinary ones.
enum magnitudes {
    MAGNITUDES_ORDINARY,
    MAGNITUDES_WIDE,   // far below and above those
    MAGNITUDES_OF_DST, // from what rounds to zero in dst to what overflows there
};

struct elementwise_request {
    enum magnitudes mirrored;
    double window;           // how many inputs go into one output
    double gain;             // how much larger the inputs must be than the outputs
    struct post_op function; // that the op applies; ALG_UNDEF for none
};

// Sets the op's main input, with its scale and zero point, to suit the post-ops and dst.
void elementwise_choose_input(const struct datagen *datagen, struct fill_rule *rule,
                              struct elementwise_request request);

// The root mean square of that input once it is scaled.
double elementwise_deviation(const struct datagen *datagen, const struct fill_rule *rule);
