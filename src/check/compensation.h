// The compensation that a reorder leaves after the weights in dst's buffer.
#pragma once

#include "check/trial.h"

// Copies it to the buffers of its own arguments, where it is judged like any output.
void compensation_copy_out(const struct trial *trial);
