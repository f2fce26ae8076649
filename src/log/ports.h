// The inputs and outputs on the line of a graph's partition.
#pragma once

#include "tensor/shape.h"

enum { MOST_LOGGED_PORTS = 32 };

struct logged_port {
    char dtype[16], id[24];
    int uses;             // how often the line lists it
    struct shape shape;   // rank 0 for a scalar
    struct shape strides; // rank 0 for a layout of the library's own
};

struct logged_ports {
    int input_count, output_count;
    struct logged_port inputs[MOST_LOGGED_PORTS], outputs[MOST_LOGGED_PORTS];
};

// Reads words such as in0_f32:7:strided:undef:2x4:4s1. False if there is another word, or too many.
bool ports_parse(const char *text, struct logged_ports *ports);

// A line lists an input for each op that reads it. This keeps the first of each.
void ports_merge_repeats(struct logged_ports *ports);
