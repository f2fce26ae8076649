// cuDNN's engines for one convolution, in the order that its heuristics give them.
#pragma once

#include "backend/cuda/array.h"
#include "backend/cuda/gpu.h"

// A convolution as cuDNN sees it: two or three spatial axes, and no group axis in the weights.
struct convolution {
    struct array x, w, y;
    int64_t before[SPATIAL_AXES], after[SPATIAL_AXES]; // padding
    int64_t strides[SPATIAL_AXES], dilations[SPATIAL_AXES];
    unsigned forbidden_notes; // bits by cudnnBackendNumericalNote_t
};

struct engines;

// It stands before the first engine.
struct engines *engines_open(const struct device *device, const struct convolution *convolution);

// Moves to the next configuration of an engine that has not been taken, and says if there is one.
bool engines_next(struct engines *engines);

// Takes the current engine, so that it does not come again. With `builds`, only if it allows a
// plan.
bool engines_take(struct engines *engines, bool builds);

// The first status so far that was more than a refusal, and may have cost an engine.
cudnnStatus_t engines_fault(const struct engines *engines);

int64_t engines_number(const struct engines *engines);
unsigned engines_notes(const struct engines *engines); // bits by cudnnBackendNumericalNote_t
size_t engines_workspace_bytes(const struct engines *engines);

// `pointers` are those of x, w and y.
cudnnStatus_t engines_attach(struct engines *engines, void *pointers[3], void *workspace);
cudnnStatus_t engines_queue(const struct engines *engines);
void engines_close(struct engines *engines);
