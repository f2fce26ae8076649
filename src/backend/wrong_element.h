// One output that a kernel got wrong.
#pragma once

#include "tensor/shape.h"

struct wrong_element {
    struct shape position;
    double expected, got;
    double low, high; // what was allowed
};
