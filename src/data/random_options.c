#include "data/random_options.h"

#include <string.h>

const char *random_scale(struct dice *dice) {
    return dice_pick(dice, "0.25 0.5 1 2 4 0.37 0.011 1.7 13 0.0031");
}

int random_rank(struct dice *dice, int least) {
    return dice_wide_one_in(dice, 4) ? least + dice_below(dice, 6 - least)
                                     : 2 + dice_below(dice, 3);
}

struct tag random_order(struct dice *dice, int rank) {
    struct tag tag = {""};
    for (int axis = 0; axis < rank; axis++) {
        const int place = dice_below(dice, axis + 1);
        tag.text[axis] = tag.text[place];
        tag.text[place] = (char)('a' + axis);
    }
    return tag;
}

const char *random_tag(struct dice *dice, int rank, const char *usual) {
    if (dice->is_wide && rank == 1)
        return "a";
    if (dice_wide_one_in(dice, 5))
        return dice_pick(dice, random_order(dice, rank).text);
    if (dice_wide_one_in(dice, 10))
        return dice_pick(dice, "aBx4b aBx8b aBx16b aBx32b Abx16a ABx16a16b ABx16b16a ABx4b16a4b");
    return dice_pick(dice, usual);
}

int random_minibatch(struct dice *dice) {
    if (dice_wide_one_in(dice, 8))
        return dice_one_in(dice, 12) ? 0 : dice_size(dice, 33);
    return 1 + dice_below(dice, 3);
}

void random_binary_post_op(struct dice *dice, int rank) {
    if (dice_wide_one_in(dice, 40)) {
        text_printf(dice->line, "select:%s", dice_pick(dice, "f32 f32 s8 bf16"));
        text_printf(dice->line, ".%d", dice_below(dice, 1 << rank));
        return;
    }
    const char *name =
        dice_pick(dice, "add add mul mul sub div max min ge gt le lt eq ne | add add "
                        "add add add mul mul mul sub sub div max min");
    text_printf(dice->line, "%s:%s", name,
                dice_pick(dice, "f32 f32 f32 s8 u8 s32 bf16 | f32 f32 f32 f32 f32 f32 bf16 f16"));
    if (dice_one_in(dice, 3) || dice_wide_one_in(dice, 3))
        text_printf(dice->line, ":%d", dice_below(dice, 1 << rank));
    else
        text_add(dice->line, dice_pick(dice, ":common :per_oc :per_oc :per_tensor"));
    if (dice_one_in(dice, 4))
        text_printf(dice->line, ":%s", random_tag(dice, rank, "abx axb"));
}

static void add_post_op(struct dice *dice, int rank, bool may_sum, const char *sum_forms) {
    const int kind = dice_below(dice, 10);
    if (kind < 2 && may_sum && sum_forms) {
        text_add(dice->line, dice_pick(dice, sum_forms));
    } else if (kind < 6) {
        text_add(dice->line,
                 dice_pick(dice,
                           "relu relu relu:0.1 relu:-0.5 abs clip:-1:1.5 clip:0:6 clip_v2:-20:50 "
                           "elu:1 elu:0.3 exp gelu_erf gelu_tanh hardsigmoid:0.2:0.5 "
                           "hardswish:0.1666667:0.5 hardswish:-2:3 linear:2:1 linear:0.3:-0.7 log "
                           "logistic mish pow:1:2 pow:0.5:3 pow:2:0.5 pow:1:-1 pow:1.5:1.5 round "
                           "soft_relu:1 soft_relu:-1 soft_relu:2.5 sqrt square swish:1 swish:-2 "
                           "swish:1.702 tanh tanh_dst relu_dst:0.2 exp_dst"));
    } else if (kind == 6 && sum_forms) {
        if (dice_wide_one_in(dice, 3))
            text_printf(dice->line, "prelu:%d", dice_below(dice, 1 << rank));
        else
            text_add(dice->line,
                     dice_pick(dice, "prelu prelu:per_oc prelu:per_oc prelu:per_tensor"));
    } else {
        random_binary_post_op(dice, rank);
    }
}

void random_post_ops(struct dice *dice, int rank, const char *sum_forms) {
    if (dice_wide_one_in(dice, 4))
        return;
    const int count = dice_one_in(dice, 3) ? 0 : 1 + dice_below(dice, dice_one_in(dice, 4) ? 4 : 2);
    const size_t start = dice->line->length;
    for (int i = 0; i < count; i++) {
        text_add(dice->line, i ? "+" : " --attr-post-ops=");
        add_post_op(dice, rank, !strstr(dice->line->data + start, "sum"), sum_forms);
    }
}

void random_plain_post_ops(struct dice *dice, int rank) {
    if (dice_one_in(dice, 2))
        random_post_ops(dice, rank, NULL);
}

void random_common_scales(struct dice *dice) {
    const char *lead = " --attr-scales=";
    random_entry(dice, &lead, "src", NULL, dice_pick(dice, "64 100 3.7 0.5"));
    random_entry(dice, &lead, "dst", NULL, dice_pick(dice, "0.5 0.011 0.0078125 1.7"));
}

