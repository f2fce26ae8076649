// Softmax and logsoftmax along one axis, and their gradients.
#pragma once

#include "problem/op.h"

enum softmax_algorithm { SOFTMAX_PLAIN, SOFTMAX_LOG, SOFTMAX_INF_AS_ZERO };

struct softmax_params {
    enum softmax_algorithm algorithm;
    int axis;
};

static inline const struct softmax_params *softmax_params(const struct problem *problem) {
    return PARAMS_OF(problem, softmax_params);
}

enum softmax_mistake {
    SOFTMAX_LOSES_LAST = 1,
    SOFTMAX_KEEPS_MAXIMUM,
    SOFTMAX_NARROWS_DIFFERENCES,
    SOFTMAX_NARROWS_EXPONENTIALS,
};

void softmax_choose_data(const struct datagen *datagen);
bool softmax_reference(const struct operands *operands, struct references *references);
bool softmax_propagate(const struct propagation *propagation);

// What the reference keeps for each row.
enum { SOFTMAX_ROW_BYTES = 33 };
