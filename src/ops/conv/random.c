#include "ops/conv/random.h"

#include "data/random_options.h"

static void add_quantization(struct dice *dice, bool has_zero_points) {
    const char *lead = " --attr-scales=";
    random_entry(dice, &lead, "src", NULL, random_scale(dice));
    random_entry(dice, &lead, "wei", "per_oc", random_scale(dice));
    random_entry(dice, &lead, "dst", NULL, random_scale(dice));
    lead = " --attr-zero-points=";
    if (has_zero_points && dice_one_in(dice, 2)) {
        random_entry(dice, &lead, "src", "per_dim_1", dice_pick(dice, "1 3 -2 100 127"));
        random_entry(dice, &lead, "dst", "per_dim_1", dice_pick(dice, "1 -7 100"));
    }
}

// Many kernels take only whole vectors of channels, or treat many blocks of them in another way.
static int channels(struct dice *dice, int most) {
    if (dice_wide_one_in(dice, 4))
        return (4 << dice_below(dice, 3)) * (1 + dice_below(dice, 4));
    return dice_size(dice, dice_wide_one_in(dice, 12) ? 4 * most : most);
}

// A 1x1 convolution with a depthwise one as its post-op.
static void add_fused_depthwise(struct dice *dice) {
    const bool is_int8 = dice_one_in(dice, 2);
    const char *type = is_int8 ? "u8:s8:u8" : dice_pick(dice, "f32 f32 bf16");
    text_printf(dice->line, "--conv --dir=FWD_I --dt=%s", type);
    text_printf(dice->line, " --attr-post-ops=%s", dice_one_in(dice, 2) ? "relu+" : "");
    text_printf(dice->line, "dw:%s", dice_pick(dice, "k3s1p1 k3s2p1 k5s1p2 k3s1p0"));
    text_printf(dice->line, ":%s", is_int8 ? dice_pick(dice, "u8 s8 s32 f32") : type);
    text_add(dice->line, dice_one_in(dice, 3) ? "+tanh" : "");
    text_printf(dice->line, " mb%d", random_minibatch(dice));
    text_printf(dice->line, "ic%d", channels(dice, 40));
    text_printf(dice->line, "oc%d", channels(dice, 40));
    text_printf(dice->line, "ih%dkh1", 3 + dice_below(dice, 30));
}

void conv_random_case(struct dice *dice) {
    if (dice_wide_one_in(dice, 30)) {
        add_fused_depthwise(dice);
        return;
    }
    const int axes = dice_one_in(dice, 2) ? 2 : 1 + dice_below(dice, 3);
    text_printf(dice->line, "--conv --dir=%s", dice_pick(dice, "FWD_I FWD_D"));
    text_add(dice->line, dice_wide_one_in(dice, 20) ? " --alg=auto" : "");
    const struct random_types types = random_product_types(dice, dice_one_in(dice, 2));
    if (types.is_int8)
        add_quantization(dice, true);
    if (dice_one_in(dice, 2)) {
        const char *tag = dice_pick(dice, "axb axb axb abx aBx8b aBx16b | axb axb abx aBx4b");
        text_printf(dice->line, " --stag=%s --dtag=%s", tag, dice_one_in(dice, 6) ? "any" : tag);
    }
    if (dice_one_in(dice, 12))
        text_printf(dice->line, " --wtag=%s",
                    dice->is_wide ? dice_pick(dice, "abx xba xcab axb") : "abx");
    random_post_ops(dice, axes + 2, types.sum_forms);
    random_kernel_choice(dice);

    const int form = dice_below(dice, 6);
    const int groups = form == 0 ? dice_size(dice, 48) : form == 1 ? 1 + dice_below(dice, 4) : 1;
    const int inputs = form == 0                   ? 1
                       : dice_wide_one_in(dice, 8) ? 1 + dice_below(dice, 4)
                                                   : channels(dice, form == 1 ? 20 : 70);
    const int outputs =
        form == 0 ? 1 + dice_wide_one_in(dice, 8) : channels(dice, form == 1 ? 20 : 70);
    text_add(dice->line, " ");
    if (form < 2)
        text_printf(dice->line, "g%d", groups);
    text_printf(dice->line, "mb%dic%doc%d", random_minibatch(dice), groups * inputs,
                groups * outputs);
    random_window(dice, axes, form == 2);
}

static void add_image_tags(struct dice *dice) {
    if (dice_one_in(dice, 2)) {
        const char *tag = dice_pick(dice, "axb axb abx aBx8b aBx16b");
        text_printf(dice->line, " --stag=%s --dtag=%s", tag, tag);
    }
}