void random_entry(struct dice *dice, const char **lead, const char *name, const char *masks,
                  const char *value) {
    if (dice_one_in(dice, 2))
        return;
    if (masks && dice_one_in(dice, 2))
        text_printf(dice->line, "%s%s:%s", *lead, name, dice_pick(dice, masks));
    else
        text_printf(dice->line, "%s%s:common:%s", *lead, name, value);
    *lead = "+";
}

struct random_types random_product_types(struct dice *dice, bool has_bias) {
    if (dice_wide_one_in(dice, 8)) {
        text_printf(dice->line, " --dt=%s",
                    dice_pick(dice, "bf16 bf16:bf16:f32 bf16:bf16:s8 f32:bf16:f32 f32:f16:f32 f16 "
                                    "f16:f16:f32 f32:f32:u8 f8_e5m2 f8_e4m3:f8_e4m3:f32"));
        text_add(dice->line, has_bias ? " --bia-dt=f32" : "");
        return (struct random_types){false, "sum sum:0.5"};
    }
    const int kind = dice_below(dice, 8);
    if (kind < 4) {
        const bool is_bf16 = kind == 0;
        text_printf(dice->line, " --dt=%s",
                    is_bf16 ? dice_pick(dice, "bf16 bf16:bf16:f32") : "f32");
        if (has_bias)
            text_printf(dice->line, " --bia-dt=%s", is_bf16 ? dice_pick(dice, "f32 bf16") : "f32");
        return (struct random_types){false, "sum sum sum:0.5 sum:-1.3"};
    }
    const char *dst = dice_pick(dice, "s8 s8 u8 u8 s32 f32 f32 bf16");
    const bool is_byte = dst[1] == '8';
    text_printf(dice->line, " --dt=%s:s8:%s", dice_pick(dice, "u8 s8"), dst);
    if (has_bias)
        text_printf(dice->line, " --bia-dt=%s", dice_pick(dice, "f32 f32 s32 s8 u8 | f32 bf16"));
    return (struct random_types){true, is_byte ? "sum sum sum:0.5 sum:0.7:3 sum:1:0:s8 sum:2:-5:u8"
                                               : "sum sum:0.25"};
}

void random_kernel_choice(struct dice *dice) {
    if (dice->is_wide)
        return;
    if (dice_one_in(dice, 2))
        text_printf(dice->line, " --%s",
                    dice_pick(dice,
                              "skip-impl=brg skip-impl=brg skip-impl=brg,1x1 skip-impl=avx512 "
                              "skip-impl=brg,avx512 skip-impl=avx skip-impl=avx,sse impl=ref"));
    if (dice_one_in(dice, 5))
        text_add(dice->line, " --attr-scratchpad=user");
}

void random_window(struct dice *dice, int axes, int pointwise) {
    for (const char *axis = &"dhw"[3 - axes]; *axis; axis++) {
        const int kernel = pointwise              ? 1
                           : dice_one_in(dice, 2) ? 3
                                                  : 1 + dice_below(dice, axes == 3 ? 3 : 7);
        const int dilation = kernel > 1 && dice_one_in(dice, 5) ? 1 + dice_below(dice, 2) : 0;
        const int reach = (kernel - 1) * (dilation + 1) + 1;
        const int stride = dice_one_in(dice, 3) ? 2 + dice_below(dice, 2) : 1;
        const int most_padding = dice_one_in(dice, 12) ? reach + 1 : (reach + 1) / 2;
        const int before = dice_below(dice, most_padding);
        const int after = dice_one_in(dice, 3) ? dice_below(dice, most_padding) : before;
        const int least = reach > before + after ? reach - before - after : 1;
        const int span = axes == 1 ? 70 : axes == 2 ? 16 : 6;
        const int input =
            least + dice_below(dice, *axis == 'w' && dice_wide_one_in(dice, 8) ? 5 * span : span);
        const int output = (input + before + after - reach) / stride + 1;
        text_printf(dice->line, "i%c%do%c%dk%c%ds%c%dd%c%dp%c%d", *axis, input, *axis, output,
                    *axis, kernel, *axis, stride, *axis, dilation, *axis, before);
    }
}

void random_shapes(struct dice *dice, int rank, bool twice) {
    char second[64] = "";
    for (int axis = 0; axis < rank; axis++) {
        const int size = dice_wide_one_in(dice, 200) ? 0
                         : dice_wide_one_in(dice, 2 * rank)
                             ? dice_size(dice, 600 / rank / rank + 20)
                             : dice_size(dice, axis == 1 ? 40 : 9);
        text_printf(dice->line, "%c%d", axis ? 'x' : ' ', size);
        text_append(second, sizeof second, "%c%d", axis ? 'x' : ':',
                    dice_one_in(dice, 2) ? 1 : size);
    }
    text_add(dice->line, twice ? second : "");
}
