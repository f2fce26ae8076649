// Several planes of a tensor side by side, for ops that treat all planes alike. A plane is one
// channel of one image.
#pragma once

#include "base/vector.h"
#include "tensor/tensor.h"

enum { LANES = 8 };

// One position of each of the planes.
struct lanes {
    double of[LANES];
};

// Up to LANES planes that follow one another, each of `size` positions.
struct planes {
    int64_t first, count, size;
};

// Uninitialised, and aligned for vectors. The caller frees `*block`.
struct lanes *lanes_new(int64_t count, void **block);

// Reads the positions from `first` up to `end`. Lanes without a plane get zeros.
void lanes_load(const struct tensor *tensor, struct planes planes, int64_t first, int64_t end,
                struct lanes *to);

// Puts `count` positions of each lane in turn into `runs`.
void lanes_separate(const struct lanes *from, int64_t count, double *runs);

// How many threads should work on tensors of `total` elements, if each keeps so many positions.
// Where those are very many, fewer threads keep their memory near that of the tensors.
int lanes_threads(int64_t total, int64_t positions);
