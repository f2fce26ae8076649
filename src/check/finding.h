// What a check found. It is a plain value, so that a worker can send it as it is.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tensor/shape.h"

enum { SHOWN_ELEMENTS = 5 };

struct wrong_element {
    struct shape position;
    double expected, got;
    double low, high; // what was allowed
};

struct finding {
    int passes; // sets of data that were checked; 0 if there was no check
    int64_t errors, total, unjudged;

    // The rest is empty unless the case failed.
    char tensor[32];
    char data[16]; // the pass that failed
    int element_count;
    struct wrong_element elements[SHOWN_ELEMENTS];
    char where[256]; // where the errors cluster
    char diagnosis[32];
    char advice[400];

    char note[256];
    bool spoiled_memory; // the library wrote where it must not, so the process is not to be trusted
};
