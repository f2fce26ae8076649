// A plug-in's kernels on a CUDA device. They get copies of our buffers, and the module's stream.
#pragma once

#include "backend/backend.h"

const struct backend *plugin_gpu_backend(void);

// Whether a kernel that has run before works outside the stream, in one call on what was just sent.
bool plugin_gpu_leaves_stream(struct plan *plan, double call_ms, bool *leaves,
                              struct outcome *outcome);
