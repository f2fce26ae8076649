#include "ops/conv/random.h"

#include "data/random_options.h"

void conv_random_case(struct dice *dice) {
    const int axes = dice_one_in(dice, 2) ? 2 : 1 + dice_below(dice, 3);
    text_printf(dice->line, "--conv --dir=%s", dice_pick(dice, "FWD_I FWD_D"));
    const struct random_types types = random_product_types(dice, dice_one_in(dice, 2));
    if (types.is_int8) {
        const char *lead = " --attr-scales=";
        random_entry(dice, &lead, "src", NULL, random_scale(dice));
        random_entry(dice, &lead, "wei", "per_oc", random_scale(dice));
        random_entry(dice, &lead, "dst", NULL, random_scale(dice));
        lead = " --attr-zero-points=";
        if (dice_one_in(dice, 2)) {
            random_entry(dice, &lead, "src", "per_dim_1", dice_pick(dice, "1 3 -2 100 127"));
            random_entry(dice, &lead, "dst", "per_dim_1", dice_pick(dice, "1 -7 100"));
        }
    }
    if (dice_one_in(dice, 2)) {
        const char *tag = dice_pick(dice, "axb axb axb abx aBx8b aBx16b");
        text_printf(dice->line, " --stag=%s --dtag=%s", tag, dice_one_in(dice, 6) ? "any" : tag);
    }
    if (dice_one_in(dice, 12))
        text_add(dice->line, " --wtag=abx");
    random_post_ops(dice, axes + 2, types.sum_forms);
    random_kernel_choice(dice);

    const int form = dice_below(dice, 6);
    const int groups = form == 0 ? dice_size(dice, 48) : form == 1 ? 1 + dice_below(dice, 4) : 1;
    const int inputs = form == 0 ? 1 : dice_size(dice, form == 1 ? 20 : 70);
    const int outputs = form == 0 ? 1 : dice_size(dice, form == 1 ? 20 : 70);
    text_add(dice->line, " ");
    if (form < 2)
        text_printf(dice->line, "g%d", groups);
    text_printf(dice->line, "mb%dic%doc%d", 1 + dice_below(dice, 3), groups * inputs,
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
    const int groups = dice_one_in(dice, 4) ? 1 + dice_below(dice, 4) : 1;
    const int inputs = dice_size(dice, 40);
    const int outputs = dice_size(dice, 40);
    text_printf(dice->line, " g%dmb%dic%doc%d", groups, 1 + dice_below(dice, 3), groups * inputs,
                groups * outputs);
}

void conv_random_gradient(struct dice *dice) {
    text_printf(dice->line, "--conv --dir=%s", dice_pick(dice, "BWD_D BWD_W BWD_WB"));
    text_add(dice->line, dice_one_in(dice, 4) ? " --dt=bf16" : "");
    add_image_tags(dice);
    random_kernel_choice(dice);
    add_channels(dice);
    const int axes = 1 + dice_below(dice, 3);
    random_window(dice, axes, dice_one_in(dice, 5));
}

// Chooses the direction, and the types and post-ops that go with it.
static void add_any_direction(struct dice *dice, int rank) {
    if (dice_one_in(dice, 2)) {
        text_printf(dice->line, " --dir=%s", dice_pick(dice, "BWD_D BWD_W BWD_WB"));
    } else {
        text_add(dice->line, " --dir=FWD_I");
        random_post_ops(dice, rank, random_product_types(dice, dice_one_in(dice, 2)).sum_forms);
    }
    random_kernel_choice(dice);
}

void deconv_random_case(struct dice *dice) {
    const int axes = 1 + dice_below(dice, 2);
    text_add(dice->line, "--deconv");
    add_any_direction(dice, axes + 2);
    add_channels(dice);
    for (const char *axis = &"dhw"[3 - axes]; *axis; axis++) {
        const int kernel = 1 + dice_below(dice, 4);
        const int input = 1 + dice_below(dice, 12);
        const int stride = 1 + dice_below(dice, 3);
        text_printf(dice->line, "i%c%dk%c%ds%c%dp%c%d", *axis, input, *axis, kernel, *axis, stride,
                    *axis, dice_below(dice, (kernel + 1) / 2));
    }
}

void ip_random_case(struct dice *dice) {
    text_add(dice->line, "--ip");
    add_any_direction(dice, 2);
    text_printf(dice->line, " mb%d", dice_size(dice, 40));
    text_printf(dice->line, "ic%d", dice_size(dice, 130));
    text_printf(dice->line, "oc%d", dice_size(dice, 130));
    text_add(dice->line, dice_pick(dice, "n2d n2d iw3 ih2iw3"));
}
