// Turns the states of an RNN's layers into its forward outputs.
#pragma once

#include "ops/rnn/network.h"

// Puts a row of the last layer's states into dst_layer, while `unrounded` has it.
void outputs_keep_row(const struct network *network, const struct layer *layer, int64_t row);

void outputs_keep_final_states(const struct network *network, const struct layer *layer);
