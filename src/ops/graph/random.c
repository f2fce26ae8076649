#include "ops/graph/random.h"

// Few values, so that two ends often share one: the library folds those away.
static void add_graph_quantization(struct dice *dice, const char *type) {
    text_printf(dice->line, ":%s", dice_pick(dice, "1 0.5 0.37 0.59 0.021 2.5"));
    text_printf(dice->line, ":%s",
                dice_pick(dice, *type == 'u' ? "0 0 25 100 201" : "0 0 25 -9 -70"));
}

static void add_graph_steps(struct dice *dice) {
    for (int steps = dice_wide_one_in(dice, 2) ? 0 : dice_below(dice, 4); steps > 0; steps--) {
        if (dice_one_in(dice, 2)) {
            text_printf(dice->line, "+%s", dice_pick(dice, "add sub mul div max min"));
            text_printf(dice->line, ":f32:%s", dice_pick(dice, "common per_oc per_tensor 1 4"));
        } else {
            text_printf(dice->line, "+%s",
                        dice_pick(dice,
                                  "abs clip:-1:3 elu:0.7 exp gelu_erf gelu_tanh hardswish relu "
                                  "hardsigmoid:0.2:0.5 relu:0.1 log mish round logistic soft_relu "
                                  "sqrt square tanh"));
        }
    }
}

void graph_random_case(struct dice *dice) {
    const bool is_int8 = !dice_one_in(dice, 3);
    const char *type = !is_int8               ? (dice_wide_one_in(dice, 4) ? "bf16" : "f32")
                       : dice_one_in(dice, 2) ? "u8"
                                              : "s8";
    text_printf(dice->line, "--graph --dt=%s --format=%s --chain=", type,
                dice_pick(dice, "NCX NXC"));
    if (is_int8) {
        text_add(dice->line, "deq");
        add_graph_quantization(dice, type);
        text_add(dice->line, "+");
    }
    text_add(dice->line, dice_pick(dice, "maxpool maxpool avgpool avgpool:exclude_pad"));
    if (dice_one_in(dice, 2))
        text_printf(dice->line, ":%s", dice_pick(dice, "ceil same_upper same_lower valid"));
    if (is_int8 && dice_one_in(dice, 3)) {
        text_printf(dice->line, "+add:%s:%s", type, dice_pick(dice, "per_tensor per_oc"));
        add_graph_quantization(dice, type);
    }
    add_graph_steps(dice);
    if (dice_wide_one_in(dice, 4))
        text_printf(dice->line, "+%s",
                    dice_pick(dice, "softmax softmax:1 logsoftmax logsoftmax:-2 lnorm rmsnorm "
                                    "reduce_max reduce_mean:1 reduce_sum reduce_l2:-2"));
    if (is_int8) {
        text_printf(dice->line, "+quant:%s", type);
        add_graph_quantization(dice, type);
    }
    text_add(dice->line, dice_wide_one_in(dice, 3) ? " --fuse=false" : "");
    text_printf(dice->line, " mb%d", 1 + dice_below(dice, 3));
    text_printf(dice->line, "ic%d", dice_size(dice, 40));
    for (const char *axis = &"dhw"[dice_below(dice, 3)]; *axis; axis++) {
        const int kernel = 1 + dice_below(dice, 3);
        text_printf(dice->line, "i%c%dk%c%d", *axis, 6 + dice_below(dice, 6), *axis, kernel);
        text_printf(dice->line, "s%c%d", *axis, 1 + dice_below(dice, 2));
        text_printf(dice->line, "p%c%d", *axis, dice_below(dice, 1 + kernel / 2));
    }
}
