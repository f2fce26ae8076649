// The mistakes that the reference of an RNN can make, and what the report says of each.
#include "ops/rnn/rnn.h"

const struct mistake rnn_mistakes[] = {
    [RNN_GATES_IFOC] = {"gate-order", "The gates are read in the order i, f, o, c; an LSTM's "
                                      "weights and bias have i, f, c, o."},
    [RNN_GATES_IOFC] = {"gate-order", "The gates are read in ONNX's order, i, o, f, c; an LSTM's "
                                      "weights and bias have i, f, c, o."},
    [RNN_GATES_ICFO] = {"gate-order", "The gates are read in the order i, c, f, o; an LSTM's "
                                      "weights and bias have i, f, c, o."},
    [RNN_GATES_RUO] = {"gate-order", "The reset gate is read first, as in PyTorch; a GRU's weights "
                                     "and bias have the update gate first."},
    [RNN_UPDATE_INVERTED] = {"update-gate-inverted",
                             "The update gate u weighs the candidate; it must weigh the old state, "
                             "and 1 - u the candidate."},
    [RNN_BIAS_OUTSIDE_RESET] = {"bias-outside-reset",
                                "The fourth bias is added after the reset gate; an LBR cell adds "
                                "it to the state's product, which that gate then scales."},
    [RNN_PEEPHOLE_ON_OLD_CELL] = {"peephole-on-old-cell",
                                  "The output gate sees the previous cell state; unlike the other "
                                  "two, it must see the new one."},
    [RNN_ATTENTION_INVERTED] = {"attention-inverted",
                                "The update gate is scaled by the attention a; scale it by 1 - a."},
    [RNN_SLOPE_IGNORED] = {"attribute-ignored",
                           "Alpha has no effect; it is the slope of relu below zero."},
    [RNN_CLAMPED_AT_ZERO] =
        {"state-clamped-at-zero",
         "Negative states become 0, as if their codes were u8; s8 ones reach down to -128."},
    [RNN_STATE_IGNORED] = {"initial-state-ignored",
                           "The state starts at zero; it must start at src_iter."},
    [RNN_CELL_STATE_IGNORED] = {"initial-state-ignored",
                                "The cell state starts at zero; it must start at src_iter_c."},
    [RNN_NOT_REVERSED] = {"wrong-direction", "The right-to-left layers take the steps from left to "
                                             "right; they must start at the last one."},
    [RNN_FIRST_LAYERS_BIAS] = {"wrong-layer", "Every layer has the bias of the first; advance the "
                                              "pointer with the layer."},
    [RNN_FINAL_GRADIENT_IGNORED] = {"final-gradient-ignored",
                                    "The backward pass starts from zero; it must start from "
                                    "diff_dst_iter and diff_dst_iter_c."},
    [RNN_GRADIENTS_OVERWRITTEN] = {"gradient-overwritten",
                                   "The old contents of a gradient of weights are lost; without "
                                   "the flag O, the kernel must add to them."},
    [RNN_GRADIENT_WITHOUT_ATTENTION] =
        {"attention-left-out",
         "The gradients of the old state and of the candidate use the update gate u where the "
         "forward pass used (1 - a) u, and that of the attention has an extra factor u (1 - u)."},
    {0},
};

// False where the mistake would change nothing.
bool rnn_can_make(const struct problem *problem, enum rnn_mistake mistake) {
    const struct rnn_params *params = rnn_params(problem);
    switch (mistake) {
    case RNN_GATES_IFOC:
    case RNN_GATES_IOFC:
    case RNN_GATES_ICFO:
    case RNN_CELL_STATE_IGNORED: return params->cell == RNN_LSTM;
    case RNN_GATES_RUO:
    case RNN_UPDATE_INVERTED: return rnn_is_gru(params->cell);
    case RNN_BIAS_OUTSIDE_RESET: return rnn_is_linear_before_reset(params->cell);
    case RNN_PEEPHOLE_ON_OLD_CELL: return params->has_peephole;
    case RNN_ATTENTION_INVERTED:
    case RNN_GRADIENT_WITHOUT_ATTENTION: return rnn_has_attention(params->cell);
    case RNN_SLOPE_IGNORED: return params->cell == RNN_VANILLA;
    case RNN_CLAMPED_AT_ZERO: return rnn_types(problem)->data == DTYPE_S8;
    case RNN_NOT_REVERSED: return params->direction != RNN_LEFT_TO_RIGHT;
    case RNN_FIRST_LAYERS_BIAS: return rnn_sizes(problem).layers > 1;
    default: return true;
    }
}
