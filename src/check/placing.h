// Where a trial's tensors lie: in buffers of ours, behind a reorder, or in the user's own files.
#pragma once

#include "check/trial.h"

// Whether the argument has a buffer of its own in `buffers`.
bool placing_has_buffer(const struct trial *trial, int place);

// Fills the layouts: the application's where it holds a tensor in its own, else the kernel's.
bool placing_describe(struct trial *trial, struct outcome *outcome);

// False if there is no memory.
bool placing_allocate(struct trial *trial);

bool placing_bind(struct trial *trial, struct outcome *outcome);

// The plain layout of the argument's .npy file, if the library can be given that file as it lies.
bool placing_find_view(const struct trial *trial, int place, struct tag *order);
