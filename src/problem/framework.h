// What a framework does around a primitive: it packs weights, and holds tensors in its own layout.
#pragma once

#include "problem/signature.h"

// For the list of options of an op that has weights.
#define FRAMEWORK_OPTIONS                                                                          \
    {OPTION_PREPACK}, {OPTION_PREPACK_MB}, {OPTION_DATA_FORMAT}, {                                 \
        OPTION_CONST_WEIGHTS                                                                       \
    }

// Reads --data-format.
bool framework_parse_format(const char *text, struct tag *tag, struct error *error);

// Checks that the options fit together, and sets the `held` tag of each argument that has one.
bool framework_declare(const struct problem *problem, struct signature *signature,
                       struct error *error);

// The problem for which a framework packs weights, before it knows the attributes or the batch.
void framework_packing_problem(const struct problem *problem, struct problem *packing);