static void add_channels(struct dice *dice) {
    const bool is_depthwise = dice_wide_one_in(dice, 6);
    const int groups = is_depthwise           ? channels(dice, 40)
                       : dice_one_in(dice, 4) ? 1 + dice_below(dice, 4)
                                              : 1;
    const int inputs = is_depthwise ? 1 : channels(dice, 40);
    const int outputs = is_depthwise ? 1 : channels(dice, 40);
    text_printf(dice->line, " g%dmb%dic%doc%d", groups, random_minibatch(dice), groups * inputs,
                groups * outputs);
}

static void add_gradient_direction(struct dice *dice) {
    const char *direction = dice_pick(dice, "BWD_D BWD_W BWD_WB | BWD_D");
    text_printf(dice->line, " --dir=%s", direction);
    if (dice_wide_one_in(dice, 4))
        text_printf(dice->line, " --dt=%s",
                    dice_pick(dice, text_ends_with(direction, "_D")
                                        ? "bf16 bf16 f32:bf16:bf16 f32:bf16:bf16 f16 f32:s8:u8"
                                        : "bf16 bf16 bf16:f32:bf16 bf16:f32:bf16 f16"));
}

void conv_random_gradient(struct dice *dice) {
    text_add(dice->line, "--conv");
    add_gradient_direction(dice);
    text_add(dice->line, !dice->is_wide && dice_one_in(dice, 4) ? " --dt=bf16" : "");
    add_image_tags(dice);
    random_kernel_choice(dice);
    add_channels(dice);
    const int axes = 1 + dice_below(dice, 3);
    random_window(dice, axes, dice_one_in(dice, 5));
}

// Chooses the direction, and the types and post-ops that go with it.
static void add_any_direction(struct dice *dice, int rank, bool has_zero_points) {
    if (dice_one_in(dice, dice->is_wide ? 4 : 2)) {
        add_gradient_direction(dice);
    } else {
        text_add(dice->line, dice_wide_one_in(dice, 3) ? " --dir=FWD_D" : " --dir=FWD_I");
        const struct random_types types = random_product_types(dice, dice_one_in(dice, 2));
        if (types.is_int8 && dice->is_wide)
            add_quantization(dice, has_zero_points);
        random_post_ops(dice, rank, types.sum_forms);
    }
    random_kernel_choice(dice);
}

void deconv_random_case(struct dice *dice) {
    const int axes = dice_wide_one_in(dice, 8) ? 3 : 1 + dice_below(dice, 2);
    text_add(dice->line, "--deconv");
    add_any_direction(dice, axes + 2, true);
    if (dice->is_wide)
        add_image_tags(dice);
    add_channels(dice);
    for (const char *axis = &"dhw"[3 - axes]; *axis; axis++) {
        const int kernel = 1 + dice_below(dice, 4);
        const int input = 1 + dice_below(dice, axes == 3                          ? 5
                                               : dice_wide_one_in(dice, 4 * axes) ? 70
                                                                                  : 12);
        const int stride = 1 + dice_below(dice, 3);
        const int padding = dice_below(dice, (kernel + 1) / 2);
        text_printf(dice->line, "i%c%dk%c%ds%c%dp%c%d", *axis, input, *axis, kernel, *axis, stride,
                    *axis, padding);
        const int dilation = dice_wide_one_in(dice, 6) ? 1 + dice_below(dice, 2) : 0;
        const int output = (input - 1) * stride + (kernel - 1) * (dilation + 1) + 1 - 2 * padding;
        if (dice->is_wide)
            text_printf(dice->line, "d%c%do%c%d", *axis, dilation, *axis,
                        output + (dice_one_in(dice, 4) ? dice_below(dice, stride) : 0));
    }
}

void ip_random_case(struct dice *dice) {
    text_add(dice->line, "--ip");
    add_any_direction(dice, 2, false);
    if (dice_wide_one_in(dice, 2)) {
        text_printf(dice->line, " --stag=%s", dice_pick(dice, "any abx axb axb aBx16b"));
        text_printf(dice->line, " --wtag=%s", dice_pick(dice, "any any abx axb xba"));
        text_printf(dice->line, " --dtag=%s", dice_pick(dice, "any ab ab ab ba"));
    }
    text_printf(
        dice->line, " mb%d",
        dice_wide_one_in(dice, 100) ? 0 : dice_size(dice, dice_wide_one_in(dice, 8) ? 300 : 40));
    text_printf(dice->line, "ic%d", dice_size(dice, dice_wide_one_in(dice, 8) ? 1100 : 130));
    text_printf(dice->line, "oc%d", dice_size(dice, 130));
    text_add(dice->line, dice_pick(dice, "n2d n2d iw3 ih2iw3 | n2d n2d iw1 id2ih1iw2"));
}
