// The request that each kind of op makes of one of its inputs.
#pragma once

#include "ops/graph/ranges.h"

struct range_request request_of_input(const struct asking *asking);

// Convolutions and matmuls, and the ops that move, convert and quantise values.
struct range_request request_of_product(const struct asking *asking);
struct range_request request_of_reorder(const struct asking *asking);

// The logits of a softmax.
struct range_request request_of_scores(const struct asking *asking);

// Changes the request of a binary op's input, if the op scales or masks scores, or works out a mask
// from positions.
void request_for_attention(const struct asking *asking, struct range_request *request);

// Changes that of a factor of scores, so that the first and the last key matter.
void request_aim_at_ends(const struct asking *asking, struct range_request *request);

// The function of an eltwise node.
struct post_op request_function(const struct node_problem *work);
