// Where a trial's tensors lie: in buffers of ours, behind a reorder, or in the user's own files.
#pragma once

#include "check/trial.h"

// Whether the argument has a buffer of its own in `buffers`.
bool buffers_has_buffer(const struct trial *trial, int place);

// Whether an input has none because only priming reads it, and it lies in the output's until then.
// Its checksum is 0, unless priming has changed it.
bool buffers_lends_output(const struct trial *trial, int place);

// Fills the layouts: the application's where it holds a tensor in its own, else the kernel's.
bool buffers_describe(struct trial *trial, struct outcome *outcome);

// False if there is no memory.
bool buffers_allocate(struct trial *trial);

// Keeps their sizes, so that they can be allocated again.
void buffers_free(struct trial *trial);

// Makes the kernel's buffer our tensor too, for each input that has no tensor yet and needs no
// packing. Such a tensor moves with its buffer, and may be read only while its checksum holds.
void buffers_share_inputs(struct trial *trial);
bool buffers_are_shared(const struct trial *trial);

// Gives those tensors copies of their own. False if there is no memory.
bool buffers_stop_sharing(struct trial *trial);

bool buffers_bind(struct trial *trial, struct outcome *outcome);

// Moves them to where the conditions have them, if they can move, and binds them again.
bool buffers_place(struct trial *trial, unsigned conditions, bool keeps_inputs,
                   struct outcome *outcome);

// The plain layout of the argument's .npy file, if the library can be given that file as it lies.
bool buffers_find_view(const struct trial *trial, int place, struct tag *order);
